import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import small_study

import thornbench as tb
from thornbench.judged.values import every_run
from thornbench.running.training import Training
from thornbench.running.workers import Workers

STUDY = "{seeds: 4, model: {engine: compiled}}"


def stored():
    return sorted(int(path.name[5:11]) for path in Path(".thornbench").glob("*/draw-*.json.gz"))


@contextmanager
def running(*options):
    Path("study.yml").write_text(STUDY)
    with subprocess.Popen(
        [sys.executable, "-m", "thornbench", "run", *map(str, options)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test run that was started in the background ignores Ctrl-C, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def results_of(study, draws, **options):
    return [(run.scores, run.diagnostics) for run in every_run(study.run(draws, **options))]


def test_more_draws_train_only_the_new_ones(trained):
    for draws in (3, 5, 2):
        assert small_study().run(draws).draws == draws
    assert trained == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(("engine", "jobs"), [("compiled", 2), ("compiled", 7), ("compiled", -1), ("torch", 2)])
def test_scores_are_identical_for_any_count_of_jobs(engine, jobs):
    alone, together = (small_study(store=store).changed({"model.engine": engine}) for store in ("one", "many"))
    assert results_of(together, 12, jobs=jobs) == results_of(alone, 12)


@pytest.mark.parametrize("jobs", [0, -2, 1025, 1.5, "2", True])
def test_a_bad_count_of_jobs_is_refused(jobs):
    with pytest.raises(tb.InputError, match="jobs should be"):
        Workers(jobs)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_failure_names_its_draw_and_keeps_finished_ones(jobs, monkeypatch):
    score = Training.score

    def failing(job, task, *rest):
        return 1 / 0 if task.streams.draw == 4 else score(job, task, *rest)

    monkeypatch.setattr(Training, "score", failing)
    with pytest.raises(tb.RunError, match="Draw 4 failed: ZeroDivisionError"):
        small_study().run(10, jobs=jobs)
    assert stored()[:3] == [1, 2, 3]
    assert 4 not in stored()


def test_a_worker_process_that_dies_is_a_clear_error():
    with pytest.raises(tb.RunError, match="A worker process died"):
        small_study(data=lambda generator: os._exit(1)).run(jobs=2)


@pytest.mark.parametrize(("stop", "jobs"), [(signal.SIGINT, 1), (signal.SIGINT, 2), (signal.SIGKILL, 2)])
def test_after_an_interruption_only_missing_draws_are_trained(stop, jobs, trained, caplog):
    with running("--draws", 20_000, "--jobs", jobs) as process:
        while len(stored()) < 5 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(stop)
        _, errors = process.communicate(timeout=120)
    assert process.returncode == (130 if stop == signal.SIGINT else -stop)
    assert "Traceback" not in errors
    assert "Warning" not in errors
    kept, study = stored(), tb.Study.load("study.yml")
    draws = kept[-1] + 3
    resumed = results_of(study, draws)
    assert trained == [draw for draw in range(1, draws + 1) if draw not in kept]
    assert "damaged" not in caplog.text
    assert resumed == results_of(study.changed({"store": "uninterrupted"}), draws)


def test_worker_processes_do_not_outlive_a_killed_run():
    with running("--draws", 20_000, "--jobs", 2, "--set", "model={kind: logistic}") as process:
        while len(stored()) < 1 and process.poll() is None:
            time.sleep(0.02)
        process.kill()
        process.communicate(timeout=120)  # returns once every process that shares its output has gone
    assert process.returncode == -signal.SIGKILL


def test_two_runs_on_one_store_agree_and_leave_it_sound(trained):
    with running("--draws", 150, "--json") as first, running("--draws", 150, "--json") as second:
        (one, one_errors), (other, other_errors) = first.communicate(timeout=600), second.communicate(timeout=600)
    assert first.returncode == second.returncode == 0
    assert "damaged" not in one_errors + other_errors
    assert one == other == tb.Study.load("study.yml").run(150).to_json() + "\n"
    assert not trained
    assert len(list(Path(".thornbench").glob("*/*"))) == 150


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_stops_a_draw_that_would_take_hours(jobs):
    small_study().run(1)  # so that the kernel is compiled
    with running("--jobs", jobs, "--seeds", 2000, "--set", "model.epochs=10000") as process:
        process.stderr.read(10)  # the progress bar
        time.sleep(1.5)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130


def test_more_seeds_train_only_the_new_ones(monkeypatch):
    whole, seeds, run = small_study(store="whole").run(2, 8), [], Training.run
    monkeypatch.setattr(Training, "run", lambda job, slots: seeds.append(slots[0].seeds) or run(job, slots))
    for count in (4, 8, 3):
        assert small_study().run(2, count).table.equals(whole.table.query("seed <= @count").reset_index(drop=True))
    assert seeds == [range(1, 5)] * 2 + [range(5, 9)] * 2


@pytest.mark.parametrize("jobs", [1, 2, 7])
def test_until_settled_stops_at_the_first_settled_count_for_any_jobs(jobs):
    study = small_study(claims={"some": {"statistic": "gap", "above": 0, "required_share": 0.6}})
    stop = study.changed({"store": "all"}).run(60).claims["some"].settles_at
    assert 5 < stop < 60
    assert study.run(60, jobs=jobs, until_settled=True).draws == stop


def test_a_plainly_false_claim_costs_five_draws(trained):
    results = small_study(claims={"huge": {"statistic": "gap", "above": 1}}).run(500, until_settled=True)
    assert results.settled and trained == [1, 2, 3, 4, 5]
