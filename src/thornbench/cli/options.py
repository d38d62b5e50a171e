"""Options that several commands share, and the study that they describe."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thornbench.core.errors import InputError

if TYPE_CHECKING:
    from thornbench.scores.file import ScoresFile
    from thornbench.studies.resolve import Request
    from thornbench.studies.study import Study

# These two are typed out, as their modules are too slow to import for `--help`. A test keeps them alike.
DESIGN_HELP = "fresh, resplit:TRAIN:TEST, kfold:FOLDS, forward:FOLDS, one_sample, questions or rows"
PARTS = ("claims", "levels", "pairs", "overall", "subgroups")
WIDE = ("tests", "models", "metrics")


def command(commands: Any, action: Callable[[Namespace], int], summary: str) -> ArgumentParser:
    """Add a command named after the function that carries it out."""
    parser = commands.add_parser(action.__name__, help=summary, description=summary)
    parser.set_defaults(action=action)
    return parser


def add_changes(parser: ArgumentParser) -> None:
    parser.add_argument("--draws", type=int, metavar="N", help="how many draws")
    parser.add_argument("--seeds", type=int, metavar="N", help="how many seeds a draw")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a key of the study, as in data.train=500; may be repeated",
    )
    add_assume(parser)


def add_assume(parser: ArgumentParser) -> None:
    quicker = "settle claims on average by a quicker rule, which is only right for normal draws"
    parser.add_argument("--assume", choices=["normal"], type=str.lower, help=quicker)


def add_study(parser: ArgumentParser) -> None:
    parser.add_argument(
        "study",
        nargs="?",
        type=Path,
        help="a file or its folder (default: study.yml or book/study.yml)",
    )
    add_changes(parser)


def add_training(parser: ArgumentParser) -> None:
    add_study(parser)
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="cores to use, or -1 for all")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_verdicts(parser: ArgumentParser) -> None:
    add_json(parser)
    formats = ["text", "json", "markdown", "latex", "csv"]
    parser.add_argument("--format", choices=formats, type=str.lower, help="how to print the results (default: text)")
    parser.add_argument("--details", action="store_true", help="print everything, in place of the summary")
    only = "only this part, in markdown, latex, csv or the figure; differences is a figure"
    parser.add_argument("--table", choices=[*PARTS, "differences"], type=str.lower, help=only)
    parser.add_argument("--label", help="the LaTeX table's label, as in tab:main")
    parser.add_argument("--booktabs", action="store_true", help="rule LaTeX tables with the booktabs package")
    cells = "beside each mean in latex or markdown, its 95%% interval (the default) or its SD"
    parser.add_argument("--cells", choices=["interval", "sd"], default="interval", type=str.lower, help=cells)
    parser.add_argument("--figure", type=Path, metavar="FILE.pdf", help="also draw the results, as PDF, SVG or PNG")
    parser.add_argument("--check", action="store_true", help="exit 1 unless each verdict is the claim's `expect`")
    parser.add_argument("--settled", action="store_true", help="with --check, also fail on a provisional verdict")


def add_outputs(parser: ArgumentParser) -> None:
    add_verdicts(parser)
    parser.add_argument("--scores", type=Path, metavar="FILE.csv", help="also write the scores")


def add_reading(parser: ArgumentParser) -> None:
    add_assume(parser)
    add = parser.add_argument_group("reading scores").add_argument
    add("--study", type=Path, help="take the claims, metric, design and columns from this study")
    add(
        "--column",
        action="append",
        metavar="ROLE=NAME",
        help="the column that holds draw, question, cluster, seed, attempt, model, test, metric or score; for "
        "predictions, row, outcome, prediction or subgroups; for a wide file, tests=NAME, models=NAME or "
        "metrics=NAME once a column, with * as a wildcard, or tests.LABEL=NAME",
    )
    add(
        "--where",
        action="append",
        metavar="NAME=VALUE",
        help="keep only these rows; repeat it for more columns or values",
    )
    add("--design", help=f"how the draws relate: {DESIGN_HELP} (default: what the columns show)")
    add("--metric", metavar="NAME", help="what the scores measure, such as auroc, rmse or f1")
    add("--higher-is-better", action="store_true", help="the direction of a metric that is not known")
    add("--lower-is-better", action="store_true", help="the same, for an error or a loss")
    made = "whether a metric that is not known is fitted to the training rows, as a slope is, or a held-out score"
    add("--fitted", choices=["true", "false"], type=str.lower, help=made)
    add("--encoding", help="the encoding of the scores file (default: UTF-8)")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, if ambiguous")
    add("--sheet", help="the sheet, in a workbook that has several")


def settings(options: Namespace) -> list[str]:
    keys = {"draws": options.draws, "seeds": options.seeds, "assume": options.assume}
    return [*options.set, *(f"{key}={value}" for key, value in keys.items() if value is not None)]


def open_study(options: Namespace) -> "Study":
    from thornbench.config import studyfile
    from thornbench.studies.study import Study

    if path := options.study or studyfile.find(Path()):
        return Study.load(path, settings(options))
    print("There is no study.yml here, so this is the built-in bench with its defaults.", file=sys.stderr)
    return Study.with_changes({}, studyfile.parse_settings(settings(options)), "options", Path())


def request_for_notebook(options: Namespace) -> "Request":
    """Read what `init` was told of a notebook's metric and design. The other options are only for scores."""
    from thornbench.studies.resolve import Request

    keys = _request_keys(options)
    if options.study or _file_keys(options) or (keys and not options.notebook):
        raise InputError("Those options say how to read scores. Add --scores FILE, or leave them out.")
    return Request.parse(keys, "options")


def named_study(options: Namespace) -> "Study | None":
    """Load what `--study` names. Without it, nothing that trains is imported."""
    if not options.study:
        return None
    from thornbench.studies.study import Study

    return Study.load(options.study)


def scores_to_judge(options: Namespace, study: "Study | None") -> "tuple[ScoresFile, Request]":
    """Read how to judge a file from the options, and what they leave unsaid from the study."""
    from thornbench.scores.file import ScoresFile
    from thornbench.studies.resolve import Request

    keys, file_keys = _request_keys(options), {"path": options.scores, **_file_keys(options)}
    if study:
        own = study.request_for_scores(keys.pop("design", None))
        if isinstance(keys.get("metric"), dict) and not options.metric and own.metric:
            stated = {"higher_is_better": own.metric.higher_is_better, "fitted": own.metric.fitted}
            keys["metric"] = stated | keys["metric"] | {"name": own.metric.name}
        keys = dict(own) | keys
        if study.scores_file:
            file_keys = _merged_file_keys(study.scores_file.model_dump(exclude_defaults=True), file_keys)
        elif study.data and study.data.credit:
            file_keys["credit"] = study.data.credit
    return ScoresFile.parse(file_keys, "options"), Request.parse(keys, "options")


def study_of_scores(options: Namespace) -> "Study":
    """Make a study of the scores, with the title and the like of the one that `--study` names."""
    from thornbench.studies.study import Study

    study = named_study(options)
    scores, request = scores_to_judge(options, study)
    keys = {key: value for key, value in request if value != type(request).model_fields[key].default}
    if study:
        keys |= study.model_dump(include={"title", "description", "repository", "public"}, exclude_unset=True)
    return Study.parse(keys | {"data": scores}, "options")


def _request_keys(options: Namespace) -> dict[str, Any]:
    from thornbench.designs.kinds import parse_design

    keys = {
        "metric": _metric(options),
        "assume": options.assume,
        "design": options.design and parse_design(options.design),
    }
    return {key: value for key, value in keys.items() if value}


def _file_keys(options: Namespace) -> dict[str, Any]:
    keys = {"columns": _columns(options.column or []), "where": _grouped("--where", options.where or [])}
    keys |= {"encoding": options.encoding, "decimal": options.decimal, "sheet": options.sheet}
    return {key: value for key, value in keys.items() if value}


def _merged_file_keys(of_study: dict[str, Any], of_options: dict[str, Any]) -> dict[str, Any]:
    """Columns and filters add to the study's. Only one key can say where the scores are, and the options' wins."""
    places, columns = {"score", "prediction", *WIDE}, of_study.get("columns", {})
    if places & set(of_options.get("columns", ())):
        columns = {role: name for role, name in columns.items() if role not in places}
    return {
        **of_study,
        **of_options,
        "columns": columns | of_options.get("columns", {}) or None,
        "where": of_study.get("where", {}) | of_options.get("where", {}) or None,
    }


def _grouped(flag: str, settings: list[str]) -> dict[str, Any]:
    grouped: dict[str, list[str]] = {}
    for setting in settings:
        key, _, value = (part.strip() for part in setting.partition("="))
        if not key or not value:
            example = "draw=fold" if flag == "--column" else "type=binary"
            raise InputError(f"{flag} {setting}: write two names with = between them, such as {example}.")
        grouped.setdefault(key, []).append(value)
    return {key: values[0] if len(values) == 1 else values for key, values in grouped.items()}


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
    traits = {}
    if options.higher_is_better or options.lower_is_better:
        traits["higher_is_better"] = options.higher_is_better
    if options.fitted:
        traits["fitted"] = options.fitted == "true"
    return {"name": options.metric or "score", **traits} if traits else options.metric
