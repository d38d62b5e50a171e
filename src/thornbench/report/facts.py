"""The names that a chapter can use. docs/publish.md lists them. Nothing is computed until it is named."""

from functools import partial
from typing import Any

from thornbench import planning
from thornbench.core.counted import Tally, how_many
from thornbench.report import blocks, cards, figures, launch, provenance
from thornbench.results import Results
from thornbench.show import tables, wording
from thornbench.study import Study
from thornbench.verdicts.rules import FEWEST_DRAWS


def names(study: Study, results: Results) -> dict[str, Any]:
    methods = provenance.Methods(study, results)
    return {
        "study": study,
        "results": results,
        "claims": results.claims,
        "changes": launch.published_settings(),
        "draws": how_many(results.draws, results.unit),
        "seeds": how_many(results.seeds, "seed"),
        "unit": results.unit,
        "fewest_draws": FEWEST_DRAWS,
        "how_many": how_many,
        "tally": lambda held, of: Tally(int(held), int(of), results.unit),
        "spread_on": partial(figures.spread_on, results),
        "say": wording,
        "colours": cards.colours(results),
        # A front page.
        "headline": partial(blocks.headline, results),
        "cards": partial(cards.cards, results),
        "tested": partial(wording.tested, results),
        "levels": partial(figures.levels, results),
        "levels_table": partial(blocks.levels_table, results),
        "pairs_table": partial(blocks.pairs_table, results),
        "notes": lambda: blocks.notes(results.caveats),
        "about_data": methods.about_data,
        "terms": partial(cards.terms, results),
        # The pages behind it.
        "draws_table": partial(blocks.draws_table, results),
        "estimated": list(results.claims.values()) if results.stated else results.pairs[: tables.PAIRS_SHOWN],
        "estimates": blocks.estimates,
        "comparisons": partial(figures.comparisons, results),
        "one_draw": lambda draw: figures.one_draw(results, draw, results.draws),
        "compares_seeds": bool(figures.sides_of_seeds(results)),
        "scatters": partial(figures.scatters, results),
        "has_calibration": bool(figures.curves(results)),
        "calibration": partial(figures.calibration, results),
        "plan": partial(planning.plan, timed=False),  # two builds must give the same page
        "papermill_command": partial(provenance.papermill_command, study, results),
        "methods": methods.paragraph,
        "parameters": partial(provenance.parameters, study, results),
        "versions": partial(provenance.versions, study, results),
        "downloads": partial(provenance.downloads, study, results),
        "download": blocks.download,
    }
