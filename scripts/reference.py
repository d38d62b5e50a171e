"""Write the manual's two pages of reference, docs/keys.md and docs/commands.md, from the code.

A key is explained by its line under `Args:` in a docstring, an option by its help, and a limit by its comment.
"""

import argparse
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from annotated_types import Ge, Gt, Le, Lt
from pydantic.fields import FieldInfo

from thornbench import api, cli
from thornbench.config.long_run import LongRun
from thornbench.config.schema import Schema
from thornbench.config.words import Words
from thornbench.core import limits
from thornbench.data.keys import Shift
from thornbench.designs.kinds import DESIGNS
from thornbench.designs.splits import Resplit
from thornbench.experiments.experiment import Experiment
from thornbench.metrics.metric import METRICS, Metric
from thornbench.scores.file import ScoreColumns
from thornbench.studies.keys import DATA_KINDS, MODEL_KINDS
from thornbench.studies.study import Study
from thornbench.verdicts.claims import Claim
from thornbench.verdicts.statistics import STATISTICS, Statistic

DOCS = Path(__file__).parent.parent / "docs"
NOTICE = "<!-- Written by scripts/reference.py. Change the code, and run that. -->"
# A heading gives the kind, a frame comes only from Python, and what given splits share is measured from their rows.
NOT_TYPED = {"kind", "frame", "train_sharing", "test_sharing"}

# Each section of keys, under the study key that holds it.
SECTIONS: dict[str, dict[str, type[Schema]]] = {
    "claims": {"": Claim},
    "data": {f"`kind: {kind}`": schema for kind, schema in DATA_KINDS.items()}
    | {"A table's `shift`": Shift, "A scores file's `columns`": ScoreColumns},
    "models": {f"`kind: {kind}`": schema for kind, schema in MODEL_KINDS.items()},
    "experiment": {"": Experiment},
    "design": {f"`kind: {kind}`": schema for kind, schema in DESIGNS.items()},
    "resplit": {"": Resplit},
    "words": {"": Words},
    "long_run": {"": LongRun},
}
PLAIN_TYPES = {bool: "true or false", int: "whole number", float: "number", str: "text", Path: "path"}
PLAIN_TYPES |= {Any: "text", dict: "mapping", Metric: "[metric](#metrics)", Statistic: "[statistic](#statistics)"}

KEYS_OPENING = """\
A study is one YAML file in UTF-8, or a `tb.Study` with the same keys. An empty file is the book's bench with its two
claims. Paths are relative to the file. An unknown key or a wrong value stops the command with a line that names it.

```yaml
title: Does the network beat a line?
draws: 10
data: {kind: thornbury, train: 1000}
models:
  network: {kind: mlp, engine: compiled}
  line: {kind: logistic}
claims:
  wins: {model: network, beats: line, test: held_out}
```

To change a key for one run, give its dotted name: `--set data.train=500` on the [command line](commands.md), or
`study.changed({"data.train": 500})` in Python."""

NOT_DONE = """\
The columns of a table that are in use are held in memory, and a workbook is loaded whole.

## What it does not do

- An outcome is a class or a number. There is no survival time and no set of labels.
- Encoded features are numbers or categories. Text needs `inputs: raw`, and images an [experiment](experiments.md).
- The compiled engine is for binary outcomes.
- Resplits and folds speak for one table's population. They cannot show what another hospital would give.
- A settled verdict can miss a rare failure. [Concepts](concepts.md) gives the promise.
- Masking is not formal anonymisation. [Publishing](publish.md) says what it hides.
- Linux is tested. macOS, Windows, a GPU and SLURM are not."""

COMMANDS_OPENING = """\
Results go to standard output. Progress, errors and the notes on a CSV go to standard error. Where there is no study
file, a command uses the book's bench. Each command also takes some of the [shared options](#shared-options).

```sh
thornbench run --draws 10 --set model.engine=compiled --scores scores.csv
thornbench judge scores.csv --details
thornbench plan --draws 10 --set model.engine=compiled --precision inversion=0.2
thornbench sweep --set model.engine=compiled --over data.ward_kept=0.5,1
thornbench run --set model.engine=compiled --until-settled --draws 500 --format markdown --figure claims.pdf
thornbench init report --scores scores.csv
```"""


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def summary(documented: Any) -> str:
    """The paragraphs of a docstring that come before its sections."""
    return re.split(r"\n\n\w+:\n", inspect.cleandoc(documented.__doc__ or ""))[0]


def entries(documented: Any, section: str = "Args") -> dict[str, str]:
    """Each `name: meaning` in one section of a docstring."""
    text = inspect.cleandoc(documented.__doc__ or "").partition(f"\n{section}:\n")[2].partition("\n\n")[0]
    pairs = re.findall(r"^    (\S[^:]*): (.*(?:\n        .*)*)", text, re.MULTILINE)
    return {name: " ".join(meaning.split()) for name, meaning in pairs}


def as_code(meaning: str) -> str:
    """Set quoted values and lists of them as code, where a site would curl their quotes."""
    return re.sub(r'`[^`]*`|(\[".*\])|"([^"]*)"', lambda match: f"`{match[match.lastindex or 0].strip('`')}`", meaning)


def takes(annotation: Any, constraints: list[Any]) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return takes(parts[0], [*constraints, *parts[1:]])
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(takes(part, constraints) for part in parts if part is not NoneType))
    if origin is Literal:
        return ", ".join(map(typed, parts))
    if origin in (tuple, list):
        return "list"
    if inspect.isclass(annotation) and issubclass(annotation, Schema):
        return "mapping"
    return " ".join([PLAIN_TYPES[origin or annotation], *bounds(constraints)])


def bounds(constraints: list[Any]) -> Iterator[str]:
    for constraint in constraints:
        match constraint:
            case FieldInfo():
                yield from bounds(constraint.metadata)
            case Ge(least):
                yield f"from {least:,}"
            case Gt(least):
                yield f"above {least:,}"
            case Le(most):
                yield f"to {most:,.0f}"
            case Lt(most) if most < limits.ROWS:
                yield f"below {most:,}"


def default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.default
    return typed(value) if isinstance(value, str | int | float | Path) and value != "" else ""


def typed(value: object) -> str:
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


def keys_of(schema: type[Schema]) -> str:
    """It raises KeyError for a key that the docstring does not explain."""
    fields = {field.alias or name: field for name, field in schema.model_fields.items() if name not in NOT_TYPED}
    meanings = entries(schema)
    if unexplained := set(fields) - set(meanings):
        raise KeyError(f"Explain {', '.join(sorted(unexplained))} under `Args:` in the docstring of {schema.__name__}.")
    rows = []
    for key in filter(fields.__contains__, meanings):
        section = "models" if key in ("model", "baseline") else key
        if schema is Study and section in SECTIONS:
            taken = f"[mapping](#{section.replace('_', '-')})"
        else:
            taken = takes(fields[key].annotation, fields[key].metadata)
        rows.append([f"`{key}`", taken, default(fields[key]), as_code(meanings[key])])
    return table(["Key", "Takes", "Default", "Meaning"], rows) if rows else ""


def keys_page() -> Iterator[str]:
    yield from ("# Study keys", KEYS_OPENING, "## Study", keys_of(Study))
    for key, schemas in SECTIONS.items():
        yield f"## {key.replace('_', ' ').capitalize()}"
        for heading, schema in schemas.items():
            yield from (f"### {heading}" if heading else "", summary(schema), keys_of(schema))
    yield "## Metrics"
    yield "A metric is one of these, or the name of any scikit-learn scorer."
    better = {True: "higher", False: "lower", None: "neither"}
    rows = [[f"`{name}`", ", ".join(each.formulas), better[each.higher_is_better]] for name, each in METRICS.items()]
    yield table(["Metric", "Tasks", "Better"], rows)
    yield "## Statistics"
    yield f"{', '.join(f'`{name}`' for name in STATISTICS)}. [Concepts](concepts.md) says what each one measures."
    yield "## Limits"
    yield "A request past one of these is refused before any training, with a message that names the limit."
    stated = re.findall(r"^([A-Z_]+) = \S+  # (.*)$", inspect.getsource(limits), re.MULTILINE)
    yield table(["What", "At most"], [[what, f"{vars(limits)[name]:,}"] for name, what in stated])
    yield NOT_DONE


def subcommands() -> dict[str, argparse.ArgumentParser]:
    (commands,) = (action for action in cli.parser()._actions if action.dest == "command")
    return dict(commands.choices)


def written(action: argparse.Action) -> str:
    """As it is typed."""
    if not action.option_strings:
        return action.dest.upper()
    value = action.metavar or "|".join(action.choices or [action.dest.upper()])
    return action.option_strings[0] if action.nargs == 0 else f"{action.option_strings[0]} {value}"


def commands_page() -> Iterator[str]:
    commands = subcommands()
    actions = {name: [a for a in parser._actions if a.dest != "help"] for name, parser in commands.items()}
    users: dict[tuple[str, str], list[str]] = {}
    for name in commands:
        for action in actions[name]:
            users.setdefault((written(action), action.help.replace("%%", "%")), []).append(name)
    header = ["Option", "On", "Does"]
    rows = [([f"`{option}`", ", ".join(names), sentence(text)], names) for (option, text), names in users.items()]
    yield from ("# Commands", COMMANDS_OPENING)
    for name, parser in commands.items():
        arguments = [f"[{written(a)}]" if a.nargs == "?" else written(a) for a in actions[name] if not a.option_strings]
        yield from (f"## {name}", f"`thornbench {name} {' '.join(arguments)}`: {parser.description}.")
        own = [row for row, names in rows if names[0] == name and len(names) <= 2]
        yield table(header, own) if own else ""
        if name == "sweep":
            yield summary(api.sweep)
            columns = entries(api.sweep, "Columns")
            yield table(["Column", "Holds"], [[name, as_code(text)] for name, text in columns.items()])
    yield "## Shared options"
    yield table(header, [row for row, names in rows if len(names) > 2])
    yield "## Exit codes"
    yield table(["Code", "Means"], [[str(code), meaning] for code, meaning in cli.EXIT_CODES.items()])
    yield "Finished draws are kept in every case."


def sentence(help_text: str) -> str:
    """Options keep their two hyphens, and a wildcard is no emphasis."""
    text = re.sub(r"(?<!`)(--[a-z-]+|\*)", r"`\1`", help_text)
    return text[0].upper() + text[1:]


def pages() -> dict[Path, str]:
    blocks = {"keys.md": keys_page(), "commands.md": commands_page()}
    return {DOCS / name: "\n\n".join([*filter(None, page), NOTICE]) + "\n" for name, page in blocks.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
