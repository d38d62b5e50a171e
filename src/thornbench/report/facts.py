"""The names that a chapter can use. docs/publish.md lists them. Nothing is computed until it is named."""

from functools import partial
from typing import Any

from thornbench.core.runs import whole_tests
from thornbench.display.counted import Tally, how_many
from thornbench.report import blocks, calibration, cards, figures, launch, provenance
from thornbench.report.about import About
from thornbench.report.publication import Published
from thornbench.show import conclusions, wording
from thornbench.studies import planning
from thornbench.studies.study import Study
from thornbench.verdicts.rules import FEWEST_DRAWS


def names(study: Study, results: Published) -> dict[str, Any]:
    about = About(study, results)
    return {
        "study": study,
        "results": results,
        "claims": results.claims,
        "changes": launch.published_settings(),
        "repository": launch.repository(study),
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
        "answer": partial(blocks.answer, results),
        "ranking": partial(figures.ranking, results),
        "limits": partial(blocks.limits, results),
        "has_subgroups": len(whole_tests(results.tests)) < len(results.tests),
        "subgroups": partial(figures.subgroups, results),
        "tested": partial(conclusions.tested, results),
        "levels": partial(figures.levels, results),
        "levels_table": partial(blocks.levels_table, results),
        "pairs_table": partial(blocks.pairs_table, results),
        "notes": partial(blocks.caveats, results),
        "about_data": about.data,
        "about": about.in_brief,
        "outcome": about.outcome,
        "columns": about.columns,
        "terms": partial(cards.terms, results),
        # The pages behind it.
        "has_pages": bool(blocks.paged_draws(results)),
        "draws_table": partial(blocks.draws_table, results),
        "estimated": list(results.claims.values()),
        "estimates": partial(blocks.estimates, results),
        "comparisons": partial(figures.comparisons, results),
        "one_draw": lambda draw: figures.one_draw(results, draw, results.draws),
        "compares_seeds": bool(figures.sides_of_seeds(results)),
        "scatters": partial(figures.scatters, results),
        "has_calibration": bool(calibration.curves(results)),
        "miscalibration": partial(calibration.miscalibration, results),
        "calibration": partial(calibration.figure, results),
        "plan": partial(planning.plan, timed=False),  # two builds must give the same page
        "papermill_command": partial(provenance.papermill_command, study, results),
        "has_scores": provenance.has_scores_to_download(study, results),
        "methods": about.methods,
        "parameters": partial(provenance.parameters, study, results),
        "versions": partial(provenance.versions, study, results),
        "downloads": partial(provenance.downloads, study, results),
        "download": blocks.download,
    }
