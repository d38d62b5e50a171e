"""The manual's pages of reference are those that the code gives."""

import re
import runpy
from typing import get_args, get_origin

import pytest
from helpers import ROOT

from thornbench.config.schema import Schema
from thornbench.core import limits

REFERENCE = runpy.run_path(str(ROOT / "scripts/reference.py"))


def test_the_pages_are_current():
    for path, text in REFERENCE["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "Run `python scripts/reference.py`."


def test_every_mapping_that_a_study_takes_has_a_section():
    def nested(annotation):
        if isinstance(annotation, type) and issubclass(annotation, Schema):
            return {annotation}
        if get_origin(annotation) is tuple:  # the key that takes the list explains its items
            return set()
        return {schema for part in get_args(annotation) for schema in nested(part)}

    shown = {REFERENCE["Study"], *(schema for section in REFERENCE["SECTIONS"].values() for schema in section.values())}
    reached = {each for schema in shown for field in schema.model_fields.values() for each in nested(field.annotation)}
    assert len(reached) > 8
    assert {schema for schema in reached if schema.model_fields} <= shown


def test_every_limit_is_stated():
    page = (ROOT / "docs/keys.md").read_text(encoding="utf-8").partition("## Limits")[2]
    stated = [float(size.replace(",", "")) for size in re.findall(r"\| ([\d,e+]+) \|$", page, re.MULTILINE)]
    assert stated == [size for name, size in vars(limits).items() if name.isupper() and name != "SMALL_COUNT"]


def test_a_key_with_no_meaning_is_refused():
    class Undocumented(Schema):
        """It says nothing of its key."""

        size: int = 1

    with pytest.raises(KeyError, match="Explain size"):
        REFERENCE["keys_of"](Undocumented)
