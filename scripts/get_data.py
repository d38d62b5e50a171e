"""Put the BERT and LiveBench tables in book/data. They are other people's, so the repository does not hold them.

They are downloaded from pinned sources, or copied from a folder that holds the tables or their sources.
Every file is checked against its checksum.
"""

import argparse
import hashlib
import io
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pooch

from thornbench import InputError
from thornbench.core.files import write_atomically

BOOK_DATA = Path(__file__).parent.parent / "book/data"
FEWEST_QUESTIONS = 1000


@dataclass(frozen=True)
class Table:
    """A file of book/data, and the published file from which `make` derives it."""

    name: str
    sha256: str
    source_url: str
    source_sha256: str
    make: Callable[[bytes], bytes] = bytes

    @property
    def source_name(self) -> str:
        return self.source_url.rpartition("/")[2]


def livebench_scores(parquet: bytes) -> bytes:
    """A row a question and a column a model, best first. book/data/livebench_licence.txt lists these changes."""
    answers = pd.read_parquet(io.BytesIO(parquet)).sort_values("tstamp", kind="stable")
    latest = answers.drop_duplicates(["model", "question_id"], keep="last")
    scores = latest.pivot(index=["question_id", "task", "category"], columns="model", values="score")
    scores = scores.loc[:, scores.count() >= FEWEST_QUESTIONS].dropna()
    best_first = scores.mean().sort_values(ascending=False, kind="stable").index
    table = scores[best_first].round(4).reset_index().sort_values("question_id")
    table.insert(0, "question", table.pop("question_id").str[:12])
    return table.to_csv(index=False, float_format="%g", lineterminator="\n").encode()


_BERT_SHA256 = "307a98e15c1e85e81694887f85b99fdc5b6de2b0e3108b989ac4d0ae0fd4a40d"
TABLES = (
    Table(
        name="bert_100_runs.csv",
        sha256=_BERT_SHA256,
        source_url="https://raw.githubusercontent.com/tommccoy1/hans/7299f6f657089ce06a0f98e7e81f8d0f5b7741ce"
        "/berts_of_a_feather/berts_of_a_feather_accuracies_by_run.csv",
        source_sha256=_BERT_SHA256,
    ),
    Table(
        name="livebench_scores.csv",
        sha256="a28b6627f11a0a9e018894a50fece7b14ee342bc876de25f26e5025830f5041e",
        source_url="https://raw.githubusercontent.com/sambowyer/bayes_evals/b9711844e00e9664258de321966ecd258a7273d6"
        "/examples/data/livebench_13012025.parquet",
        source_sha256="3138b7933345e9dce8b93eec9d3d965c929eb68bd49b4da5aae9710c2c81e62b",
        make=livebench_scores,
    ),
)


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def downloaded(table: Table) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            source = pooch.retrieve(table.source_url, table.source_sha256, table.source_name, scratch)
        except OSError as error:
            raise InputError(
                f"Could not download {table.source_url} ({type(error).__name__}). "
                "Try again, or save it in a folder and run: make data FROM=folder"
            ) from None
        except ValueError:
            raise InputError(f"{table.source_url} does not match its checksum, so it was not used.") from None
        return table.make(Path(source).read_bytes())


def copied(table: Table, folder: Path) -> bytes:
    files = [path for path in (folder / table.name, folder / table.source_name) if path.is_file()]
    if not files:
        raise InputError(f"There is no {table.name} or {table.source_name} in {folder}. Name a folder that has one.")
    for path in files:
        content = path.read_bytes()
        if sha256(content) == table.sha256:
            return content
        if sha256(content) == table.source_sha256:
            return table.make(content)
    raise InputError(f"{files[0]} does not match its checksum. Get it again from {table.source_url}")


def get(table: Table, into: Path, folder: Path | None) -> None:
    target = into / table.name
    if target.is_file() and sha256(target.read_bytes()) == table.sha256:
        return
    content = copied(table, folder) if folder else downloaded(table)
    if sha256(content) != table.sha256:
        raise InputError(f"The {table.name} made from {table.source_name} is not the one that the book expects.")
    write_atomically(target, content)


def get_all(tables: Iterable[Table], into: Path, folder: Path | None) -> int:
    """Get every table that can be had, and return the exit status."""
    status = 0
    for table in tables:
        try:
            get(table, into, folder)
        except InputError as error:
            print(error, file=sys.stderr)
            status = error.exit_code
        else:
            print(f"{table.name} is in {into}.")
    return status


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="copy from here, and download nothing")
    folder = parser.parse_args().folder
    sys.exit(get_all(TABLES, BOOK_DATA, folder and folder.expanduser()))
