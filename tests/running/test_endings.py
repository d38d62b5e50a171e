"""Nothing hangs or lingers. What must not be waited for would last an hour, so no test rests on a close race."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest
from experiments import scores_of, study_of, written
from helpers import thornbench

import thornbench as tb

PATIENCE = 120
STARTS_A_CHILD = """
import subprocess, tempfile
child = subprocess.Popen(['sleep', '3600'], start_new_session=SLIPS_AWAY)
open('starting', 'w').write(str(child.pid))
os.rename('starting', 'pid')
"""


def starts_a_child(slips_away=False):
    return STARTS_A_CHILD.replace("SLIPS_AWAY", str(slips_away))


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def has_ended(pid_file="pid"):
    try:
        return psutil.Process(int(Path(pid_file).read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_run_whose_children_hold_its_pipe_is_reported():
    body = """
child = os.fork()
if not child:
    time.sleep(3600)
open('pid', 'w').write(str(child))
os.kill(os.getpid(), 9)"""
    with pytest.raises(tb.RunError, match=r"Draw 1 failed at seed 1: .*killed \(SIGKILL\)"):
        study_of(written("function", body) | {"timeout": PATIENCE}).run()
    assert eventually(has_ended)


@pytest.mark.parametrize("kind", ["function", "command", "notebook"])
def test_a_child_left_in_the_background_is_ended_and_not_waited_for(kind):
    assert scores_of(study_of(written(kind, f"{starts_a_child()}score = 7") | {"timeout": PATIENCE}, draws=1)) == [7]
    assert eventually(has_ended)


def test_a_daemon_that_holds_a_commands_output_open_is_not_waited_for():
    experiment = written("command", f"{starts_a_child(slips_away=True)}score = 7") | {"timeout": PATIENCE}
    try:
        assert scores_of(study_of(experiment, draws=1)) == [7]
    finally:
        if not has_ended():
            os.kill(int(Path("pid").read_text()), signal.SIGKILL)


@pytest.mark.parametrize("stop", ["timeout", signal.SIGINT, signal.SIGKILL])
def test_a_stopped_notebook_leaves_no_process_and_no_temporary_file(stop):
    temporary = Path("tmp").absolute()
    temporary.mkdir()
    body = f"{starts_a_child(slips_away=True)}tempfile.mkdtemp()\nchild.wait()"
    study_of(written("notebook", body) | ({"timeout": 10} if stop == "timeout" else {}))
    with subprocess.Popen(
        [sys.executable, "-m", "thornbench", "run"],
        env=os.environ | {"TMPDIR": str(temporary)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # which a background job ignores
    ) as command:
        assert eventually(Path("pid").exists)
        if stop != "timeout":
            command.send_signal(stop)
        _, errors = command.communicate(timeout=PATIENCE)
    assert (b"ran past its timeout" in errors) == (stop == "timeout")
    assert eventually(has_ended)
    assert eventually(lambda: not any(temporary.iterdir()))


def test_a_flood_of_progress_is_not_held_in_memory():
    body = """
import psutil
worker = psutil.Process().parent()
before = worker.memory_info().rss
for _ in range(200):
    sys.stdout.write('\\rx' * 500_000)
score = worker.memory_info().rss - before
sys.stdout.write('\\r')"""
    (growth,) = scores_of(study_of(written("command", body), draws=1))
    assert growth < 100e6


def test_a_notebook_has_room_for_sockets_under_a_temporary_folder_as_long_as_a_macs():
    body = """
import multiprocessing, tempfile
with multiprocessing.Manager() as manager:
    manager.dict()
score = len(tempfile.gettempdir() + '/torch-shm-dir-XXXXXX/manager.sock')"""
    study_of(written("notebook", body), draws=1, metric="rmse")
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        temporary = Path(f"{short}/".ljust(48, "T"))
        temporary.mkdir()
        done = thornbench("run", "--json", env=os.environ | {"TMPDIR": str(temporary)})
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["summary"][0]["value"] < 104  # the bytes of a socket's path on macOS
