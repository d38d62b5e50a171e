"""Tables that differ only in a small count give a site the same things to say."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import thornbench as tb
from thornbench.core.seeding import Streams
from thornbench.data.summary import summarise
from thornbench.display import privacy
from thornbench.report.small_sets import revealing_tests

DRAWS = range(1, 6)
SMALL = range(1, 11)


def source_of(columns, **keys):
    rows = len(next(iter(columns.values())))
    frame = pd.DataFrame({"died": np.arange(rows) % 2, "x": np.arange(rows) // 2 % 4, **columns})
    return tb.Table(frame, **{"outcome": "died", "features": ["x"], **keys}).source()


def published(source):
    """Everything that a site says of the table's rows."""
    design, summary = source.design_of(0, DRAWS).rounded(), summarise(source.cohort, "rounded")
    sentences = source.describe(), design.describe(), design.model_dump()
    return f"{sentences} {summary} {summary.rows} {summary.warnings} {sorted(revealing_tests(source, 0, DRAWS))}"


def masked(columns, **keys):
    return revealing_tests(source_of(columns, **keys), 0, DRAWS)


@pytest.mark.parametrize(("events", "tests"), [(24, {"held_out"}), (30, {"held_out"}), (33, set())])
def test_a_test_set_is_masked_by_its_own_counts_and_not_by_its_tables(events, tests):
    assert masked({"died": np.arange(900) < events}) == tests


def test_one_draw_with_a_small_count_masks_the_test_set():
    source = source_of({"died": np.arange(900) < 42}, stratify=False)
    events = [source.cohort.outcomes[source.rows(Streams(0, draw))[1]].sum() for draw in range(1, 41)]
    large = [draw for draw, count in enumerate(events, 1) if count > 10]
    assert revealing_tests(source, 0, large) == set()
    assert revealing_tests(source, 0, [*large, 1 + int(np.argmin(events))]) == {"held_out"}


def test_no_total_gives_away_a_small_side():
    def said(count):
        site = np.repeat(["home", "away"], [400, count])
        return published(source_of({"site": site}, shift={"column": "site", "source": "home"}))

    assert len({said(count) for count in SMALL[1:]}) == 1


def test_no_size_gives_away_a_small_held_out_set():
    assert len({published(source_of({"x": np.arange(408) % 7}, held_out=count)) for count in SMALL[1:]}) == 1


def test_a_named_level_does_not_give_away_a_pooled_one():
    def said(count):
        blood = np.repeat(["common", "named", "rare"], [389 - count, 11, count])
        return published(source_of({"blood": blood}, features=["blood"]))

    assert len({said(count) for count in SMALL}) == 1
    assert "rare" not in said(10)


@pytest.mark.parametrize("column", ["died", "flag", "gaps"])
def test_a_small_count_of_events_flags_or_gaps_does_not_show(column):
    def said(count):
        few = np.arange(400) < count
        values = np.where(few, np.nan, np.arange(400) % 4) if column == "gaps" else few * 1
        return published(source_of({column: values}, features=["x" if column == "died" else column]))

    assert len({said(count) for count in SMALL[1:]}) == 1


def test_every_count_of_rows_is_rounded():
    died = np.where(np.arange(937) < 13, np.nan, np.arange(937) % 3 == 0)
    site = np.repeat(["home", "away"], [621, 316])
    source = source_of({"died": died, "site": site}, shift={"column": "site", "source": "home"})
    counts = [int(count) for count in re.findall(r"(?<![\d.(])\d{2,}(?![\d%]|\.\d)", published(source))]
    assert {15, 610, 315} <= set(counts)
    assert [count for count in counts if count % 5] == []
    assert summarise(source.cohort).rows[0] == ("Rows", "608", "316")


def test_a_small_subgroup_takes_the_others_of_its_column_with_it():
    columns = {"sex": np.resize(["F", "F", "M", "M"], 900), "ward": np.repeat(["a", "b", "c"], [440, 420, 40])}
    assert masked(columns, subgroups=["sex", "ward"]) == {f"held_out/ward={ward}" for ward in "abc"}


def test_the_subgroups_of_a_masked_test_set_are_masked():
    columns = {"died": np.arange(900) < 24, "sex": np.repeat(["F", "M"], 450)}
    assert masked(columns, subgroups="sex") == {"held_out", "held_out/sex=F", "held_out/sex=M"}


def test_many_rows_of_few_individuals_are_a_small_count():
    columns = {"id": np.minimum(np.arange(900), 600), "ward": np.repeat(["a", "private"], [600, 300])}
    assert masked(columns, subgroups="ward", group="id") == {"held_out/ward=a", "held_out/ward=(other levels)"}


def test_many_events_of_few_individuals_are_a_small_count():
    columns = {"id": np.arange(900) // 10, "died": np.arange(900) < 100}
    assert masked(columns, group="id") == {"held_out"}
    assert summarise(source_of(columns, group="id").cohort).rows[1] == ("Positive outcome", "masked")


@pytest.mark.parametrize(("smallest", "tests"), [(4, {"Bern"}), (150, set())])
def test_sites_are_masked_when_a_small_one_would_follow_from_them(smallest, tests):
    sites = np.repeat(["home", "Bern", "Chur"], [600, 300 - smallest, smallest])
    assert masked({"site": sites}, shift={"column": "site", "source": "home", "each": True}) == tests


@given(st.lists(st.integers(0, 40), min_size=1, max_size=8), st.integers(1, 10), st.integers(1, 10))
def test_shares_do_not_depend_on_how_small_a_small_count_is(others, first, second):
    one, other = [*others, first, 100 - first], [*others, second, 100 - second]
    assert privacy.shares(one, one) == privacy.shares(other, other)
