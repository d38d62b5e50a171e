"""A function in the user's own file, carried with its source so that workers need no shared disk."""

import ast
import functools
import importlib
import importlib.util
import inspect
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thornbench.core.errors import InputError, brief
from thornbench.core.fingerprint import digest, is_installed

# Studies' folders that only `load` puts on the path. One study must not find its factory in another's.
_STUDY_FOLDERS: set[Path] = set()


@dataclass(frozen=True)
class Factory:
    """`module:function`, with the module's file and every file beside the study that it imports."""

    reference: str
    folder: Path
    files: tuple[tuple[str, bytes], ...]

    @classmethod
    def find(cls, reference: str, folder: Path) -> "Factory":
        module = reference.partition(":")[0]
        if files := _local_files(module, folder):
            if str(folder) not in sys.path:
                _STUDY_FOLDERS.add(folder)
            return cls(reference, folder, tuple(sorted(files.items())))
        absent = InputError(f"model.factory: there is no {module.replace('.', '/')}.py in {folder}. Put it there.")
        top_level = None if module == "__main__" else importlib.util.find_spec(module.partition(".")[0])
        if top_level is None or top_level.origin is None or not top_level.has_location:
            raise absent
        origin = Path(top_level.origin)
        home = origin.parent.parent if top_level.submodule_search_locations else origin.parent
        files = _local_files(module, home, within=top_level.name)
        if not files or home in _STUDY_FOLDERS:
            raise absent
        return cls(reference, home, tuple(sorted(files.items())))

    def fingerprint(self) -> str:
        return digest(self.reference, self.files)

    def __call__(self, seed: int) -> Any:
        return load(self)(seed)


def require_seed_argument(make: Callable[..., Any]) -> None:
    """A class such as RandomForestClassifier would take the seed for its count of trees."""
    try:
        first = next(iter(inspect.signature(make).bind(0).arguments))
    except ValueError:  # compiled code with no signature to check
        return
    except TypeError:
        first = None
    is_class = isinstance(make, type)
    if not first or (hasattr(make, "named_modules") and not is_class) or (is_class and first != "seed"):
        raise InputError("model.factory should take one argument, the seed, and return a new model: def make(seed).")


@functools.lru_cache(maxsize=1)  # only the latest has its helper files in sys.modules
def load(factory: Factory) -> Callable[[int], Any]:
    module, _, function = factory.reference.partition(":")
    if not (is_installed(factory.folder) and _folder_holding(factory) == factory.folder):
        _forget_earlier_imports(factory)
    try:
        made = getattr(importlib.import_module(module), function, None)
    except (Exception, SystemExit) as error:
        raise InputError(f"model.factory: importing {module} failed with {brief(error)}") from error
    if not callable(made):
        raise InputError(f"model.factory: {module} has no function '{function}'. Define {function}(seed).")
    require_seed_argument(made)
    return made


def _forget_earlier_imports(factory: Factory) -> None:
    """Neither an earlier import nor a .pyc written in the same second may hide an edit."""
    folder = _folder_holding(factory)
    names = {name.removesuffix(".py").partition("/")[0] for name, _ in factory.files}
    for name in [name for name in sys.modules if name.partition(".")[0] in names]:
        del sys.modules[name]
    for name, _ in factory.files:
        Path(importlib.util.cache_from_source(str(folder / name))).unlink(missing_ok=True)
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    importlib.invalidate_caches()


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="thornbench-")


def _folder_holding(factory: Factory) -> Path:
    """The study's own folder where this machine has it, or else a copy of the files."""
    paths = [(factory.folder / name, source) for name, source in factory.files]
    if all(path.is_file() and path.read_bytes() == source for path, source in paths):
        return factory.folder
    folder = Path(_scratch().name) / factory.fingerprint()
    for name, source in factory.files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source)
    return folder


def _local_files(module: str, folder: Path, within: str = "") -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        parts = waiting.pop().split(".")
        if within and parts[0] != within:
            continue
        for stem in ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1)):
            for name in (f"{stem}.py", f"{stem}/__init__.py"):
                if name not in files and (folder / name).is_file():
                    files[name] = (folder / name).read_bytes()
                    waiting += _imports(name, files[name])
    return files


def _imports(name: str, source: bytes) -> Iterator[str]:
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise InputError(f"model.factory: {name}, line {error.lineno}: {error.msg}.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = name.split("/")[: -node.level] if node.level else []
            yield from (".".join(filter(None, [*package, node.module, alias.name])) for alias in node.names)
