"""How the results were made, in forms that can be published: no path of this machine, and no row of a table."""

import json
import shlex
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from thornbench.config import studyfile
from thornbench.core import privacy
from thornbench.core.counted import Given, table_html
from thornbench.core.files import to_csv, write_atomically
from thornbench.report import launch
from thornbench.report.blocks import Block
from thornbench.report.published import Published
from thornbench.results import Results
from thornbench.study import Study


def judging_keys(results: Results) -> dict[str, Any]:
    """The keys of a study file that turn these scores into these verdicts."""
    claims = {
        name: claim.model_dump(mode="json", by_alias=True, exclude_none=True) for name, claim in results.stated.items()
    }
    for name, claim in results.stated.items():
        for key in ["statement"] * (not claim.statement) + ["required_share"] * claim.on_average:
            del claims[name][key]
    design = {"resplit" if results.resplit else "design": results.design.model_dump()}
    return {"metric": results.metric.as_written(), "claims": claims, **design}


def published_study(study: Study, results: Published) -> str:
    """Only the keys that were used. With the downloaded scores, it is enough to judge the claims again."""
    dump, judging = study.model_dump(mode="json", by_alias=True, exclude_none=True), judging_keys(results)
    if study.scores_file:
        made = {"data": {"kind": "scores", "path": "scores.csv"}}
    elif study.experiment:
        made = {key: dump[key] for key in ("draws", "seeds", "experiment")}
    else:
        made = {key: dump[key] for key in ("root_seed", "draws", "seeds", "data")} | _models(study, dump)
        judging.pop("design" if results.design.independent else "", None)
    if study.table:
        made["data"] = _table(study, results)
        if any(map(_is_small, results.design.model_dump().values())):
            judging.pop("resplit" if results.resplit else "design")
    if "long_run" in study.model_fields_set:
        judging["long_run"] = study.long_run.sized().model_dump()
    return studyfile.to_yaml({"title": study.title, **_publishable(made), **judging})


def _models(study: Study, dump: dict[str, Any]) -> dict[str, Any]:
    for name, model in study.all_models.items():
        keys = dump["models"][name] if name in (study.models or ()) else dump[name]
        if model.kind == "python":  # the schedule is for a torch module alone
            for unused in {"epochs", "batch_size", "learning_rate"} - model.model_fields_set:
                del keys[unused]
    return {key: dump[key] for key in ("model", "baseline", "models") if key in dump}


def _table(study: Study, results: Published) -> dict[str, Any]:
    assert study.table
    keys = study.table.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    design = results.design.model_dump()
    sizes = {"train": design.get("train"), "held_out": design.get("held_out", design.get("test"))}
    keys |= {key: size for key, size in (sizes | {"shifted": design.get("shifted")}).items() if size}
    return {"kind": "table"} | {key: value for key, value in keys.items() if not _is_small(value)}


def _is_small(size: object) -> bool:
    return type(size) is int and privacy.is_small(size)


def _publishable(value: Any) -> Any:
    """Less the keys that hold nothing, and with each path of this machine cut down to the file's name."""
    if isinstance(value, dict):
        return {key: _publishable(each) for key, each in value.items() if each not in ([], {})}
    if isinstance(value, list):
        return list(map(_publishable, value))
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def _files(study: Study, results: Published) -> dict[str, tuple[str, Callable[[], str | bytes]]]:
    """Each download's name, with what it is and what makes it."""
    parts = {"claims": results.claims, "levels": results.levels, "pairs": results.pairs}
    tables: dict[str, tuple[str, Callable[[], str | bytes]]] = {
        f"{part}.csv": (f"the table of {part}", lambda part=part: to_csv(results.to_frame(part)))  # type: ignore[misc]
        for part, rows in parts.items()
        if rows
    }
    return {
        "scores.csv": ("every score", results.scores_csv),
        "study.yml": ("the study, as built", lambda: published_study(study, results)),
        "verdicts.json": ("the verdicts", results.to_json),
        **tables,
        "tables.md": ("those tables for a paper, in Markdown", results.to_markdown),
        "tables.tex": ("the same in LaTeX", results.to_latex),
        "figure.pdf": ("a vector figure for a paper", lambda: results.figure_file("pdf")),
        "figure.svg": ("the same for the web", lambda: results.figure_file("svg")),
    }


def write_downloads(study: Study, results: Published, site: Path) -> None:
    for name, (_, make) in _files(study, results).items():
        content = make()
        write_atomically(site / "downloads" / name, content.encode() if isinstance(content, str) else content)


def downloads(study: Study, results: Published) -> Block:
    links = (
        f'<li>Download <a href="site:downloads/{name}" download>{name}</a>: {what}.</li>'
        for name, (what, _) in _files(study, results).items()
    )
    return Block(f"<ul>{''.join(links)}</ul>")


def parameters(study: Study, results: Published) -> Block:
    return _verbatim(published_study(study, results))


def papermill_command(study: Study, results: Published) -> Block:
    """Run from the project's folder, it makes the first draw's page again."""
    notebook, more = "book/draw.ipynb", {"settings": launch.published_settings()} if launch.build_settings() else {}
    if study.experiment and study.experiment.notebook:
        notebook, more = study.experiment.notebook.name, _publishable(study.experiment.params)
    words = ["papermill", notebook, "out.ipynb", "-p", "draw", str(results.draw_numbers[0])]
    words += ["-p", "seed", "1"] * bool(study.notebook and study.seeds > 1)
    return _verbatim(shlex.join([*words, *(["-y", json.dumps(more)] if more else [])]))


def _verbatim(text: str) -> Block:
    return Block(f'<pre class="thornbench-study">{Given(text).html()}</pre>')


def versions(study: Study, results: Published) -> Block:
    """Stored draws keep the versions that trained them, which may be older than this build's."""
    rows = [
        (f"Engine of {name}", f"{model.engine}, on {model.device}")
        for name, model in study.all_models.items()
        if model.kind == "mlp" and results.runs
    ]
    for name in dict.fromkeys(name for run in results.entries for name in run.versions):
        found = {run.versions[name] for run in results.entries if name in run.versions}
        rows.append((f"Run with {name}", ", ".join(sorted(found))))
    rows += [(f"Built with {name}", version(name)) for name in ("thornbench", "jupyter-book", "papermill", "seaborn")]
    return Block(table_html(["What", "Which"], [map(Given, row) for row in rows]))
