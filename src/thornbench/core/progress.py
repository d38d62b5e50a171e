"""How long work says where it is, and learns that it should stop."""

import threading
from collections.abc import Callable


class _ThisThread(threading.local):
    stopping: threading.Event | None = None
    listener: Callable[[int, int], None] | None = None


_this_thread = _ThisThread()


def stop_when(stopping: threading.Event) -> None:
    _this_thread.stopping = stopping


def tick() -> None:
    """Call now and then in long work. Ctrl-C reaches the main thread alone, and this passes it on."""
    if _this_thread.stopping and _this_thread.stopping.is_set():
        raise KeyboardInterrupt


def report_to(listener: Callable[[int, int], None]) -> None:
    _this_thread.listener = listener


def finished() -> None:
    """Call when the user's code is not running, so that what follows does not count against its timeout."""
    starting(0, 0)


def starting(draw: int, seed: int) -> None:
    """Call before the user's code runs, so that a crash or a hang can be put down to it."""
    if _this_thread.listener:
        _this_thread.listener(draw, seed)
