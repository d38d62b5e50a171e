"""A function named as "module:function", carried with its source so that workers need no shared disk."""

import ast
import functools
import importlib
import importlib.util
import os
import re
import site
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from thornbench.core.errors import InputError, brief
from thornbench.core.fingerprint import PACKAGE, digest

SCRATCH_VARIABLE = "THORNBENCH_SCRATCH"  # a worker's folder, which is removed however the worker ends
SCRATCH_PREFIX = "tb-"  # short, since a notebook makes sockets in there, and a socket path has 104 bytes on macOS
_HOMES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), str(PACKAGE))
# Studies' folders that only `Reference` puts on the path. One study must not find its function in another's.
_STUDY_FOLDERS: set[Path] = set()


def is_installed(path: Path) -> bool:
    return any(path.is_relative_to(home) for home in _HOMES) or "site-packages" in path.parts


def is_users(module_name: str | None) -> bool:
    """Whether a module is the user's, rather than Python's or an installed package's."""
    if module_name == "__main__" or module_name not in sys.modules:
        return (module_name or "").partition(".")[0] not in sys.stdlib_module_names
    names = getattr(sys.modules[module_name], "__dict__", {})
    places = [names["__file__"]] if names.get("__file__") else names.get("__path__", ())  # a folder with no __init__
    with suppress(TypeError, KeyError):
        return any(map(_is_users_place, places))
    return False


@functools.cache
def _is_users_place(place: str) -> bool:
    """A worker asks this of a thousand modules for each job, and making their paths takes longer than a small fit."""
    return Path(place).is_absolute() and not is_installed(Path(place))


def places_of(package: str) -> list[Path]:
    """The folders of a top-level package, or the file of a module, as an import would find them."""
    spec = None if package == "__main__" else importlib.util.find_spec(package)
    if spec and spec.submodule_search_locations:
        return [Path(place) for place in spec.submodule_search_locations]
    if spec and spec.has_location:
        return [Path(str(spec.origin))]
    return []


def written_reference(text: object, example: str) -> str:
    if match := re.fullmatch(r"(\w+(?:[./]\w+)*?)(?:\.py)? *: *(\w+)", str(text).strip()):
        return f"{match[1].replace('/', '.')}:{match[2]}"
    module, _, function = example.partition(":")
    raise ValueError(f'should be "module:function", such as "{example}" for {function}() in {module}.py')


@dataclass(frozen=True)
class Reference:
    """`module:function`, with the module's file and every file beside it that it imports. `key` names it in errors."""

    name: str
    folder: Path
    files: tuple[tuple[str, bytes], ...]
    key: str

    @classmethod
    def find(cls, name: str, folder: Path, key: str) -> "Reference":
        module = name.partition(":")[0]
        if files := local_files([module], folder, key):
            return cls(name, folder, tuple(sorted(files.items())), key)
        absent = InputError(f"{key}: there is no {module.replace('.', '/')}.py in {folder}. Put it there.")
        package = module.partition(".")[0]
        places = places_of(package)
        if not places:
            raise absent
        home = places[0].parent
        files = local_files([module], home, key, within=package)
        if not files or home in _STUDY_FOLDERS:
            raise absent
        return cls(name, home, tuple(sorted(files.items())), key)

    @cached_property
    def function(self) -> Callable[..., Any]:
        """Imported afresh from these very files: neither an earlier import nor a later edit can get in."""
        module, _, attribute = self.name.partition(":")
        folder = self._folder_holding_the_files()
        if not is_installed(folder):
            forget({name.removesuffix(".py").partition("/")[0] for name, _ in self.files})
            forget_bytecode(folder / name for name, _ in self.files)
            _STUDY_FOLDERS.update({folder} - set(map(Path, sys.path)))
            sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
        try:
            function = getattr(importlib.import_module(module), attribute, None)
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.key}: importing {module} failed with {brief(error)}") from error
        if function is None:
            raise InputError(f"{self.key}: {module} has no function '{attribute}'. Define it there.")
        return function

    def __reduce__(self) -> tuple[Any, ...]:
        return Reference, (self.name, self.folder, self.files, self.key)  # and not the imported function

    def _folder_holding_the_files(self) -> Path:
        """The study's own folder where this machine has it unchanged, or else a copy of the files."""
        paths = [(self.folder / name, source) for name, source in self.files]
        if all(path.is_file() and path.read_bytes() == source for path, source in paths):
            return self.folder
        folder = scratch() / digest(self.files)
        for name, source in self.files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(source)
        return folder


def resolved(function: Any) -> Any:
    return function.function if isinstance(function, Reference) else function


def forget(packages: set[str]) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
        del sys.modules[name]
    importlib.invalidate_caches()


def forget_bytecode(sources: Iterable[Path]) -> None:
    """Python would miss an edit that keeps a file's size, and comes in the same second as its .pyc."""
    for source in sources:
        if source.suffix == ".py":
            with suppress(OSError):
                Path(importlib.util.cache_from_source(str(source))).unlink()


def forget_users_modules(kept: Iterable[str]) -> None:
    """So that the next import reads the user's files as they stand. Compiled modules cannot be imported twice."""
    names = {name for name in set(sys.modules) - {*kept, "__main__"} if is_users(name)}
    files = {name: str(getattr(sys.modules[name], "__file__", None) or ".py") for name in names}
    forget_bytecode(Path(file) for name, file in files.items() if name.partition(".")[0] not in kept)
    compiled = {name.partition(".")[0] for name, file in files.items() if not file.endswith(".py")}
    forget({name.partition(".")[0] for name in names} - compiled - set(kept))


def scratch() -> Path:
    """A folder for temporary files, which lasts as long as this process."""
    return Path(os.environ.get(SCRATCH_VARIABLE) or _own_scratch().name)


@functools.cache
def _own_scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX)


def local_files(modules: Iterable[str], folder: Path, key: str, within: str = "") -> dict[str, bytes]:
    """The files in a folder that these modules are, or import."""
    files: dict[str, bytes] = {}
    waiting = list(modules)
    while waiting:
        parts = waiting.pop().split(".")
        if within and parts[0] != within:
            continue
        for stem in ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1)):
            for name in (f"{stem}.py", f"{stem}/__init__.py"):
                if name not in files and (folder / name).is_file():
                    files[name] = (folder / name).read_bytes()
                    try:
                        waiting += imports(files[name], name)
                    except SyntaxError as error:
                        raise InputError(f"{key}: {name}, line {error.lineno}: {error.msg}.") from None
    return files


def imports(source: bytes | str, name: str = "") -> Iterator[str]:
    """The modules that Python source imports. `name` is its file, from which relative imports start."""
    for node in ast.walk(ast.parse(source)):
        yield from imported_names(node, name)


def imported_names(node: ast.AST, name: str = "") -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        package = name.split("/")[: -node.level] if node.level else []
        yield from (".".join(filter(None, [*package, node.module, alias.name])) for alias in node.names)
