"""LiveBench's scores, question by question. Disjoint sets of its questions are fresh draws."""

import textwrap
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from thornbench import Counted, Finding, Results, judge
from thornbench.display.counted import Given, Part, Tally, how_many, listed, say
from thornbench.display.render import Tabular
from thornbench.report.canvas import GREY, Figure, panel, series_colour
from thornbench.show.intervals import VERDICT_COLOURS

DRAWS, LEADERS = 5, 10
NAME_WIDTH = 40  # the characters that fit a line of a legend


def by_question(questions: pd.DataFrame, **columns: str) -> Results:
    return judge(questions, columns={"question": "question", "models": "*", **columns}, metric="accuracy")


def means(sets: list[pd.DataFrame]) -> pd.DataFrame:
    """A row for each set of questions, and a column a model. Rounding lets equal totals tie."""
    return pd.DataFrame([questions.mean(numeric_only=True) for questions in sets]).round(10)


class Repeats(NamedTuple):
    """The leads that one draw shows: their mean forecast of repeating, and the share that did on the other draws."""

    leads: int
    forecast: Counted
    repeated: Counted


def repeats(sets: list[pd.DataFrame]) -> Repeats | None:
    scores, forecasts, outcomes = means(sets), [], []
    for place, questions in enumerate(sets):
        others = scores.drop(index=place)
        for pair in by_question(questions).pairs:
            if pair.repeats is not None:
                forecasts.append(pair.repeats)
                outcomes.append(np.mean(others[pair.second.model].to_numpy() > others[pair.first.model].to_numpy()))
    if not forecasts:
        return None
    shares = (Counted(float(np.mean(each)), len(sets), style=".1%") for each in (forecasts, outcomes))
    return Repeats(len(forecasts), *shares)


class Headlines(NamedTuple):
    models: int
    lead: Counted
    lead_by_task: Counted
    winner: Counted
    swapped: Counted


@dataclass(frozen=True)
class Leaderboard:
    folder: Path

    leaders = LEADERS
    # For a build without the scores. The tests compare them with the scores, where those are present.
    quoted = Headlines(
        models=84,
        lead=Counted(0.041, 864, "question", ".3f", low=0.011, high=0.070),
        lead_by_task=Counted(0.041, 864, "question", ".3f", low=-0.039, high=0.120),
        winner=Counted(0.667, 864, "question", ".3f", low=0.637, high=0.696),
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
        """The questions of each draw. Every question goes to one."""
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
        """The lead of the first over the second, on all the questions."""
        return _lead(self.whole)

    @cached_property
    def lead_by_task(self) -> Finding:
        return _lead(by_question(self.questions, cluster="task"))

    @property
    def top_two_differ(self) -> bool:
        """Whether the lead is shown, after allowing for every pair."""
        return len(self.whole.rankings[0].unbeaten) == 1

    @property
    def tasks_led(self) -> Tally:
        """The tasks on which the first has a higher mean than the second."""
        first, second = self.whole.rankings[0].models[:2]
        tasks = means([questions for _, questions in self.questions.groupby("task")])
        return Tally(int((tasks[first] > tasks[second]).sum()), len(tasks), "task")

    @cached_property
    def repeats(self) -> Repeats | None:
        return repeats(self.dealt)

    def table(self) -> Tabular:
        (ranking,) = self.whole.rankings
        rows: list[list[Part]] = []
        for level in ranking.levels[:LEADERS]:
            low, high = ranking.ranges[level.model]
            ranks = Given(low if low == high else f"{low}\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}{high}")
            rows.append([ranks, Given(level.model), level.estimate])
        return Tabular(["Ranks", "Model", "Mean score"], rows)

    def places(self) -> Figure:
        places = self.scores.rank(axis="columns", ascending=False, method="min")
        pictures = []
        for name, rivals in self.rivals.items():
            finding = self.results.claims[name]
            title = f"{name.capitalize()}: held on {finding.tally}"
            alt = f"The places of {listed(rivals)}, draw by draw."
            with panel(title, alt, "draw", "place", 3.4) as made:
                made.axes.plot(places.iloc[:, :LEADERS], color=GREY, linewidth=0.7, alpha=0.35)
                for model, style in zip(rivals, ("o-", "s--"), strict=True):
                    label, colour = textwrap.fill(model, NAME_WIDTH), VERDICT_COLOURS[finding.verdict]
                    made.axes.plot(places[model], style, color=colour, markersize=4, label=label)
                made.axes.figure.legend(loc="outside lower center", handlelength=3)
                made.axes.set_xticks(places.index)
                made.axes.set_yticks([1, *range(10, int(made.axes.get_ylim()[1]) + 1, 10)])
                made.axes.invert_yaxis()
            pictures.append(made)
        caption = say(
            "The first draw's neighbours swap in {} of later comparisons. A line is one model's place on each of {}. "
            "Faint ones began in the top {}.",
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


def _lead(results: Results) -> Finding:
    first, second = results.rankings[0].levels[:2]
    return next(pair for pair in results.pairs if (pair.second.model, pair.first.model) == (first.model, second.model))
