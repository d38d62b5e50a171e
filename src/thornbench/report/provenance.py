"""How the results were made, in forms that can be published: no path of this machine, and no row of a table."""

import json
import os
import re
import shlex
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from thornbench.config import studyfile
from thornbench.core.files import to_csv, write_atomically
from thornbench.designs.base import AssumedFresh
from thornbench.designs.splits import RandomSplits, Resplit
from thornbench.display.counted import Given
from thornbench.display.render import Tabular
from thornbench.judged.values import every_run
from thornbench.metrics.scoring import as_written
from thornbench.report import launch
from thornbench.report.blocks import Block
from thornbench.report.publication import MeanOnly, Published, is_public
from thornbench.results import Results
from thornbench.show import tables
from thornbench.studies.study import Study

Download = tuple[str, Callable[[], str | bytes]]  # what it is, and what makes it

_NOT_AS_BUILT = (
    "# This site is private, so these keys may differ from those that were run, and give other numbers.\n"
    "# A table's sizes are rounded, and claims about scores that the site withholds are left out.\n"
)


def judging_keys(results: Results) -> dict[str, Any]:
    """The keys of a study file that turn these scores into these verdicts."""
    claims = {}
    for name, claim in results.stated.items():
        claims[name] = claim.model_dump(mode="json", by_alias=True, exclude_none=True)
        if not claim.statement:
            del claims[name]["statement"]
        if not claim.rule.requires_a_share:
            del claims[name]["required_share"]
    # Written down, an assumed direction or design would become a statement, and could then settle a claim.
    keys: dict[str, Any] = {} if results.metric.direction_is_assumed else {"metric": as_written(results.metric)}
    if len(results.metrics) > 1:
        keys["metrics"] = [as_written(metric) for metric in results.metrics[1:]]
    keys["claims"] = claims
    if results.assume:
        keys["assume"] = results.assume
    design = results.inventory.design
    if isinstance(design, AssumedFresh):
        return keys
    return keys | {"resplit" if isinstance(design, Resplit) else "design": design.model_dump(mode="json")}


def own_words(study: Study) -> dict[str, Any]:
    words = study.model_dump(mode="json", include={"description", "repository", "words"}, exclude_defaults=True)
    return words | ({"public": True} if is_public(study) else {})


def holds_predictions(study: Study) -> bool:
    columns = study.scores_file and study.scores_file.columns
    return bool(columns and columns.outcome)


def has_scores_to_download(study: Study, results: Results) -> bool:
    return len(results.table) > 0 and not holds_predictions(study)


def published_study(study: Study, results: Published) -> str:
    """Only the keys that were used. With the downloaded scores, it is enough to judge the claims again."""
    dump, judging = study.model_dump(mode="json", by_alias=True, exclude_none=True), judging_keys(results)
    judging["claims"] = {name: claim for name, claim in judging["claims"].items() if _can_be_judged(name, results)}
    if study.scores_file:
        made = {"data": _scores_file(study, results)}
    elif study.experiment:
        made = {key: dump[key] for key in ("draws", "seeds", "experiment")}
    else:
        made = {key: dump[key] for key in ("root_seed", "draws", "seeds", "data")} | _models(study, dump)
        if results.design.independent:
            del judging["design"]
    if study.table:
        made["data"] = _table(study, results)
    if "long_run" in study.model_fields_set:
        judging["long_run"] = study.long_run.sized().model_dump()
    text = studyfile.to_yaml({"title": study.title, **own_words(study), **_publishable(made), **judging})
    return text if results.is_public else _NOT_AS_BUILT + text


def _can_be_judged(claim: str, results: Published) -> bool:
    """Whether the downloaded scores are enough. A claim about each test set has a finding for each."""
    findings = [
        each for name, each in results.claims.items() if claim in (name, name.removesuffix(f"/{each.second.test}"))
    ]
    return any(not isinstance(finding, MeanOnly) for finding in findings)


def _scores_file(study: Study, results: Results) -> dict[str, Any]:
    assert study.scores_file
    keys = study.scores_file.model_dump(mode="json", exclude_defaults=True)
    if holds_predictions(study):
        return {"kind": "scores"} | keys | {"path": study.scores_file.path.name}
    credit = {"credit": keys["credit"]} if "credit" in keys else {}
    return {"kind": "scores", "path": "scores.csv", **credit}


def _models(study: Study, dump: dict[str, Any]) -> dict[str, Any]:
    for name, model in study.all_models.items():
        keys = dump["models"][name] if name in (study.models or ()) else dump[name]
        if model.kind == "python":  # the schedule is for a torch module alone
            for unused in {"epochs", "batch_size", "learning_rate"} - model.model_fields_set:
                del keys[unused]
    return {key: dump[key] for key in ("model", "baseline", "models") if key in dump}


def _table(study: Study, results: Published) -> dict[str, Any]:
    """With the sizes that its splits aimed for."""
    assert study.table
    keys = study.table.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    splitting = study.table.source(study.design).splitting
    if isinstance(splitting, RandomSplits):
        keys |= {"train": splitting.train, "held_out": splitting.test}
    return {"kind": "table"} | results.sizes(keys)


def _publishable(value: Any) -> Any:
    """Less the keys that hold nothing, and with each path of this machine cut down to the file's name."""
    if isinstance(value, dict):
        return {key: _publishable(each) for key, each in value.items() if each not in ([], {})}
    if isinstance(value, list):
        return list(map(_publishable, value))
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def _files(study: Study, results: Published) -> dict[str, Download]:
    """Each download, by its name."""
    parts: dict[str, object] = {"claims": results.claims, "levels": results.levels, "pairs": results.pairs}
    parts |= {"overall": results.overall, "subgroups": tables.subgroup_rows(results)}

    def as_csv(part: str) -> str:
        return to_csv(results.to_frame(part))

    what_scores, what_study = "every score", "the study, as built"
    if not results.is_public:
        what_scores = "the scores that this site shows, rounded"
        what_study = "an outline of the study, which may not rerun to the same numbers"
    files: dict[str, Download] = {
        "scores.csv": (what_scores, results.scores_csv),
        "study.yml": (what_study, lambda: published_study(study, results)),
        **{path.name: ("code that the study names", path.read_bytes) for path in _own_code(study, results)},
        "verdicts.json": ("the verdicts", results.to_json),
        **{f"{part}.csv": (f"the {part} table", partial(as_csv, part)) for part, rows in parts.items() if rows},
        "tables.md": ("those tables for a paper, in Markdown", results.to_markdown),
        "tables.tex": ("the same in LaTeX", results.to_latex),
        "figure.pdf": ("a vector figure for a paper", lambda: results.figure_file("pdf")),
        "figure.svg": ("the same for the web", lambda: results.figure_file("svg")),
    }
    if not has_scores_to_download(study, results):
        del files["scores.csv"]
    return files


def _own_code(study: Study, results: Published) -> list[Path]:
    """The modules beside a public study that it names, as in `factory: my_model:make`."""
    if not results.is_public:
        return []
    named = re.findall(r"(?m)^ *(?:factory|function): ['\"]?(\w+):", published_study(study, results))
    folder = Path(os.environ.get(launch.STUDY_VARIABLE, "study.yml")).parent
    return [path for name in dict.fromkeys(named) if (path := folder / f"{name}.py").is_file()]


def write_downloads(study: Study, results: Published, site: Path) -> None:
    for name, (_, make) in _files(study, results).items():
        content = make()
        write_atomically(site / "downloads" / name, content.encode() if isinstance(content, str) else content)


def downloads(study: Study, results: Published) -> Block:
    links = (
        f'<li>Download <a href="site:downloads/{name}" download>{Given(name).html()}</a>: {what}.</li>'
        for name, (what, _) in _files(study, results).items()
    )
    return Block(f"<ul>{''.join(links)}</ul>")


def parameters(study: Study, results: Published) -> Block:
    return _verbatim(published_study(study, results))


def papermill_command(study: Study, results: Results) -> Block:
    """Run from the project's folder, it makes the first draw's page again."""
    notebook = "book/draw.ipynb"
    more = {"settings": launch.published_settings()} if launch.build_settings() else {}
    if study.experiment and study.experiment.notebook:
        notebook, more = study.experiment.notebook.name, _publishable(study.experiment.params)
    words = ["papermill", notebook, "out.ipynb", "-p", "draw", str(results.draw_numbers[0])]
    if study.notebook and study.seeds > 1:
        words += ["-p", "seed", "1"]
    if more:
        words += ["-y", json.dumps(more)]
    return _verbatim(shlex.join(words))


def _verbatim(text: str) -> Block:
    return Block(f'<pre class="thornbench-study">{Given(text).html()}</pre>')


def versions(study: Study, results: Results) -> Tabular:
    """Stored draws keep the versions that trained them, which may be older than this build's."""
    rows = [
        (f"Engine of {name}", f"{model.engine}, on {model.device}")
        for name, model in study.all_models.items()
        if model.kind == "mlp" and results.runs
    ]
    for name in dict.fromkeys(name for run in every_run(results) for name in run.versions):
        used = {run.versions[name] for run in every_run(results) if name in run.versions}
        rows.append((f"Run with {name}", ", ".join(sorted(used))))
    rows += [(f"Built with {name}", version(name)) for name in ("thornbench", "jupyter-book", "papermill", "seaborn")]
    return Tabular(["What", "Which"], [[Given(what), Given(which)] for what, which in rows])
