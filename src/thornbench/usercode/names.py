"""The files, folders and environment variables that the user's code names.

Any text in the code is tried as each of those. A text that is none costs a look, and one that is so by chance costs
some doubt, so neither can make a score wrong.
"""

# Most texts are no paths, and os.path says so quickly and without raising.
# ruff: noqa: PTH110, PTH111, PTH113, PTH118, PTH119, PTH120, PTH122, PTH202, PTH207

import ast
import functools
import glob
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from thornbench.usercode.references import imported_names

LONGEST_TEXT = 4_000
LONGEST_SCRIPT = 200_000  # bytes. Past it, a file is data, and is not searched for names
SCRIPTS = (".py", ".r", ".jl", ".sh", ".bash", ".js", ".m", ".pl", ".rb", ".do")
SETTINGS = (".yml", ".yaml", ".toml", ".json", ".ini", ".cfg", ".env")
# The attributes by which code reaches a folder without writing its name.
FOLDER_ATTRIBUTES = {"parent": "..", "parents": "..", "dirname": "..", "pardir": "..", "home": "~"}

_PLACEHOLDER = re.compile(r"\$?\{[^{}\s]*\}|%[\d.]*[dsf]|\$\w+")
_VARIABLE = re.compile(r"\$\{?(\w+)")
_BREAK = re.compile(r"""[\s=,:;@<>|()\[\]'"?&]+""")
_LETTER = re.compile(r"[^\W_]")
_UPWARDS = re.compile(r"(\.\./?)+|~/?")
_NOT_INPUTS = {"PWD", "OLDPWD", "TMPDIR"}  # they say where a run is, and differ from one shell to the next
_SYSTEM = ("/usr", "/var", "/dev", "/etc", "/bin", "/lib", "/opt", "/tmp")


@dataclass
class Named:
    """Absolute paths that exist, each with the variable that holds it or else "", and variables that are set."""

    paths: dict[str, str] = field(default_factory=dict)
    variables: set[str] = field(default_factory=set)


def named_by(texts: Iterable[str], homes: Sequence[str], code_folders: Sequence[str] = ()) -> Named:
    """What these texts name, and what the scripts and settings among that name in turn.

    A name may start from where the code runs, or from where it is kept. Naming one of `homes` does not name all in it.
    """
    starts = [*homes, *code_folders]
    named, bases = Named(), dict.fromkeys(starts)
    words = set(_words(texts))
    tried: set[tuple[str, str]] = set()
    while pairs := sorted({(base, word) for base in bases for word in words} - tried):
        tried.update(pairs)
        for base, word in pairs:
            found = dict.fromkeys(_paths(base, word), "")
            if word in os.environ and word not in _NOT_INPUTS and _LETTER.search(word):
                named.variables.add(word)
                if os.environ[word] and os.path.exists(value := os.path.join(base, os.environ[word])):
                    found[os.path.normpath(value)] = word
            for path, variable in found.items():
                if _UPWARDS.fullmatch(word) and base not in starts and is_too_broad(path):
                    continue  # `parents[2]` may be any number of steps up, but hardly out of the project
                if _UPWARDS.fullmatch(word) or path in homes or is_too_broad(path):
                    bases[path] = None  # as in `Path.home() / "data"`
                elif path not in named.paths:
                    named.paths[path] = variable
                    is_named_whole = "*" not in word and os.path.basename(path) == os.path.basename(word)
                    if is_named_whole and (inner := texts_in_file(path)):
                        words.update(_words(inner))
                        bases[os.path.dirname(path)] = None  # a script may name what is beside it
    return named


def is_too_broad(folder: str) -> bool:
    """Whether a folder holds far more than any one study's files, as a home directory does."""
    holds_home = os.path.join(os.path.expanduser("~"), "").startswith(os.path.join(folder, ""))
    return holds_home or folder in (*_SYSTEM, tempfile.gettempdir())


def _words(texts: Iterable[str]) -> Iterator[str]:
    """Each text, with `*` for what is filled in later, and those parts of it that look like a path or a variable."""
    for text in texts:
        yield from _VARIABLE.findall(text)
        pattern = _PLACEHOLDER.sub("*", text)
        if len(text) <= LONGEST_TEXT and "\n" not in text:
            yield from (pattern, pattern.partition("=")[2])
        yield from (word for word in _BREAK.split(pattern) if word.isupper() or re.search(r"[/\\]|\.[a-zA-Z]", word))


def _paths(base: str, word: str) -> Iterator[str]:
    """What exists under this name. A name with a folder in it may be the start of one, as in f"data/fold{draw}"."""
    if "\0" in word or not (_LETTER.search(word) or _UPWARDS.fullmatch(word)):
        return
    # A name that follows a placeholder begins with a slash.
    for name in {os.path.expanduser(word), word.lstrip("/")}:
        path = os.path.normpath(os.path.join(base, name))
        folder, start = os.path.split(path)
        if path.startswith(("/proc", "/sys")):
            continue
        if os.path.exists(path):
            yield path
        elif "*" in name:
            yield from glob.glob("*".join(map(glob.escape, path.split("*"))))
        elif "/" in word.strip("/") and not os.path.splitext(start)[1] and folder != os.path.dirname(folder):
            yield from glob.glob(f"{glob.escape(path)}*")


def texts_in_file(path: str) -> frozenset[str]:
    """The texts in a script or a file of settings. Any other file has none."""
    with suppress(OSError):
        if path.lower().endswith((*SCRIPTS, *SETTINGS)) and os.path.isfile(path):
            if path.endswith(".py"):
                return texts_in_python(Path(path).read_bytes())
            if os.path.getsize(path) <= LONGEST_SCRIPT:
                return frozenset(Path(path).read_text(encoding="utf-8", errors="replace").splitlines())
    return frozenset()


def texts_in_cell(source: str) -> frozenset[str]:
    """The texts in a notebook's cell, whose `!` and `%` lines count whole."""
    from IPython.core.inputtransformer2 import TransformerManager

    return texts_in_python(TransformerManager().transform_cell(source))


@functools.lru_cache(maxsize=1_000)
def texts_in_python(source: str | bytes) -> frozenset[str]:
    """Its strings but for docstrings, and the files that its imports would be."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return frozenset()
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = set()
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            texts.add(node.value)
        elif isinstance(node, ast.Attribute) and node.attr in FOLDER_ATTRIBUTES:
            texts.add(FOLDER_ATTRIBUTES[node.attr])
        for module in imported_names(node):
            parts = module.split(".")
            stems = ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]
            texts.update(f"{stem}{ending}" for stem in stems for ending in (".py", "/__init__.py"))
    return frozenset(texts)
