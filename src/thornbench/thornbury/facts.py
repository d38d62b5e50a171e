"""The names that only the main book's chapters use. Nothing is computed until it is named."""

from typing import Any

from thornbench.core.counted import Counted
from thornbench.report.figures.canvas import claim_colour
from thornbench.study import Study
from thornbench.thornbury import long_run_figures, summaries, tables, world_figure
from thornbench.thornbury.dealer import dealer
from thornbench.thornbury.runs import LongRuns
from thornbench.verdicts.results import Results

REPORTED_CORRELATION = Counted(-0.89, 1)  # quoted from the original account, and always labelled so
DRAMATIC = -0.85  # the rule by which the main book's first draw was chosen


def names(study: Study, results: Results) -> dict[str, Any]:
    return {
        "reported": REPORTED_CORRELATION,
        "dramatic": DRAMATIC,
        "reorganisation": lambda: world_figure.reorganisation(study, results.draws),
        "long": LongRuns(study),
        "summary": summaries,
        "plot": long_run_figures,
        "colours": {name: claim_colour(place) for place, name in enumerate(results.claims)},
        "verdicts_by_world": tables.verdicts_by_world,
        "dealer": dealer,
    }
