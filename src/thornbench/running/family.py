"""The processes that one of ours has started, and how they end. Nothing else is ever signalled."""

import os
import signal
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

import psutil


def family(leader: int) -> list[psutil.Process]:
    """A process, those in its session or group, and all their descendants. The process itself may have ended."""
    members, children = [], defaultdict(list)
    for pid in psutil.pids():
        if pid == 0:  # macOS lists it as the root of every process, and to `getsid` it means the caller
            continue
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                continue
            if pid == leader or (sys.platform != "win32" and leader in (os.getsid(pid), os.getpgid(pid))):
                members.append(process)
            else:
                children[process.ppid()].append(process)
    for member in members:  # which grows
        members += [child for child in children.pop(member.pid, []) if _was_started_by(member, child)]
    return members


def _was_started_by(parent: psutil.Process, child: psutil.Process) -> bool:
    """On Windows a process keeps its dead parent's number, which a later process may be given."""
    try:
        return sys.platform != "win32" or parent.create_time() <= child.create_time()
    except psutil.Error:
        return False


def kill_all(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def ending(code: int) -> str:
    """How a process ended, from its return code."""
    if code >= 0:
        return f"it exited with code {code}."
    name = signal.Signals(-code).name
    if name == "SIGKILL":
        return "it was killed (SIGKILL), perhaps for want of memory. Try fewer jobs."
    return f"it crashed ({name}: {str(signal.strsignal(-code)).lower()})."
