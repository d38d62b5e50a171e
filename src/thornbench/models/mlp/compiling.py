"""Numba compilation whose disk cache only ever saves time: unwritable or damaged, it stops nothing."""

import hashlib
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import caching, serialize

# For the parts of a kernel, which allocate nothing and so need not count references to their arrays.
inlined: Any = njit(  # type: ignore[call-overload]
    error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True
)


class _CheckedEntries(caching.CompileResultCacheImpl):
    """zlib's checksum keeps damaged machine code from being run."""

    def reduce(self, result: Any) -> bytes:
        return zlib.compress(serialize.dumps(super().reduce(result)))

    def rebuild(self, context: Any, payload: bytes) -> Any:
        return super().rebuild(context, pickle.loads(zlib.decompress(payload)))


class _ForgivingCache(caching.FunctionCache):
    _impl_class = _CheckedEntries

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()  # so that the next save mends it
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            super().save_overload(signature, result)


def compiled(*modules: str) -> Callable[[Any], Any]:
    """Compile a function that releases the interpreter's lock, and that draws on these neighbouring modules."""
    folder = Path(__file__).parent
    code = b"".join((folder / f"{module}.py").read_bytes() for module in ("compiling", *modules))

    def decorate(function: Any) -> Any:
        # Numba watches only the function's own file. Entries are named after the function, so
        # putting a digest of the other files in the name makes an edit to them recompile too.
        function.__qualname__ += "_" + hashlib.sha256(code).hexdigest()[:16]
        dispatcher: Any = njit(nogil=True, error_model="numpy")(function)
        with suppress(RuntimeError, OSError):  # no folder can be written to
            dispatcher._cache = _ForgivingCache(function)
        return dispatcher

    return decorate
