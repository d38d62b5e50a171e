"""Every public name has an example that runs, documents its arguments, and is seen by type checkers."""

import doctest
import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import thornbench as tb

DOCUMENTED = [name for name in tb.__all__ if inspect.isclass(each := getattr(tb, name)) or inspect.isfunction(each)]


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_example_gives_what_it_shows(name):
    example = doctest.DocTestParser().get_doctest(getattr(tb, name).__doc__, {"tb": tb}, name, None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert tried and not failed


@pytest.mark.parametrize("name", [name for name in DOCUMENTED if not name.endswith("Error")])
def test_every_argument_is_documented(name):
    thing = getattr(tb, name)
    fields = getattr(thing, "model_fields", None)
    arguments = {field.alias or key for key, field in fields.items()} if fields else inspect.signature(thing).parameters
    internal = {
        "kind",
        "frame",
        "whole",
        "train_sharing",
        "test_sharing",
        "formulas",
        "decides",
        "is_scorer",
        "reads",
        "known_as",
        "direction_is_assumed",
    }
    documented = "".join(each.__doc__ or "" for each in getattr(thing, "__mro__", [thing])[:2])
    assert [each for each in arguments if each not in internal and f" {each}: " not in documented] == []


def test_a_type_checker_accepts_the_manuals_style_and_finds_slips():
    lines = [
        "import thornbench as tb",
        'claim = tb.Claim("It fans out", "sd_ratio", above=2)',
        'table = tb.Table("rows.csv", outcome="died", features=["age"])',
        'count: int = tb.Study(data=table, metric="auroc", claims={"a": claim}).run(draws=5).draws',
        'tb.Stdy(drws="x")',
        "tb.Study(drws=5)",
        'tb.Study().run(draws="x")',
    ]
    Path("use.py").write_text("\n".join(lines))
    # Without the scientific stack's own types, which take most of a minute to read.
    skipped = "[mypy]\nfollow_imports = skip\n[mypy-thornbench.*,pydantic.*]\nfollow_imports = silent\n"
    Path("mypy.ini").write_text(skipped)
    report = subprocess.run([sys.executable, "-m", "mypy", "use.py"], capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in report.splitlines() if ": error:" in line] == ["5", "6", "7"], report
