import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from thornbench.display.counted import Amount, Given
from thornbench.display.render import LINE_WIDTH, Document, Tabular, wrap
from thornbench.show import latex


@given(st.text("ab_- /.", max_size=80), st.integers(1, 30))
def test_wrapping_loses_no_letter(text, width):
    lines = wrap(text, width)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(len(line) <= width for line in lines)


def test_a_wide_table_repeats_its_names_and_counts_in_each_band():
    numbers = {f"metric {at}": Amount(f"0.78{at} [0.762, 0.803]", 20) for at in range(9)}
    table = Tabular.of([{"Model": Given("forest"), **numbers, "Draws": Given(20)}], repeated=["Model", "Draws"])
    rows = [line for line in str(table).splitlines() if "[" in line]
    assert len(rows) == 3
    assert all(row.startswith("forest") and row.endswith("20") and len(row) <= LINE_WIDTH for row in rows)
    assert all(
        str(cell) in str(table) and str(cell) in latex.floats(table).replace(r"}\hbox{\strut {}", " ")
        for cell in numbers.values()
    )


def test_empty_columns_and_tables_are_left_out():
    assert str(Document([Tabular.of([]), "", Tabular.of([{"a": "x", "b": ""}])])) == "a\nx"


@pytest.mark.parametrize("name", ["# big", "- small", "+ more", "1. first", "2) second", "> quoted", "    code"])
def test_a_paragraph_that_starts_with_a_name_stays_a_paragraph(name):
    tokens = MarkdownIt("commonmark").parse(Document([Given(name)]).markdown())
    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
    assert "".join(child.content for child in tokens[1].children) == name.strip()
