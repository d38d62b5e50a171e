"""Could the first draw have warned us? Its screen, and the screen's record over many draws."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from thornbench import Claim, Counted, Finding, Metric, Results, Sample, Screen, Study, accuracy, screen
from thornbench.core.records import Task, Trained
from thornbench.core.runs import MODEL, Run, Series
from thornbench.designs.base import Fresh
from thornbench.display.counted import Part, Tally, join, plural, say
from thornbench.display.render import Tabular
from thornbench.report.canvas import GREY, Figure, panel, series_colour
from thornbench.running.training import Training, predictions
from thornbench.screening.resampling import screen_predictions
from thornbench.show.intervals import shade_claim
from thornbury.close_up import CloseUp
from thornbury.figures import histogram

RESAMPLES = 200
SCREENED = ("spread", "inversion")
WORLDS = {
    "no_shift": "No reorganisation",
    "real_inversion": "The ward knows more",
    "no_insight": "The ward knows nothing",
}


def _address(claim: str) -> Series:
    """Where a run keeps a claim's screen: whether it is fragile, then its variance over resamples, if it has one."""
    return Series("", "held_out", f"screen of {claim}")


@dataclass(frozen=True)
class ScreenJob(Training):
    claims: Mapping[str, Claim] = field(default_factory=dict)
    metric: Metric = accuracy

    def identity(self) -> dict[str, Any]:
        rules = {name: claim.model_dump(exclude={"statement", "expect"}) for name, claim in self._screened.items()}
        how = {"claims": rules, "metric": self.metric.name, "resamples": RESAMPLES}
        return {**super().identity(), "seeds": self.seeds, "screen": how}

    def score(self, task: Task, sample: Sample, models: Trained) -> Run:
        run = super().score(task, sample, models)
        tests = {test: {MODEL: predictions(task, models, rows)} for test, rows in sample.tests.items()}
        of_draw = screen_predictions(tests, self._screened, [self.metric], task.streams, Fresh(), RESAMPLES)
        kept = {}
        for name, screened in of_draw.claims.items():
            pooled = self.claims[name].statistic.scale.pooled(screened.resampled)
            pooled = pooled[np.isfinite(pooled)]
            kept[_address(name)] = [float(screened.fragile)]
            if len(pooled) > 1:
                kept[_address(name)].append(float(pooled.var(ddof=1)))
        return replace(run, scores={**run.scores, **kept})

    @property
    def _screened(self) -> dict[str, Claim]:
        return {name: self.claims[name] for name in SCREENED}


@dataclass(frozen=True)
class Alarms:
    """One claim in one world. `verdict` is what the whole run in that world makes of the claim."""

    finding: Finding
    stored: Sequence[Sequence[float]]
    verdict: str

    @classmethod
    def of(cls, screened: Results, name: str, whole: Results | None = None) -> "Alarms":
        stored = [run.scores[_address(name)] for run in screened.runs[MODEL]]
        return cls(screened.claims[name], stored, (whole or screened).claims[name].verdict)

    @property
    def raised(self) -> Tally:
        """The alarms, among the draws on which the claim held."""
        return Tally(int(sum(kept[0] for kept in self.stored)), self.finding.held)

    @property
    def share_seen(self) -> Counted:
        """The mean variance between a draw's resamples over the variance between draws, on the pooling scale."""
        within, pooled = [kept[1] for kept in self.stored if len(kept) > 1], self.finding.evidence.pooled
        share = float(np.mean(within)) / pooled.sd**2 if within and pooled and pooled.sd else math.nan
        return Counted(share, int(self.finding.evidence.in_pool.sum()), style=".0%")


@dataclass(frozen=True)
class FirstDay:
    """The screen of the first draw, and its record.

    `screened` is the opening of the long run. Its draws, and those of `controls`, were made by a `ScreenJob`.
    """

    study: Study
    long_run: Results
    screened: Results
    controls: Mapping[str, Results]

    resamples = RESAMPLES

    @cached_property
    def screen(self) -> Screen:
        return screen(self.study)

    @cached_property
    def here(self) -> dict[str, Alarms]:
        return {name: Alarms.of(self.screened, name, self.long_run) for name in SCREENED}

    @cached_property
    def worlds(self) -> dict[str, dict[str, Alarms]]:
        worlds = {"This build's": self.here}
        for key, results in self.controls.items():
            worlds[WORLDS[key]] = {name: Alarms.of(results, name) for name in SCREENED}
        return worlds

    def hits(self, claim: str) -> Tally:
        return self._alarms(claim, "died")

    def false_alarms(self, claim: str) -> Tally:
        return self._alarms(claim, "survived")

    @property
    def discriminates(self) -> bool:
        """Whether it catches most lucky inversions and spares most sound ones, on enough of each to say so."""
        hits, false = self.hits("inversion"), self.false_alarms("inversion")
        return min(hits.draws, false.draws) >= 20 and hits.held > 0.8 * hits.draws and false.held < 0.2 * false.draws

    def _alarms(self, claim: str, verdict: str) -> Tally:
        """One claim's alarms in the worlds where it has this verdict. Both claims' would count a draw twice."""
        raised = [world[claim].raised for world in self.worlds.values() if world[claim].verdict == verdict]
        return Tally(sum(tally.held for tally in raised), sum(tally.draws for tally in raised))

    def table(self) -> Tabular:
        def cell(alarms: Alarms) -> Part:
            if not alarms.finding.held:
                return say("held on {}, so nothing to screen", alarms.finding.tally)
            kind = {"died": "dies; hits", "survived": "survives; false alarms", "undecided": "undecided; alarms"}
            return say("{} on {}", kind[alarms.verdict], alarms.raised)

        rows: list[list[Part]] = [[name, *map(cell, world.values())] for name, world in self.worlds.items()]
        return Tabular(["World", *(name.capitalize() for name in SCREENED)], rows)

    def resampled(self, colours: Mapping[str, str]) -> Figure:
        panels, tallies = [], []
        for name in SCREENED:
            screened = self.screen.claims[name]
            title = f"{name.capitalize()}: {plural(self.screen.resamples, 'resample')} of 1 draw"
            x = f"{screened.on_draw.claim.statistic.label} (shaded: the claim holds)"
            with panel(title, f"A histogram. The claim held on {screened.tally}.", x, "resamples", 2.6) as made:
                shade_claim(made.axes, screened.on_draw.claim, np.append(screened.resampled, screened.on_draw.values))
                histogram(made.axes, screened.resampled, screened.on_draw.values, colours[name])
            panels.append(made)
            tallies.append(say("the {} held on {}", name, screened.tally))
        marks = "A bar counts resamples, the triangle marks the draw itself, and the dashed line is the threshold."
        return Figure(panels, say("With the models frozen, {}. {}", join(tallies, ", and "), marks))

    def blind_spot(self, close_up: CloseUp) -> Figure:
        pictures, sentences = [], []
        for name in SCREENED:
            statistic = self.here[name].finding.claim.statistic
            shares = {"resampled": self.here[name].share_seen, "new": close_up.share_from_tests(statistic)}
            title = f"The {statistic.label}, with the models frozen"
            alt = f"Resampled test sets give {shares['resampled']}, and new ones {shares['new']}."
            with panel(title, alt, "% of the variance between draws", "test sets", height=1.7) as made:
                made.axes.barh(list(shares), 100, color=GREY, alpha=0.3)
                percents = [100 * np.nan_to_num(share.value or 0) for share in shares.values()]
                made.axes.barh(list(shares), percents, color=series_colour(0))
                made.axes.invert_yaxis()
            pictures.append(made)
            template = "For the {}, resamples give {} of the variance between draws, and new test sets {}."
            sentences.append(say(template, statistic.label, *shares.values()))
        return Figure(pictures, join([*sentences, "A full bar is the variance between whole draws."]))
