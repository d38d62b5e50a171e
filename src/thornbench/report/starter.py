"""`thornbench init`: a study and a book of one's own, from the templates that the main book also uses."""

from collections.abc import Iterator
from pathlib import Path

from thornbench.core.errors import InputError
from thornbench.core.files import to_csv
from thornbench.report.launch import require_jupyter_book_1
from thornbench.study import Study

TEMPLATE = Path(__file__).parent / "template"
# The main book's own files. A wheel carries them in shared/, and a checkout has them at its root.
SHARED_FILES = ("_config.yml", "book/_toc.yml", "book/draw.ipynb", "book/each.md", "book/provenance.md")
SHARED = TEMPLATE.with_name("shared") if TEMPLATE.with_name("shared").is_dir() else TEMPLATE.parents[3]
SCORES_STUDY = TEMPLATE.with_name("scores-study.yml")


def write_starter(folder: Path, scores: Path | None = None) -> Iterator[str]:
    """Write what is missing and keep what is there, with a line about each file."""
    require_jupyter_book_1()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the new study.")
    # Hidden files are stored as dot-NAME, so that they neither act on this package nor drop out of it.
    files = {
        Path(*(part.replace("dot-", ".") for part in path.relative_to(TEMPLATE).parts)): path.read_bytes()
        for path in sorted(TEMPLATE.rglob("*"))
        if path.is_file()
    }
    files |= {Path(name): (SHARED / name).read_bytes() for name in SHARED_FILES}
    if scores:
        files[Path("book/scores.csv")] = to_csv(Study().judge(scores).scores).encode()
        files[Path("book/study.yml")] = SCORES_STUDY.read_bytes()
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            with (folder / name).open("xb") as file:
                file.write(content)
            yield f"wrote {folder / name}"
        except FileExistsError:
            yield f"kept  {folder / name}, which was already there"
    yield f"\nEdit {folder / 'book' / 'study.yml'}. Then, in {folder}, run: jupyter-book build book/"
