"""The names that a chapter can use. docs/writing.md lists them. Nothing is computed until it is named."""

from functools import partial
from typing import Any

from thornbench.core.counted import Counted, Tally, how_many
from thornbench.core.seeding import Streams
from thornbench.report import blocks, provenance
from thornbench.report.figures import draws
from thornbench.report.figures.canvas import Figure
from thornbench.study import Study
from thornbench.thornbury import long_run_figures as long_run
from thornbench.thornbury import summaries
from thornbench.thornbury import world_figure as world
from thornbench.thornbury.dealer import dealer
from thornbench.thornbury.runs import LongRuns
from thornbench.verdicts import planning, wording
from thornbench.verdicts.claims import FEWEST_DRAWS
from thornbench.verdicts.results import Results

REPORTED_CORRELATION = Counted(-0.89, 1)  # quoted from the original account, and always labelled so
DRAMATIC = -0.85  # the rule by which the main book's first draw was chosen


def names(study: Study, results: Results) -> dict[str, Any]:
    runs, colours = LongRuns(study), blocks.colours(results)

    def reorganisation() -> Figure:
        return world.reorganisation(study.prepare().job.source.draw(Streams(study.root_seed, 1)), results.draws)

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
        # The rest is about Thornbury.
        "reported": REPORTED_CORRELATION,
        "dramatic": DRAMATIC,
        "reorganisation": reorganisation,
        "long": runs,
        "summary": summaries,
        "plot": long_run,
        "colours": colours,
        "verdicts_by_world": blocks.verdicts_by_world,
        "dealer": dealer,
    }
