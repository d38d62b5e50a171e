"""The designs by name, as a study file or a command line asks for them."""

from typing import Annotated

from pydantic import (
    SerializeAsAny,
)

from thornbench.config.schema import by_kind
from thornbench.core.errors import InputError
from thornbench.designs.base import Design, Fresh, OneSample, OneTestSet, Questions
from thornbench.designs.splits import Forward, KFold, RandomSplits, Resplit
from thornbench.display.counted import listed

DESIGNS: dict[str, type[Design]] = {
    "fresh": Fresh,
    "resplit": RandomSplits,
    "kfold": KFold,
    "forward": Forward,
    "one_sample": OneSample,
    "questions": Questions,
    "rows": OneTestSet,
}
DesignField = Annotated[SerializeAsAny[Design], by_kind(DESIGNS, Resplit)]
SPELLINGS = listed((":".join([kind, *map(str.upper, design.flag_keys)]) for kind, design in DESIGNS.items()), last="or")


def parse_design(written: str) -> Design:
    """The design that a command line names, such as kfold:10."""
    kind, *sizes = written.strip().lower().replace("-", "_").replace("k_fold", "kfold").replace("/", ":").split(":")
    design = DESIGNS.get(kind)
    if not design or len(sizes) != len(design.flag_keys) or not all(size.isdecimal() for size in sizes):
        raise InputError(f"--design {written}: write {SPELLINGS}, such as kfold:10.")
    return design.parse(dict(zip(design.flag_keys, map(int, sizes), strict=True)), f"--design {written}")
