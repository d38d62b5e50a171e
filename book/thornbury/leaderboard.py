"""LiveBench's scores, question by question. Disjoint sets of its questions are fresh draws."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from thornbench import Counted, Finding, Results, judge
from thornbench.core.counted import Given, Part, how_many, plural, say
from thornbench.core.render import Tabular
from thornbench.report.canvas import GREY, Figure, panel, series_colour
from thornbench.show.intervals import INK, VERDICT_COLOURS

DRAWS, LEADERS = 5, 10
FORECAST_BANDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1)


def by_question(questions: pd.DataFrame, **columns: str) -> Results:
    return judge(questions, columns={"question": "question", "models": "*", **columns}, metric="accuracy")


def means(sets: list[pd.DataFrame]) -> pd.DataFrame:
    """A row for each set of questions, and a column a model. Rounding lets equal totals tie."""
    return pd.DataFrame([questions.mean(numeric_only=True) for questions in sets]).round(10)


def repeats(sets: list[pd.DataFrame]) -> pd.DataFrame:
    """For each band of forecasts: the mean forecast that a lead repeats, and the share that did in the other sets."""
    scores, leads = means(sets), []
    for place, questions in enumerate(sets):
        pairs = by_question(questions).pairs
        ahead, behind = [pair.second.model for pair in pairs], [pair.first.model for pair in pairs]
        leading = scores[ahead].to_numpy() > scores[behind].to_numpy()
        elsewhere = np.delete(leading, place, axis=0).mean(axis=0)
        every = pd.DataFrame({"forecast": [pair.repeats for pair in pairs], "repeated": elsewhere})
        leads.append(every[leading[place]])  # an exact tie is no lead
    table = pd.concat(leads, ignore_index=True)
    return table.groupby(pd.cut(table["forecast"], FORECAST_BANDS), observed=True).mean()


class Headlines(NamedTuple):
    models: int
    lead: Counted
    lead_by_task: Counted
    swapped: Counted


@dataclass(frozen=True)
class Leaderboard:
    folder: Path

    leaders = LEADERS
    # For a build without the scores. The tests compare them with the scores, where those are present.
    quoted = Headlines(
        models=84,
        lead=Counted(0.041, 864, "question", ".3f", low=0.011, high=0.070),
        lead_by_task=Counted(0.041, 864, "question", ".3f", low=-0.038, high=0.120),
        swapped=Counted(0.42, DRAWS - 1, style=".0%"),
    )

    @property
    def is_here(self) -> bool:
        return (self.folder / "livebench_scores.csv").is_file()

    @cached_property
    def questions(self) -> pd.DataFrame:
        return pd.read_csv(self.folder / "livebench_scores.csv", dtype={"question": str})

    @cached_property
    def dealt(self) -> list[pd.DataFrame]:
        """Every question goes to one draw."""
        shuffled = np.random.default_rng(0).permutation(len(self.questions))
        return [self.questions.iloc[rows] for rows in np.array_split(shuffled, DRAWS)]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row a draw, and a column a model, in the order of the first draw."""
        scores = means(self.dealt).set_axis(range(1, DRAWS + 1)).rename_axis("draw")
        return scores.sort_values(1, axis="columns", ascending=False, kind="stable")

    @cached_property
    def neighbours(self) -> list[tuple[str, str]]:
        """Each model and the next one down on the first draw, unless they tie."""
        first = self.scores.loc[1]
        return [(upper, lower) for upper, lower in pairwise(first.index) if first[upper] > first[lower]]

    @cached_property
    def rivals(self) -> dict[str, tuple[str, str]]:
        """The models that each claim compares. The choice sees the first draw alone."""
        first = self.scores.loc[1]
        near_the_top = [(upper, lower) for upper, lower in self.neighbours if lower in first.index[:LEADERS]]
        return {
            "distant": (first.index[0], first.index[len(first) // 2]),
            "neighbours": min(near_the_top, key=lambda pair: first[pair[0]] - first[pair[1]]),
        }

    @cached_property
    def results(self) -> Results:
        claims, models = {}, []
        for name, (upper, lower) in self.rivals.items():
            statement = f"{upper} beats {lower}"
            claims[name] = {
                "statement": statement,
                "model": upper,
                "beats": lower,
                "holds": "every_draw",
                "found_on": 1,
            }
            models += [model for model in (upper, lower) if model not in models]
        return judge(self.scores.reset_index(), claims, columns={"models": models}, metric="accuracy")

    @cached_property
    def swapped(self) -> Counted:
        """The share of the first draw's neighbours that are the other way round on a later draw."""
        later = self.scores.loc[2:]
        share = np.mean([later[upper] < later[lower] for upper, lower in self.neighbours])
        return Counted(float(share), len(later), style=".0%")

    @cached_property
    def whole(self) -> Results:
        return by_question(self.questions)

    @property
    def lead(self) -> Finding:
        """Of the first over the second, on all the questions."""
        return _lead(self.whole)

    @cached_property
    def lead_by_task(self) -> Finding:
        return _lead(by_question(self.questions, cluster="task"))

    @property
    def chance_of_a_repeat(self) -> Counted:
        return Counted(self.lead.repeats, self.whole.draws, self.whole.unit, ".0%")

    def table(self) -> Tabular:
        (ranking,) = self.whole.rankings
        rows: list[list[Part]] = []
        for level in ranking.levels[:LEADERS]:
            low, high = ranking.ranges[level.model]
            ranks = Given(low if low == high else f"{low} to {high}")
            rows.append([ranks, Given(level.model), level.estimate])
        return Tabular(["Ranks", "Model", "Mean score"], rows)

    def places(self) -> Figure:
        places = self.scores.rank(axis="columns", ascending=False, method="min")
        pictures = []
        for name, rivals in self.rivals.items():
            finding = self.results.claims[name]
            title, alt = f"{name.capitalize()}: held on {finding.tally}", "The places of two models, draw by draw."
            with panel(title, alt, "draw", "place") as made:
                made.axes.plot(places.iloc[:, :LEADERS], color=GREY, linewidth=0.7, alpha=0.35)
                for model, style in zip(rivals, ("o-", "s--"), strict=True):
                    made.axes.plot(places[model], style, color=VERDICT_COLOURS[finding.verdict], markersize=4)
                made.axes.set_xticks(places.index)
                made.axes.set_yticks([1, *range(10, int(made.axes.get_ylim()[1]) + 1, 10)])
                made.axes.invert_yaxis()
            pictures.append(made)
        caption = say(
            "The first draw's neighbours swap in {} of later comparisons. A line is one model's place on each of {}. "
            "The solid one is the claim's winner and the dashed one its rival. Faint ones began in the top {}.",
            self.swapped,
            how_many(DRAWS),
            Given(LEADERS),
        )
        return Figure(pictures, caption)

    def ranges(self) -> Figure:
        (ranking,) = self.whole.rankings
        low, high = np.array([ranking.ranges[level.model] for level in ranking.levels]).T
        places, count = np.arange(1, len(low) + 1), how_many(self.whole.draws, self.whole.unit)
        alt = "One bar a model, across the ranks that the evidence allows it."
        with panel(
            f"{len(places)} models, {count}", alt, "ranks that the evidence allows", "place by mean score"
        ) as made:
            made.axes.barh(places, high - low + 1, left=low - 0.5, height=0.75, color=series_colour(0), linewidth=0)
            made.axes.set(xlim=(0, len(places) + 1), ylim=(len(places) + 1, 0))
        width = Counted(float(np.median(high - low + 1)), self.whole.draws, self.whole.unit, "g")
        return Figure(
            [made], say("The median count of ranks that a model could hold is {}. A bar is one model.", width)
        )

    def forecasts(self) -> Figure:
        bands = repeats(self.dealt)
        alt = "The share of leads that repeated, against the chance that was forecast."
        with panel(f"Every lead on each of {plural(DRAWS, 'draw')}", alt, "forecast chance, %", "repeated, %") as made:
            made.axes.plot([50, 100], [50, 100], color=INK, linestyle="--", linewidth=1)
            made.axes.plot(100 * bands["forecast"], 100 * bands["repeated"], "o", color=series_colour(0))
        miss = Counted(100 * float((bands["forecast"] - bands["repeated"]).abs().max()), DRAWS, style=".1f")
        caption = say(
            "In percentage points, forecast and outcome differ by at most {}. A dot is all the leads with about the "
            "same forecast, and the dashed line is a perfect forecast.",
            miss,
        )
        return Figure([made], caption)


def _lead(results: Results) -> Finding:
    first, second = results.rankings[0].levels[:2]
    return next(pair for pair in results.pairs if (pair.second.model, pair.first.model) == (first.model, second.model))
