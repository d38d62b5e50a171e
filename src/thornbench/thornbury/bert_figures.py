"""Figures of the seeds of BERT."""

import numpy as np
from matplotlib import ticker

from thornbench.core.counted import Given, how_many, say
from thornbench.report.figures.canvas import GREY, INK, Figure, panel, plain_log_ticks, series_colour
from thornbench.thornbury.bert import HELD_OUT, OVERALL, Bert


def fan(bert: Bert) -> Figure:
    alt = "One line a seed, from its accuracy on MNLI to its accuracy on HANS."
    with panel(f"{bert.seeds} seeds of BERT, 1 draw", alt, "", "accuracy") as lines:
        both = bert.scores[[HELD_OUT, OVERALL]]
        lines.axes.plot(list(both), both.T, "o-", color=INK, alpha=0.25, markersize=3, linewidth=0.6)
        lines.axes.margins(x=0.25)
    ratios = bert.in_subcases("sd_ratio").sort_values().to_numpy()
    alt, x = "How much more the seeds vary in each subcase than on MNLI.", "standard deviation, as a multiple of MNLI's"
    with panel(f"{len(ratios)} subcases of HANS, 1 draw", alt, x, "subcases, in order") as dots:
        dots.axes.plot(ratios[ratios > 0], np.flatnonzero(ratios > 0) + 1, "o", color=series_colour(0), markersize=4)
        dots.axes.axvline(2, color=INK, linestyle="--", linewidth=1)
        dots.axes.set_xscale("log")
        plain_log_ticks(dots.axes.xaxis)
    caption = say(
        "The seeds are spread {} times as widely on HANS as on MNLI. In the first panel a line is one seed. In the "
        "second a dot is one subcase, and the dashed line marks twice MNLI's scatter; constant subcases have no dot.",
        bert.value("spread_ratio", OVERALL),
    )
    return Figure([lines, dots], caption)


def search(bert: Bert) -> Figure:
    threshold, group = bert.results.claims["inversion"].claim.threshold, how_many(bert.seeds_a_group, "seed")
    alt, x = "A histogram of the lowest correlation that each group finds.", "lowest correlation in any subcase"
    with panel(f"Groups of {group}, from 1 draw", alt, x, "groups") as bars:
        bars.axes.axvspan(-1, threshold, color="#eceff3", zorder=0)
        bars.axes.stairs(*np.histogram(bert.lowest_in_groups, 40, (-1, 0)), fill=True, color=series_colour(3))
        bars.axes.axvline(threshold, color=INK, linestyle="--", linewidth=1)
        bars.axes.set_xlim(-1, 0)
    caption = say(
        "A correlation below {} turns up in {}. A bar counts groups.", Given(threshold), bert.groups_with_a_find
    )
    if not (find := bert.first_find):
        return Figure([bars], caption)
    alt = "The seeds of the first group with a find, among all the seeds."
    with panel("One such find, in 1 draw", alt, "accuracy on MNLI", f"accuracy on {find.subcase}") as dots:
        for seeds, colour, size in ((bert.scores, GREY, 8), (bert.scores.iloc[find.seeds], series_colour(3), 30)):
            dots.axes.scatter(seeds[HELD_OUT], seeds[find.subcase], color=colour, s=size)
        dots.axes.xaxis.set_major_locator(ticker.MaxNLocator(4))
    return Figure([bars, dots], say("{} A dot is one seed, and the large ones are those of one group.", caption))
