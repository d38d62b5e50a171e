"""The names that a chapter can use. docs/writing.md lists them. Nothing is computed until it is named."""

from functools import partial
from importlib import import_module
from typing import Any

from thornbench.core.counted import Tally, how_many
from thornbench.report import blocks, launch, provenance
from thornbench.report.figures import draws
from thornbench.study import Study
from thornbench.verdicts import planning, wording
from thornbench.verdicts.claims import FEWEST_DRAWS
from thornbench.verdicts.results import Results

BOOK_NAMES = "thornbench.thornbury.facts"


def names(study: Study, results: Results) -> dict[str, Any]:
    return {
        "study": study,
        "results": results,
        "claims": results.claims,
        "draws": how_many(results.draws, results.unit),
        "seeds": how_many(results.seeds, "seed"),
        "unit": results.unit,
        "fewest_draws": FEWEST_DRAWS,
        "how_many": how_many,
        "tally": lambda held, of: Tally(int(held), int(of), results.unit),
        "spread_on": partial(draws.spread_on, results),
        "say": wording,
        "headline": partial(blocks.headline, results),
        "cards": partial(blocks.cards, results),
        "notes": partial(blocks.notes, results),
        "draws_table": partial(blocks.draws_table, results),
        "estimates": blocks.estimates,
        "one_draw": lambda draw: draws.one_draw(results, draw, results.draws),
        "scatters": partial(draws.scatters, results),
        "calibration": partial(draws.calibration, results),
        "plan": partial(planning.plan, timed=False),  # two builds must give the same page
        "methods": partial(provenance.methods, study, results),
        "parameters": partial(provenance.parameters, study, results),
        "versions": partial(provenance.versions, study, results),
        "downloads": provenance.downloads,
        "download": blocks.download,
        "colours": blocks.colours(results),
        "changes": launch.published_settings(),
        **import_module(BOOK_NAMES).names(study, results),
    }
