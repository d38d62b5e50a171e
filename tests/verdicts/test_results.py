import json

import numpy as np
import pytest
from helpers import scores_frame, small_study, with_ratios
from hypothesis import given, settings
from hypothesis import strategies as st

import thornbench as tb
from thornbench.judged.values import every_run


def strict_json(text):
    return json.loads(text, parse_constant=lambda constant: pytest.fail(f"{constant} is not JSON"))


def test_json_contract():
    found = strict_json(tb.judge(with_ratios([3, 5, 8, 13, 21], seeds=20)).to_json())
    assert (found["draws"], found["seeds"], found["independent"]) == (5, 20, True)
    spread = found["claims"]["spread"]
    assert (spread["verdict"], spread["held"], spread["holds"], spread["settled"]) == (
        "survived",
        5,
        "every_draw",
        False,
    )
    assert spread["values"] == pytest.approx([3, 5, 8, 13, 21])
    assert (found["claims"]["inversion"]["verdict"], found["claims"]["inversion"]["held"]) == ("died", 0)
    assert [(level["test"], level["draws"]) for level in found["summary"]] == [("held_out", 5), ("shifted", 5)]
    assert found["summary"][1]["value"] == pytest.approx(0.505)
    assert spread["draws"] == len(spread["values"]) == 5
    assert list(spread["typical"]) == ["value", "low", "high", "draws"]
    assert list(spread["next_draw"]) == ["low", "high", "draws"]
    assert {"q", "p", "tau"} <= set(found["claims"]["inversion"]["heterogeneity"])


def test_values_that_are_not_finite_are_null():
    tied = [0.8, 0.8]
    claims = strict_json(tb.judge(scores_frame([(tied, [0.6, 0.7]), (tied, tied)])).to_json())["claims"]
    assert claims["spread"]["values"] == claims["inversion"]["values"] == [None, None]
    assert (claims["spread"]["held"], claims["spread"]["typical"]) == (1, None)


SEED = st.tuples(*[st.sampled_from([0.0, 0.5, 0.75, 1.0])] * 2)


@settings(max_examples=30)
@given(st.lists(st.lists(SEED, min_size=2, max_size=9), min_size=1, max_size=7))
def test_any_scores_print_and_plan_without_nan(draws):
    results = tb.judge(scores_frame(map(np.transpose, draws)))
    plan = tb.plan(results)
    for text in (str(results), results.html(), str(plan), plan.html()):
        assert "nan" not in text.lower()
    assert strict_json(results.to_json())["draws"] == strict_json(json.dumps(plan.to_dict()))["draws"] == len(draws)


def test_a_users_words_stay_text():
    results = tb.judge(with_ratios([3] * 5), {"<b>": tb.Claim("<i>\x1b[2J", tb.spread_ratio, above=2)})
    assert "<b>" not in results.html()
    assert "&lt;i&gt;" in results.html()
    assert "\x1b" not in str(results)


def test_unexpected_verdicts():
    claims = {
        str(expect): tb.Claim("", tb.spread_ratio, above=2, expect=expect) for expect in (None, "survived", "died")
    }
    assert [finding.name for finding in tb.judge(with_ratios([3] * 5), claims).unexpected] == ["died"]


def test_true_spread_averages_variances_before_the_root():
    results = small_study().run(6)
    variances = [run.diagnostics["shifted"].true_variance for run in every_run(results)]
    assert results.true_spread("shifted").value == pytest.approx(np.sqrt(np.mean(variances)))
    assert results.true_spread("shifted").draws == 6
    with pytest.raises(tb.InputError, match="fresh draws"):
        tb.judge(results.scores).true_spread("shifted")
