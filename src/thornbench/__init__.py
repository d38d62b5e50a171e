"""Does this machine-learning finding survive a fresh sample of data?"""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

# Names load on first use, so that `thornbench --help` does not wait for pandas. The stub lists them for type checkers.
_STUB = Path(__file__).with_suffix(".pyi").read_text(encoding="utf-8")
_HOMES = {name: home for home, name in re.findall(r"^from (\S+) import (\w+)", _STUB, re.MULTILINE)}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'thornbench' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
