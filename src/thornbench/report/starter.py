"""`thornbench init`: a study and a book of one's own, from the templates that the main book also uses."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from thornbench.config.studyfile import read, to_yaml
from thornbench.core.errors import InputError
from thornbench.designs.base import Fresh
from thornbench.display.counted import listed
from thornbench.io.delimited import OPENERS
from thornbench.io.formats import TABLE_ENDINGS
from thornbench.metrics.scoring import as_written
from thornbench.report.launch import require_jupyter_book_1
from thornbench.report.provenance import holds_predictions, judging_keys, own_words
from thornbench.report.publication import SHOW_TAG
from thornbench.studies.resolve import Request
from thornbench.studies.study import Study

TEMPLATE = Path(__file__).parent / "template"
# The main book's own files. A wheel carries them in shared/, and a checkout has them at its root.
SHARED_FILES = ("book/_toc.yml", "book/draw.ipynb", "book/each.md", "book/provenance.md")
SHARED = TEMPLATE.with_name("shared") if TEMPLATE.with_name("shared").is_dir() else TEMPLATE.parents[3]
STUDY = Path("book/study.yml")
TITLE = "Does the finding survive?"
LARGEST_COPY_BYTES = 50_000_000  # GitHub warns of larger files
GITIGNORE = Path(".gitignore")
Files = Mapping[Path, bytes]

_DESIGNS = """
# How the draws relate, which decides every interval. The designs are {kind: fresh},
# {kind: resplit, train: 900, test: 100}, {kind: kfold, folds: 10}, {kind: forward, folds: 5},
# {kind: questions} and {kind: one_sample}.
"""
_CLAIMS = """
# With no claims, models are ranked. For verdicts, write some:
# claims:
#   wins: {model: forest, beats: linear}
#   rises: {statistic: score, metric: slope, above: 0}
"""
_PATHS = (
    r'"([^"\n]+)"',
    r"'([^'\n]+)'",
    r"!\[.*?\]\(<?((?<=<)[^>]+|[^)\s]+)",  # a Markdown image
    r"(?m)^ {0,3}\[[^\]]+\]: *<?((?<=<)[^>]+|\S+)",  # the address of a reference-style one
    r"(?m)^\s*(?:%run|!\w+) +(?:-\S+ +)*(\S+)",  # a script that a cell runs
)
_MODULES = r"(?m)^\s*(?:from +(\w+)|import +(.+))"


def for_scores(study: Study, folder: Path) -> Files:
    """Scores are copied as they are, so that a later claim can use any column. Predictions stay where they lie."""
    assert study.scores_file
    results = study.run()
    path, keys = study.scores_file.path, judging_keys(results)
    if holds_predictions(study):
        name, copies = _from_book(path, folder), {}
        del keys["design"]  # predictions have only one
    else:
        name = "scores" + "".join(path.suffixes[-2:] if path.suffix.lower() in OPENERS else [path.suffix]).lower()
        copies = {Path("book", name): path.read_bytes()}
    data = {"kind": "scores"} | study.scores_file.model_dump(mode="json", exclude_defaults=True) | {"path": name}
    if keys["claims"] and "claims" not in study.model_fields_set:  # the usual two, as the starter words them
        keys["claims"] = read(TEMPLATE / STUDY)["claims"]
    title = study.title if "title" in study.model_fields_set else TITLE
    tests = {test: text for test, text in study.words.tests.items() if test in results.tests}
    words = own_words(study.model_copy(update={"words": study.words.model_copy(update={"tests": tests})}))
    return {STUDY: _study_file({"title": title, **words, "data": data, **keys}), **copies}


def _from_book(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve() / "book")).as_posix()


def for_notebook(notebook: Path, folder: Path, request: Request) -> Files:
    """The notebook is copied in with the files that it names, unless it needs more than can be told from its text."""
    design = request.design or Fresh()
    fields: dict[str, Any] = {"title": TITLE, "draws": design.draws or 5, "design": design.model_dump(mode="json")}
    if request.metric:
        fields["metric"] = as_written(request.metric)
    if request.assume:
        fields["assume"] = request.assume
    Study.parse(fields | {"experiment": {"notebook": notebook}}, "options").prepare()
    notebook, folder = notebook.resolve(), folder.resolve()
    needed, copies = _files_named(notebook), {}
    if not notebook.is_relative_to(folder) and all(_can_be_copied(path, notebook.parent) for path in needed):
        copies = {path.relative_to(notebook.parent): path.read_bytes() for path in needed}
        notebook = folder / notebook.name
    return {STUDY: _study_file(fields | {"experiment": {"notebook": _from_book(notebook, folder)}}), **copies}


def _files_named(notebook: Path) -> list[Path]:
    """The notebook, and whatever exists under a name that it holds, or that code so named holds."""
    needed = [notebook]
    for path in needed:
        for name in _names_in(path):
            start = re.split(r"[{*]", name)[0]  # of a name that is filled in later, only the folder is known
            known = name if start == name else start.rpartition("/")[0]
            named = Path(os.path.normpath(notebook.parent / known))
            # `os.path.exists` also answers for a string that is too long to be a name.
            if known.strip("/ ") and named not in (*needed, notebook.parent) and os.path.exists(named):  # noqa: PTH110
                needed.append(named)
    return needed


def _names_in(path: Path) -> list[str]:
    if path.suffix not in (".py", ".ipynb") or not path.is_file():
        return []
    text = path.read_text("utf-8-sig", errors="replace")
    with suppress(ValueError, KeyError):  # a script, or a notebook that something has yet to write
        text = "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
    names = [name for pattern in _PATHS for name in re.findall(pattern, text)]
    for statement in re.findall(_MODULES, text):
        for module in re.findall(r"\w+", " ".join(statement)):
            names += [module, f"{module}.py"]
    return [*names, *map(unquote, names)]


def _can_be_copied(path: Path, home: Path) -> bool:
    return path.is_relative_to(home) and path.is_file() and path.stat().st_size <= LARGEST_COPY_BYTES


def _about_notebook(notebook: Path, folder: Path) -> Iterator[str]:
    """What will be published, and what a clone of the folder would lack."""
    yield "\nEach run becomes a page, with its code, figures, mathematics and recorded scores."
    yield f"Other outputs are withheld, unless a cell has the tag {SHOW_TAG} or the study says `public: true`."
    notebook, folder = notebook.resolve(), folder.resolve()
    needed = _files_named(notebook)
    outside = [path for path in needed if not path.is_relative_to(folder)]
    ignored = [path.name for path in needed if path.suffix.lower() in TABLE_ENDINGS]
    if outside:
        names = listed(os.path.relpath(path, folder) for path in outside)
        yield f"The study uses {names}, outside its folder, so it builds here but not from a pushed repository."
        yield "To publish from a repository, run `thornbench init . --notebook ...` in a folder that holds them all."
    else:
        yield f"Edit the study's own {notebook.relative_to(folder)} from now on, and copy in any other file it reads."
    if ignored:
        yield f".gitignore keeps {listed(ignored)} out of the repository. If that is public data, `git add --force` it."


def _study_file(fields: Mapping[str, Any]) -> bytes:
    """The design and the claims come last, each with its advice."""
    text = to_yaml({key: value for key, value in fields.items() if key not in ("design", "resplit", "claims")})
    if fields.get("design"):
        text += _DESIGNS + to_yaml({"design": fields["design"]})
    elif fields.get("resplit"):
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
    files[GITIGNORE] += _ignored_tables()
    for name, content in (files | dict(own)).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            with (folder / name).open("xb") as file:
                file.write(content)
            yield f"wrote {folder / name}"
        except FileExistsError:
            yield f"kept  {folder / name}, which was already there"
    if not (folder / GITIGNORE).read_bytes().startswith(files[GITIGNORE]):
        yield "Your own .gitignore was kept. Check that it keeps your tables, _build, book/draws and .thornbench out."
    study = Study.load(folder / STUDY) if own else None
    if study and study.scores_file and holds_predictions(study):
        yield _keep_out_of_git(study.scores_file.path.resolve(), folder.resolve())
    if study and study.experiment and study.experiment.notebook and study.design:
        yield from _about_notebook(study.experiment.notebook, folder)
        yield f"Check `design` in the study: its draws are taken to be {study.design.describe()}."
    yield f"\nEdit {folder / STUDY}. Then, in {folder}, run: jupyter-book build book/"
    yield "A GitHub Pages site is public even when its repository is private."


def _ignored_tables() -> bytes:
    """Lines of a .gitignore for every kind of table, in any letter case."""
    patterns = ["*" + "".join(map(_in_either_case, ending)) for ending in TABLE_ENDINGS]
    return "\n".join([*patterns, "!/book/scores.*", "!requirements*.txt", ""]).encode()


def _in_either_case(character: str) -> str:
    return f"[{character}{character.upper()}]" if character.isalpha() else character


def _keep_out_of_git(predictions: Path, folder: Path) -> str:
    """Add the file to .gitignore, whatever it is called, and say so."""
    if predictions.is_relative_to(folder):
        line = "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", predictions.relative_to(folder).as_posix())
        if line not in (folder / GITIGNORE).read_text("utf-8").splitlines():
            with (folder / GITIGNORE).open("a", encoding="utf-8") as file:
                file.write(f"\n{line}\n")
    return (
        f"{predictions.name} has a row for each example, so it is not copied, and stays out of the repository and the "
        "site. Build where it lies, and upload _build/html."
    )
