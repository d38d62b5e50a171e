"""Short digests of whatever can change a score: parameters, this library's code and the user's."""

import ast
import dataclasses
import dis
import functools
import hashlib
import inspect
import json
import site
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

PACKAGE = Path(__file__).parent.parent


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:20]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.cache
def library_code(*modules: str) -> str:
    """A digest of these modules that ignores comments, docstrings and layout."""
    trees = [ast.parse((PACKAGE / f"{module}.py").read_bytes()) for module in modules]
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:]
    return digest([ast.unparse(tree) for tree in trees])


def user_code(value: object) -> str:
    """A digest of a function or object, and of the user's functions, classes and values it reaches.

    Pickles will not do: they name an imported function without its code, and hold line numbers.
    """
    return digest(_describe(value, {}))


def _describe(value: Any, seen: dict[int, object]) -> object:
    if value is None or isinstance(value, str | bytes | int | float | Path):
        return repr(value)
    if isinstance(value, tuple):
        return [_describe(item, seen) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(str(_describe(item, seen)) for item in value)
    if id(value) in seen:
        return list(seen).index(id(value))
    seen[id(value)] = value  # holding it keeps its id from being reused
    return _describe(_contents(value), seen)


def _contents(value: Any) -> object:
    match value:
        case list():
            return tuple(value)
        case dict():
            return tuple(value.items())
        case CodeType():
            return value.co_code, value.co_consts, value.co_names
        case functools.partial():
            return value.func, value.args, value.keywords
        case MethodType():
            return value.__func__, value.__self__
        case property():
            return value.fget
        case staticmethod() | classmethod():
            return value.__func__
        case ModuleType():
            return value.__name__ if _installed(value.__name__) else _members(value)
        case _ if callable(value) and hasattr(value, "__wrapped__"):
            return value.__wrapped__, _closure(value)
        case FunctionType() | type() if _installed(value.__module__):
            return value.__module__, value.__qualname__, _closure(value)
        case FunctionType():
            reached = {name: value.__globals__.get(name) for name in _global_names(value.__code__)}
            return value.__code__, value.__defaults__, value.__kwdefaults__, _closure(value), reached
        case type():
            return value.__bases__, _members(value)
        case _ if hasattr(value, "__dict__") and _may_hold_code(value):
            return type(value), vars(value)
        case _ if type(value).__module__.startswith("torch") and hasattr(value, "tolist"):
            with suppress(ValueError, RuntimeError):  # a lazy layer has no values yet
                return _opaque(value.tolist())  # a tensor's pickle holds its address
    return _opaque(value)


def _may_hold_code(value: object) -> bool:
    """The user's own objects, and the containers in which libraries keep them: estimators, modules, metrics."""
    is_model = hasattr(type(value), "get_params") or hasattr(type(value), "named_modules")
    return is_model or dataclasses.is_dataclass(value) or not _installed(type(value).__module__)


def _opaque(value: object) -> str:
    import joblib

    try:
        return joblib.hash(value)
    except Exception:  # a lock, an open file or a connection: its state is not part of the code
        return type(value).__qualname__


def _closure(function: object) -> tuple[object, ...]:
    contents = []
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # a variable that was never assigned
            contents.append(cell.cell_contents)
    return tuple(contents)


def _members(namespace: object) -> dict[str, object]:
    members = vars(namespace).items()
    return {name: value for name, value in members if not name.startswith("__") or inspect.isfunction(value)}


def _global_names(code: CodeType) -> list[str]:
    names = [step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    return names + [name for inner in code.co_consts if inspect.iscode(inner) for name in _global_names(inner)]


def _installed(module_name: str | None) -> bool:
    """Whether a module belongs to Python or a package, rather than to the user."""
    if module_name in (None, "__main__") or module_name not in sys.modules:
        return False
    file = getattr(sys.modules[module_name], "__file__", None)
    return file is None or is_installed(Path(file))


def is_installed(path: Path) -> bool:
    homes = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), str(PACKAGE))
    return any(path.is_relative_to(home) for home in homes)
