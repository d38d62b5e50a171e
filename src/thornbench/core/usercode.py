"""The fingerprint of anything of the user's: a function, an estimator, data, or code named by its file.

It follows what the thing reaches as far as it can. It cannot see a file that the code opens or a module that it
looks up by name, so a stored draw is also checked by fitting it again: see `running.reuse`.
"""

import copyreg
import dis
import functools
import hashlib
import importlib
import importlib.util
import inspect
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from thornbench.core.errors import InputError
from thornbench.core.fingerprint import digest, watched_digest
from thornbench.core.references import Reference, is_installed, is_users


class Fingerprint(str):
    """A digest. It is `complete` unless something could not be read, and `modules` are the user's that it reached."""

    complete: bool = True
    modules: frozenset[str] = frozenset()
    in_memory: bool = False


def fingerprint(*things: object, complete: bool = True) -> Fingerprint:
    """Pickles will not do: they name an imported function without its code, and hold line numbers."""
    walk = _Walk()
    try:
        found = Fingerprint(digest(*(part for thing in things for part in walk.parts(thing))))
    except RecursionError:
        found, walk.complete = Fingerprint(digest([type(thing).__name__ for thing in things])), False
    found.complete, found.modules, found.in_memory = complete and walk.complete, frozenset(walk.modules), walk.in_memory
    return found


def fingerprints_in(identity: object) -> Iterator[Fingerprint]:
    if isinstance(identity, Fingerprint):
        yield identity
    elif isinstance(identity, dict):
        for value in identity.values():
            yield from fingerprints_in(value)


def watched_files(folder: Path, names: Iterable[Path], key: str) -> dict[str, str]:
    """A digest of each named file, or of all that a named folder holds but hidden files and build output."""
    found = {}
    for name in names:
        path = folder / name
        if not path.exists():
            raise InputError(f"{key.rpartition('.')[0]}.depends_on: there is no {name} in {folder}. Correct it.")
        inside = sorted(each.relative_to(path) for each in path.rglob("*") if each.is_file())
        kept = [
            each for each in inside if not any(part.startswith((".", "__pycache__", "_build")) for part in each.parts)
        ]
        contents = [(each.as_posix(), watched_digest(path / each)) for each in kept]
        found[name.name if name.is_absolute() else name.as_posix()] = digest(
            contents if path.is_dir() else watched_digest(path)
        )
    return found


class _Walk:
    def __init__(self) -> None:
        self.seen: dict[int, tuple[int, object]] = {}
        self.modules: set[str] = set()
        self.complete, self.in_memory = True, False

    def parts(self, thing: object) -> tuple[object, ...]:
        if isinstance(thing, Reference):
            return thing.name, thing.files
        self.in_memory = True
        return (self.describe(thing),)

    def describe(self, value: Any) -> object:
        if value is None or type(value) in (str, bytes, int, float, bool) or isinstance(value, Path):
            return repr(value)
        if type(value) is tuple:
            return [self.describe(item) for item in value]
        if type(value) in (set, frozenset):
            return sorted(str(self.describe(item)) for item in value)
        if id(value) in self.seen:
            return self.seen[id(value)][0]
        self.seen[id(value)] = len(self.seen), value  # holding it keeps its id from being reused
        return self.describe(self._contents(value))

    def _contents(self, value: Any) -> object:
        match value:
            case _ if type(value) is list:
                return tuple(value)
            case _ if type(value) in (dict, MappingProxyType):
                return tuple(value.items())
            case CodeType():
                return value.co_code, value.co_consts, value.co_names
            case MethodType():
                return value.__func__, value.__self__
            case property():
                return value.fget, value.fset
            case functools.cached_property():
                return value.func
            case ModuleType():
                return _members(value) if self._reaches(value.__name__) else value.__name__
            case FunctionType():
                return self._function(value)
            case type() if self._reaches(value.__module__):
                return value.__bases__, _members(value)
            case type():
                return value.__module__, value.__qualname__
            case _ if callable(value) and hasattr(value, "__wrapped__") and not is_users(type(value).__module__):
                return value.__wrapped__
            case staticmethod() | classmethod():
                return value.__func__
            case io.IOBase():  # what is written to a log changes no score, and what is read cannot be seen
                self.complete &= not value.closed and not value.readable()
                return type(value)
        return _bulk(value) or self._state(value)

    def _function(self, function: FunctionType) -> object:
        code, namespace = function.__code__, function.__globals__
        closure = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # a variable that was never assigned
                closure.append(cell.cell_contents)
        # Not `__module__`, which a decorator copies from the function that it wraps.
        if not self._reaches(namespace.get("__name__")):
            own = [each for each in closure if not isinstance(each, dict | list | set)]  # less a library's caches
            return function.__module__, function.__qualname__, tuple(own)
        steps = list(_instructions(code))
        names = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
        reached = {name: namespace.get(name) for name in names}
        imported = tuple(_imported(steps, namespace.get("__package__")))
        return code, function.__defaults__, function.__kwdefaults__, tuple(closure), reached, vars(function), imported

    def _state(self, value: object) -> object:
        """What pickle would keep of it, or else whatever attributes it shows."""
        try:
            reducer = copyreg.dispatch_table.get(type(value))
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:  # a lock, a connection or a generator
            self.complete = False
            return type(value), getattr(value, "__dict__", None)
        if isinstance(reduced, str):
            return reduced
        return type(value), *(tuple(part) if isinstance(part, Iterator) else part for part in reduced)

    def _reaches(self, module: str | None) -> bool:
        if found := is_users(module):
            self.modules |= {str(module)} & set(sys.modules) - {"__main__"}
        return found


def _bulk(value: Any) -> object:
    """Arrays, tensors and frames by their contents. A tensor's pickle holds its address, and a frame's its layout."""
    package = type(value).__module__.partition(".")[0]
    if type(value) is np.ndarray or isinstance(value, np.memmap):
        if value.dtype.hasobject:
            return value.shape, tuple(value.flat)
        return value.shape, str(value.dtype), hashlib.sha256(value.reshape(-1).copy().view(np.uint8)).hexdigest()
    if package == "torch" and hasattr(value, "detach"):
        with suppress(ValueError, RuntimeError, TypeError):
            return (value.detach().cpu().double().numpy(),)
        return (type(value),)  # a lazy layer has no values yet
    if package == "pandas" and hasattr(value, "dtypes") and hasattr(value, "iloc"):
        with suppress(TypeError):  # cells that hold lists
            rows = sys.modules["pandas"].util.hash_pandas_object(value).to_numpy()
            return rows, tuple(map(str, getattr(value, "columns", ()))), tuple(map(str, np.ravel(value.dtypes)))
    return None


def _members(namespace: object) -> dict[str, object]:
    members = (pair for pair in vars(namespace).items() if pair[0] != "_abc_impl")
    return {name: value for name, value in members if not name.startswith("__") or inspect.isfunction(value)}


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _instructions(inner)


def _imported(steps: list[dis.Instruction], package: str | None) -> Iterator[ModuleType]:
    """The user's modules that a function imports in its body. They are imported now, as it would import them."""
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(Exception):  # the function reports its own failure when it runs
                name = importlib.util.resolve_name("." * level.argval + step.argval, package)
                spec = importlib.util.find_spec(name.partition(".")[0])
                places = [spec.origin] if spec and spec.has_location else spec and spec.submodule_search_locations
                if places and not all(is_installed(Path(str(place))) for place in places):
                    yield __import__(name, fromlist=names.argval or ["__name__"])
