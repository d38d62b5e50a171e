import io

import pytest
from IPython.core.formatters import DisplayFormatter
from long_tables import ahead_by, judged, noise

import thornbench as tb
from thornbench.show import figures


def bars(axes):
    return [list(line.get_xdata()) for line in axes.lines if line.get_linewidth() == 2]


def test_the_default_figure_shows_the_paired_difference_where_levels_overlap():
    level = 0.6 + noise(20, 0.1)
    results = judged({"a": level + 0.01 + noise(20, 0.002, seed=1), "b": level})
    (low_a, _), (_, high_b) = bars(results.plot("levels").axes[0])
    assert low_a < high_b
    (axes,) = results.plot().axes
    assert bars(axes) == [pytest.approx([0.01 - 0.000936, 0.01 + 0.000936], abs=1e-6)]
    assert axes.get_xlim()[0] < 0


def test_a_figure_shows_in_a_notebook_without_pyplot():
    shown, _ = DisplayFormatter().format(judged(ahead_by(0.1)).plot())
    assert "image/png" in shown


def test_a_figure_is_vector_repeatable_and_takes_any_name():
    name = "$^\\bad{#}$ \n next"
    scores = ahead_by(0.1)
    results = judged({name: scores["a"], "b": scores["b"]}, **{name: {"model": name, "beats": "b"}})
    pdf = results.figure_file("pdf")
    assert pdf.startswith(b"%PDF")
    assert b"/Subtype /Image" not in pdf
    assert pdf == results.figure_file("pdf")
    results.plot("differences").savefig(io.BytesIO())
    with pytest.raises(tb.InputError, match="pdf, svg or png"):
        results.figure_file("docx")


def test_long_names_that_differ_in_the_middle_stay_distinct():
    names = [f"gradient_boosting_with_many_trees_depth_{depth}_and_early_stopping_on_a_tenth" for depth in (3, 4, 5)]
    results = judged({name: 0.8 - at / 10 + noise(6, seed=at) for at, name in enumerate(names)})
    labels = [label.get_text() for label in results.plot("levels").axes[0].get_yticklabels()]
    assert [label.replace("\n", "") for label in labels] == names
    assert max(len(line) for label in labels for line in label.splitlines()) <= 28


def test_mean_ranks_join_exactly_the_models_that_tie():
    # Each of a, b and c beats the next on 8 of 12 tasks, a beats c on all of them, and d is always last.
    orders = ["abcd"] * 4 + ["bacd"] * 4 + ["acbd"] * 4
    scores = {
        (model, f"task {at}"): 0.9 - order.index(model) / 10 + noise(5, seed=at)
        for at, order in enumerate(orders)
        for model in "abcd"
    }
    results = judged(scores)
    (chart,) = figures.charts(results)
    assert chart.ties == [(0, 1), (1, 2)]
    labels = [label.get_text() for label in results.plot().axes[0].get_yticklabels()]
    assert labels == ["a (1.33)", "b (2.00)", "c (2.67)", "d (4.00)"]


def test_a_forest_plot_has_each_subgroups_lead():
    gains = {"held_out": 0.05, "held_out/sex=F": 0.1, "held_out/sex=M": -0.03}
    results = judged({(model, test): each for test, gain in gains.items() for model, each in ahead_by(gain).items()})
    forest = results.plot().axes[-1]
    assert [sum(bar) / 2 for bar in bars(forest)] == pytest.approx(list(gains.values()))


def test_two_thresholds_shade_what_lies_between_them():
    (axes,) = judged(ahead_by(0), same={"model": "a", "matches": "b", "within": 0.01}).plot().axes
    (shade,) = axes.patches
    assert (shade.get_x(), shade.get_width()) == pytest.approx((-0.01, 0.02))
