"""What the reorganisation does to Thornbury's wards."""

import math

import numpy as np
import seaborn as sns

from thornbench.core.counted import Counted, Given, say
from thornbench.core.runs import HELD_OUT, SHIFTED
from thornbench.core.seeding import Streams
from thornbench.data.thornbury import Thornbury
from thornbench.report.figures.canvas import GREY, Figure, panel, series_colour
from thornbench.study import Study

PATIENTS_SHOWN = 500


def reorganisation(study: Study, of: int) -> Figure:
    assert isinstance(study.data, Thornbury)
    first_draw = study.data.draw(Streams(study.root_seed, 1))
    panels, agreement = [], []
    for year, patients in (
        ("Collection year", first_draw.tests[HELD_OUT]),
        ("Deployment year", first_draw.tests[SHIFTED]),
    ):
        vitals, labs, ward = patients.inputs.T
        severity = (vitals + labs) / math.sqrt(2)
        agreement.append(Counted(float(np.corrcoef(severity, ward)[0, 1]), 1))
        alt = f"Ward level against severity, with correlation {agreement[-1]}."
        with panel(f"{year}, draw 1 of {of}", alt, "severity", "ward level") as made:
            sns.scatterplot(
                x=severity[:PATIENTS_SHOWN],
                y=ward[:PATIENTS_SHOWN],
                hue=np.where(patients.outcomes[:PATIENTS_SHOWN], "deteriorates", "stable"),
                hue_order=["deteriorates", "stable"],
                palette=[series_colour(3), GREY],
                s=9,
                linewidth=0,
                ax=made.axes,
            )
            made.axes.set(xlim=(-3.5, 3.5), ylim=(-3.5, 3.5))
            sns.move_legend(made.axes, "upper left", handletextpad=0, borderaxespad=0, markerscale=1.5)
        panels.append(made)
    caption = say(
        "Ward and severity correlate at {} in the collection year and at {} in the deployment year. "
        "One dot is one synthetic patient, from a sample of {}.",
        *agreement,
        Given(f"draw 1 of {of}"),
    )
    return Figure(panels, caption)
