"""Builds of the main book, in a copy of it: cold, unchanged, after editing a sentence, and with the small setting."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from evidence import markdown
from machine import describe

ROOT = Path(__file__).parent.parent


def copy_of_the_book(folder: Path) -> Path:
    shutil.copytree(ROOT / "book", folder / "book", ignore=shutil.ignore_patterns("draws", "manual", ".thornbench"))
    shutil.copytree(ROOT / "docs", folder / "docs")
    for name in ("_config.yml", "_toc.yml", "CHANGELOG.md"):
        shutil.copy(ROOT / name, folder)
    return folder


def edited(folder: Path) -> Path:
    """In the chapter with the most to compute."""
    chapter = folder / "book/breaking-it.md"
    chapter.write_text(chapter.read_text(encoding="utf-8") + "\nOne more sentence.\n", encoding="utf-8")
    return folder


def seconds(folder: Path, program: str, *arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([Path(sys.executable).with_name(program), *arguments], cwd=folder, capture_output=True, check=True)
    return time.perf_counter() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        full, small = (copy_of_the_book(Path(scratch) / name) for name in ("full", "small"))
        times = {
            "Cold": seconds(full, "jupyter-book", "build", "book/"),
            "Unchanged": seconds(full, "jupyter-book", "build", "book/"),
            "After editing one sentence": seconds(edited(full), "jupyter-book", "build", "book/"),
            "Cold, with `thornbench build --quick`": seconds(small, "thornbench", "build", "--quick"),
        }
    print(describe("jupyter-book", "torch"), end="\n\n")
    rows = [[name, f"{taken:.1f}", f"{taken / times['Cold']:.3f}"] for name, taken in times.items()]
    print(markdown(["Build", "Wall, s", "Share of a cold build"], rows))
