"""On invented tables of processes, whose numbers no real process has. No signal is ever sent."""

import os
import sys

import psutil
import pytest

from thornbench.running.family import family

WORKER = -100


@pytest.fixture
def family_in(monkeypatch):
    def found(table, platform):
        """`table` has each process's name, parent, session and time of creation."""

        class Invented:
            def __init__(self, pid):
                self.pid = pid

            def status(self):
                return psutil.STATUS_RUNNING

            def ppid(self):
                return table[self.pid][1]

            def create_time(self):
                return table[self.pid][3]

        def session(pid):
            return table[pid or WORKER][2]  # to the system, 0 means the caller

        with monkeypatch.context() as patch:
            patch.setattr(psutil, "pids", lambda: list(table))
            patch.setattr(psutil, "Process", Invented)
            patch.setattr(os, "getsid", session, raising=False)
            patch.setattr(os, "getpgid", session, raising=False)
            patch.setattr(sys, "platform", platform)
            return {table[process.pid][0] for process in family(WORKER)}

    return found


def test_on_macos_the_root_of_every_process_is_no_member(family_in):
    table = {
        0: ("kernel", 0, 0, 0),
        -1: ("launchd", 0, -1, 1),
        -10: ("editor", -1, -10, 2),
        -11: ("terminal", -1, -11, 3),
        WORKER: ("worker", -11, WORKER, 4),
        -101: ("orphan", -1, WORKER, 5),
        -102: ("child in a session of its own", WORKER, -102, 6),
    }
    assert family_in(table, "darwin") == {"worker", "orphan", "child in a session of its own"}


def test_on_windows_the_children_of_an_earlier_process_with_that_number_are_no_members(family_in):
    table = {
        -10: ("editor", WORKER, None, 1),
        -11: ("the editor's child", -10, None, 9),
        WORKER: ("worker", -1, None, 4),
        -101: ("child", WORKER, None, 5),
        -102: ("grandchild", -101, None, 6),
    }
    assert family_in(table, "win32") == {"worker", "child", "grandchild"}
