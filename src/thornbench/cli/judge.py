"""`judge`, and the options that say how to read runs made elsewhere."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thornbench.cli import options as shared
from thornbench.cli import output
from thornbench.core.errors import InputError

if TYPE_CHECKING:
    from thornbench.study import Study

DESIGNS = {"fresh": (), "one_sample": (), "kfold": ("folds",), "resplit": ("train", "test")}
DESIGN_HELP = "fresh, kfold:FOLDS, resplit:TRAIN:TEST or one_sample"
WIDE = ("tests", "models", "metrics")


def register(commands: Any) -> None:
    parser = shared.command(commands, judge, "Print verdicts on scores made elsewhere")
    parser.add_argument("scores", type=Path, help="a table of runs, long or wide")
    add_reading_options(parser)
    output.add_verdicts(parser)


def add_reading_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading scores").add_argument
    add("--study", type=Path, help="take the claims, metric, design and columns from this study")
    add(
        "--column",
        action="append",
        metavar="ROLE=NAME",
        help="the column that holds draw, seed, model, test, metric or score; for a wide file, "
        "tests=NAME, models=NAME or metrics=NAME once a column, with * as a wildcard, or tests.LABEL=NAME",
    )
    add("--where", action="append", metavar="NAME=VALUE", help="keep only these rows")
    add("--design", help=f"how the draws relate: {DESIGN_HELP} (default: fresh)")
    add("--metric", metavar="NAME", help="what the scores measure, such as auroc, rmse or f1")
    add("--higher-is-better", action="store_true", help="for a metric that is not known")
    add("--lower-is-better", action="store_true", help="likewise")
    add("--encoding", help="of the scores file (default: UTF-8)")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, if ambiguous")
    add("--sheet", help="of a workbook that has several")


def judge(options: Namespace) -> int:
    study = study_of(options, options.scores)
    output.require_expectations(study, options)
    return output.report(study.run(), options)


def study_keys(options: Namespace, path: Path) -> dict[str, Any]:
    """What the options say, as the keys of a study file."""
    data = {"columns": _columns(options.column or []), "where": _grouped("--where", options.where or [])}
    data |= {key: getattr(options, key) for key in ("encoding", "decimal", "sheet")}
    keys = {
        "metric": _metric(options),
        "design": options.design and _design(options.design),
        "data": {"kind": "scores", "path": str(path), **{key: value for key, value in data.items() if value}},
    }
    return {key: value for key, value in keys.items() if value}


def study_of(options: Namespace, path: Path) -> "Study":
    """The study of this file: what `--study` says of claims, metric, design and columns, changed by the options."""
    from thornbench.study import Study

    keys = study_keys(options, path)
    if not options.study:
        return Study.parse(keys, "options")
    study = Study.load(options.study)
    kept = {key: getattr(study, key) for key in ("title", "metric", "claims") if key in study.model_fields_set}
    if isinstance(keys.get("metric"), dict) and not options.metric and "metric" in kept:
        keys["metric"]["name"] = study.metric.name
    if "design" not in keys and (design := study._design_of_scores()):
        kept["resplit" if design.resplit else "design"] = design
    if file := study.scores_file:
        given = file.model_dump(exclude_defaults=True)
        if {"score", *WIDE} & set(keys["data"].get("columns", ())):
            given["columns"] = {k: v for k, v in given.get("columns", {}).items() if k not in ("score", *WIDE)}
        merged = {key: given.get(key, {}) | keys["data"].get(key, {}) for key in ("columns", "where")}
        keys["data"] = given | keys["data"] | {key: value for key, value in merged.items() if value}
    return Study.parse(kept | keys, "options")


def _grouped(flag: str, settings: list[str]) -> dict[str, Any]:
    found: dict[str, list[str]] = {}
    for setting in settings:
        key, _, value = (part.strip() for part in setting.partition("="))
        if not key or not value:
            example = "draw=fold" if flag == "--column" else "type=binary"
            raise InputError(f"{flag} {setting}: write two names with = between them, such as {example}.")
        found.setdefault(key, []).append(value)
    return {key: values[0] if len(values) == 1 else values for key, values in found.items()}


def _columns(settings: list[str]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for key, names in _grouped("--column", settings).items():
        role, _, label = key.partition(".")
        if role not in WIDE:
            columns[key] = names
        elif label:
            columns.setdefault(role, {})[label] = names
        else:
            columns.setdefault(role, {}).update({name: name for name in ([names] if isinstance(names, str) else names)})
    return columns


def _metric(options: Namespace) -> str | dict[str, Any] | None:
    if options.higher_is_better and options.lower_is_better:
        raise InputError("--higher-is-better and --lower-is-better contradict each other. Remove one.")
    if options.higher_is_better or options.lower_is_better:
        return {"name": options.metric or "score", "higher_is_better": options.higher_is_better}
    return str(options.metric) if options.metric else None


def _design(written: str) -> dict[str, Any]:
    kind, *sizes = written.strip().lower().replace("-", "_").replace("k_fold", "kfold").replace("/", ":").split(":")
    if kind not in DESIGNS or len(sizes) != len(DESIGNS[kind]) or not all(size.isdecimal() for size in sizes):
        raise InputError(f"--design {written}: write {DESIGN_HELP}, such as kfold:10.")
    return {"kind": kind, **dict(zip(DESIGNS[kind], map(int, sizes), strict=True))}
