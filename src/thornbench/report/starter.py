"""`thornbench init`: a study and a book of one's own, from the templates that the main book also uses."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from thornbench.config.studyfile import read, to_yaml
from thornbench.core.errors import InputError
from thornbench.report.launch import require_jupyter_book_1
from thornbench.report.provenance import judging_keys
from thornbench.study import Study

TEMPLATE = Path(__file__).parent / "template"
# The main book's own files. A wheel carries them in shared/, and a checkout has them at its root.
SHARED_FILES = ("book/_toc.yml", "book/draw.ipynb", "book/each.md", "book/provenance.md")
SHARED = TEMPLATE.with_name("shared") if TEMPLATE.with_name("shared").is_dir() else TEMPLATE.parents[3]
STUDY = Path("book/study.yml")
TITLE = "Does the finding survive?"
Files = Mapping[Path, bytes]

_DESIGNS = """
# How the draws relate, which decides every interval. The designs are {kind: fresh},
# {kind: resplit, train: 900, test: 100}, {kind: kfold, folds: 10} and {kind: one_sample}.
"""
_CLAIMS = """
# With no claims, models are ranked. For verdicts, write some:
# claims:
#   wins: {model: forest, beats: linear}
#   rises: {statistic: score, metric: slope, above: 0}
"""
_PUBLISHED = """
Every run of the notebook becomes a page. Its code and whatever it displays are published, so show no private rows.
The study runs the notebook where it is. Check `design` in the study: {}."""


def for_scores(study: Study) -> Files:
    """The file is copied as it is, so that a claim added later can use any of its columns."""
    assert study.scores_file
    path, keys = study.scores_file.path, judging_keys(study.run())
    name = "scores" + "".join(path.suffixes[-2:] if path.suffix.lower() == ".gz" else [path.suffix]).lower()
    data = {"kind": "scores"} | study.scores_file.model_dump(mode="json", exclude_defaults=True) | {"path": name}
    if keys["claims"] and "claims" not in study.model_fields_set:  # the usual two, as the starter words them
        keys["claims"] = read(TEMPLATE / STUDY)["claims"]
    title = study.title if "title" in study.model_fields_set else TITLE
    return {STUDY: _study_file({"title": title, "data": data, **keys}), Path("book", name): path.read_bytes()}


def for_notebook(notebook: Path, folder: Path, keys: Mapping[str, Any]) -> Files:
    """It is not copied, so that it finds its own files and an edit reaches the book."""
    fields = {"title": TITLE, "draws": 5, "design": {"kind": "fresh"}, **keys}
    fields["draws"] = fields["design"].get("folds", fields["draws"])
    Study.parse(fields | {"experiment": {"notebook": notebook}}, "options").prepare()
    from_book = Path(os.path.relpath(notebook.resolve(), (folder / "book").resolve())).as_posix()
    return {STUDY: _study_file(fields | {"experiment": {"notebook": from_book}})}


def _study_file(fields: Mapping[str, Any]) -> bytes:
    """The design and the claims come last, each with its advice."""
    text = to_yaml({key: value for key, value in fields.items() if key not in ("design", "resplit", "claims")})
    if fields.get("design"):
        text += _DESIGNS + to_yaml({"design": fields["design"]})
    else:
        text += "\n" + to_yaml({"resplit": fields["resplit"]})
    if fields.get("claims"):
        text += "\n" + to_yaml({"claims": fields["claims"]})
    else:
        text += _CLAIMS
    return text.encode()


def write_starter(folder: Path, own: Files) -> Iterator[str]:
    """Write what is missing and keep what is there, with a line about each file. `own` are for this study alone."""
    require_jupyter_book_1()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the new study.")
    for name, content in own.items():
        if (folder / name).exists() and (folder / name).read_bytes() != content:
            raise InputError(
                f"{folder / name} is already there, and the book would go on using it. "
                "Move it away, or name a new folder. Nothing was written."
            )
    # Hidden files are stored as dot-NAME, so that they neither act on this package nor drop out of it.
    files = {
        Path(*(part.replace("dot-", ".") for part in path.relative_to(TEMPLATE).parts)): path.read_bytes()
        for path in sorted(TEMPLATE.rglob("*"))
        if path.is_file()
    }
    files |= {Path(name): (SHARED / name).read_bytes() for name in SHARED_FILES}
    for name, content in (files | dict(own)).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            with (folder / name).open("xb") as file:
                file.write(content)
            yield f"wrote {folder / name}"
        except FileExistsError:
            yield f"kept  {folder / name}, which was already there"
    study = Study.load(folder / STUDY) if own else None
    if study and study.notebook and study.design:
        yield _PUBLISHED.format(f"its draws are taken to be {study.design.describe()}")
    yield f"\nEdit {folder / STUDY}. Then, in {folder}, run: jupyter-book build book/"
