"""The fingerprint of anything of the user's: a function, an estimator, data, or code named by its file.

It follows the code and values that the thing reaches in memory. What that code reads as it runs is recorded by
`usercode.reads`.
"""

import copyreg
import dataclasses
import dis
import functools
import hashlib
import importlib
import importlib.util
import inspect
import io
import itertools
import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any, cast

import numpy as np

from thornbench.core.fingerprint import PACKAGE, digest
from thornbench.usercode import names
from thornbench.usercode.references import Reference, is_installed, is_users, places_of

MOST_TEXTS = 20_000  # past which they are data, rather than names
_LINE_OF_CLASS = "__firstlineno__"  # from Python 3.13, the body of a class begins by storing it


class Fingerprint(str):
    """A digest of some `things`, and what was met in making it."""

    things: tuple[object, ...] = ()
    complete: bool = True  # unless something could not be read
    modules: frozenset[str] = frozenset()  # of the user's
    has_users_code: bool = False  # rather than only values, and what is installed
    texts: frozenset[str] = frozenset()  # any of which may name a file or a variable
    folders: frozenset[Path] = frozenset()  # that hold the user's code, which may name files from there


def fingerprint(*things: object) -> Fingerprint:
    """Digest the things and all that they reach.

    Pickles will not do: they name an imported function without its code, and hold line numbers.
    """
    return Walk().fingerprint(things)


def generators_in(thing: object) -> list[object]:
    """The random generators that it reaches."""
    walk = Walk()
    with suppress(RecursionError):
        walk.describe(thing)
    kinds: tuple[type, ...] = (random.Random, np.random.Generator, np.random.RandomState)
    if "torch" in sys.modules:
        kinds += (sys.modules["torch"].Generator,)
    return [value for _, value in walk.seen.values() if isinstance(value, kinds)]


def fingerprints_in(identity: object) -> Iterator[Fingerprint]:
    return (value for value in leaves(identity).values() if isinstance(value, Fingerprint))


def leaves(identity: object, key: str = "") -> dict[str, Any]:
    """The values of nested dicts, by dotted key."""
    if not isinstance(identity, dict):
        return {key.removeprefix("."): identity}
    return {dotted: leaf for name, part in identity.items() for dotted, leaf in leaves(part, f"{key}.{name}").items()}


class Walk:
    """Describes values as plain data, following the user's code and stopping at what is installed."""

    def __init__(self) -> None:
        self.seen: dict[int, tuple[int, object]] = {}
        self.modules: set[str] = set()
        self.texts: set[str] = set()
        self.own_files: set[str] = set()  # the source of the functions that were met
        self.complete = True
        self.has_users_code = False

    def fingerprint(self, things: tuple[object, ...]) -> Fingerprint:
        try:
            result = Fingerprint(digest(*(part for thing in things for part in self._parts(thing))))
        except RecursionError:
            result = Fingerprint(digest([type(thing).__name__ for thing in things]))
            self.complete = False
        result.things = things
        result.complete = self.complete
        result.modules = frozenset(self.modules)
        result.has_users_code = self.has_users_code
        result.texts = frozenset(self.texts - self.own_files)
        result.folders = frozenset(
            Path(file).parent for file in self.own_files if file and not is_installed(Path(file))
        )
        return result

    def _parts(self, thing: object) -> tuple[object, ...]:
        if not isinstance(thing, Reference):
            return (self.describe(thing),)
        self.has_users_code = True
        for name, source in thing.files:
            self.own_files.add(str(thing.folder / name))
            self.texts |= names.texts_in_python(source)
        return thing.name, thing.files

    def describe(self, value: Any) -> object:
        if type(value) is str or isinstance(value, Path):
            if len(self.texts) < MOST_TEXTS and len(str(value)) <= names.LONGEST_TEXT:
                self.texts.add(str(value))
            return repr(value)
        if value is None or type(value) in (bytes, int, float, bool):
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
            case _ if is_library_object(value):
                return self._by_public_names(value)
            case _ if type(value) is list:
                return tuple(value)
            case _ if type(value) in (dict, MappingProxyType):
                return tuple(value.items())
            case CodeType():
                return self._code(value)
            case MethodType():
                return value.__func__, value.__self__
            case property():
                return value.fget, value.fset
            case functools.cached_property():
                return value.func
            case ModuleType():
                return self._members(value) if self._reaches(value.__name__) else value.__name__
            case FunctionType():
                return self._function(value)
            case type() if self._reaches(value.__module__):
                return value.__bases__, self._members(value)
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

    def _by_public_names(self, value: Any) -> object:
        """What the user could have typed to get it, so that moving or reshaping our own code strands no store."""
        library = sys.modules[PACKAGE.name]
        if isinstance(value, type | FunctionType):
            return PACKAGE.name, value.__name__
        if dataclasses.is_dataclass(value):
            fields = [field for field in dataclasses.fields(value) if field.init]
            stated = [field.name for field in fields if not _is_default(getattr(value, field.name), field)]
            name = cast(Any, value).name if "name" in stated else ""
            if name in library.__all__ and getattr(library, name) is value:
                return PACKAGE.name, name
        elif hasattr(value, "model_fields_set"):
            stated = list(value.model_fields_set)
        else:
            return self._state(value)
        return type(value), {name: getattr(value, name) for name in sorted(stated)}

    def _code(self, code: CodeType) -> object:
        """What decides its results: its steps, its arguments and where it catches errors, and no line number."""
        self.texts.update(folder for name, folder in names.FOLDER_ATTRIBUTES.items() if name in code.co_names)
        if _LINE_OF_CLASS in code.co_names:
            steps = itertools.pairwise(dis.get_instructions(code))
            return tuple((step.opname, step.argval) for step, then in steps if then.argval != _LINE_OF_CLASS)
        arguments = tuple(tuple(part) if isinstance(part, list) else part for part in inspect.getargs(code))
        return code.co_code, code.co_consts, code.co_names, arguments, code.co_argcount, code.co_exceptiontable

    def _members(self, namespace: object) -> dict[str, object]:
        members = (pair for pair in vars(namespace).items() if not pair[0].startswith(("_abc_impl", "__annotate")))
        return {name: value for name, value in members if not name.startswith("__") or inspect.isfunction(value)}

    def _origin(self, function: FunctionType) -> str:
        """The module of an installed function. Ours go by the package alone, so that they can move within it."""
        return PACKAGE.name if str(function.__module__).startswith(f"{PACKAGE.name}.") else function.__module__

    def _function(self, function: FunctionType) -> object:
        code, namespace = function.__code__, function.__globals__
        closure = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # a variable that was never assigned
                closure.append(cell.cell_contents)
        # Not `__module__`, which a decorator copies from the function that it wraps.
        if not self._reaches(namespace.get("__name__")):
            own = [each for each in closure if not isinstance(each, dict | list | set)]  # less a library's caches
            return self._origin(function), function.__qualname__, tuple(own)
        self.own_files.add(namespace.get("__file__", ""))
        steps = list(_instructions(code))
        used = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
        reached = {name: namespace.get(name) for name in used}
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
        if not is_users(module):
            return False
        self.has_users_code = True
        if module in sys.modules and module != "__main__":
            self.modules.add(str(module))
        return True


def is_library_object(value: object) -> bool:
    """Whether it is thornbench's own. A closure is not, since it may hold the user's values."""
    if isinstance(value, FunctionType):
        module = None if value.__closure__ else value.__globals__.get("__name__")
    else:
        module = (value if isinstance(value, type) else type(value)).__module__
    return str(module).partition(".")[0] == PACKAGE.name


def _is_default(value: object, field: dataclasses.Field[Any]) -> bool:
    default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
    return type(value) is type(default) and value == default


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


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _instructions(inner)


def _imported(steps: list[dis.Instruction], package: str | None) -> Iterator[ModuleType]:
    """The user's modules that a function imports in its body. They are imported now, as it would import them."""
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(Exception):  # the function reports its own failure when it runs
                name = importlib.util.resolve_name("." * level.argval + step.argval, package)
                if not all(is_installed(place) for place in places_of(name.partition(".")[0])):
                    yield __import__(name, fromlist=members.argval or ["__name__"])
