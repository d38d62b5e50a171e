"""The time of 1,000 resamples of two models' AUROC beside SciPy's bootstrap, and the memory of a million rows."""

import resource
import sys
import time

import numpy as np
from evidence import markdown
from machine import use_one_core
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import thornbench as tb


def predictions(rows):
    generator = np.random.default_rng(0)
    outcomes, shared = (generator.random(rows) < 0.2).astype(int), generator.normal(size=rows)
    skills = {"old": 1.2, "new": 1.3}
    chances = {
        name: expit(each * outcomes + shared + 0.5 * generator.normal(size=rows)) for name, each in skills.items()
    }
    return chances, outcomes


def ours(chances, outcomes):
    str(tb.compare_predictions(chances, outcomes, scoring="auroc"))


def screen(chances, outcomes):
    str(tb.screen({"held_out": (outcomes, chances)}, metric="auroc"))


def scipys(chances, outcomes):
    def lead(truth, old, new):
        return roc_auc_score(truth, new) - roc_auc_score(truth, old)

    columns = (outcomes, *chances.values())
    stats.bootstrap(columns, lead, n_resamples=1000, paired=True, vectorized=False, method="percentile", batch=20)


def seconds(function, rows):
    given, start = predictions(rows), time.process_time()
    function(*given)
    return time.process_time() - start


if __name__ == "__main__":
    use_one_core()
    seconds(ours, 100)  # imports
    million = seconds(ours, 1_000_000)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    times = {
        "`scipy.stats.bootstrap` with `roc_auc_score`": seconds(scipys, 20_000),
        "`tb.compare_predictions`": min(seconds(ours, 20_000) for _ in range(3)),
        "`tb.screen`": min(seconds(screen, 20_000) for _ in range(3)),
    }
    rows = [[name, f"{each:.2f}", f"{max(times.values()) / each:.0f}"] for name, each in times.items()]
    print(markdown(["20,000 rows", "CPU, s", "Times as fast"], rows))
    print(f"\nA million rows take {million:.0f} s, and the process peaks at {peak:.0f} MB.")
