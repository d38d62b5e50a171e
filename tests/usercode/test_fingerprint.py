import functools
import subprocess
import sys

import pytest
import torch

import thornbench as tb
from thornbench.usercode.fingerprints import fingerprint

PIPELINE = """
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
steps = make_pipeline(FunctionTransformer(lambda x: x * VALUE))
def f(seed): return steps
"""


def digest_of(source):
    """As for a function typed into a notebook."""
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return fingerprint(namespace["f"])


@pytest.mark.parametrize(
    "source",
    [
        "def f(x): return x + VALUE",
        "def f(x, by=VALUE): return x + by",
        "BY = {'a': [VALUE]}\ndef f(x): return [BY[key] for key in x]",
        "def g(): return VALUE\ndef f(x): return g() + f(x)",
        "f = (lambda by: lambda x: x + by)(VALUE)",
        "import functools\n@functools.cache\ndef f(x): return VALUE",
        "class Model:\n  def fit(self): return VALUE\ndef f(x): return Model()",
        "import numpy as np\nweights = np.arange(5000)\nweights[2500] = VALUE\ndef f(x): return weights",
        "def make():\n  def f(): return never + VALUE\n  return f\n  never = 0\nf = make()",
        "class Model:\n  unit: str = 'kg'\n  def fit(self, x: int): return VALUE\ndef f(x): return Model()",
        "def f():\n  class Model:\n    size: int = VALUE\n  return Model",
        PIPELINE,
    ],
)
def test_the_digest_follows_what_a_function_reaches(source):
    first = source.replace("VALUE", "1")
    assert digest_of(first) != digest_of(source.replace("VALUE", "2"))
    assert digest_of(first) == digest_of(f"# A comment.\n\nunrelated = 3\n{first}")


@pytest.mark.parametrize(
    "pair",
    [
        ("def f(draw, seed): return draw - seed", "def f(seed, draw): return seed - draw"),
        ("def f(a, b): return a", "def f(a, *b): return a"),
        (
            "def f(a):\n try:\n  x = int(a)\n  y = 1 / x\n except Exception:\n  y = 0\n return y",
            "def f(a):\n try:\n  x = int(a)\n except Exception:\n  y = 0\n else:\n  y = 1 / x\n return y",
        ),
    ],
)
def test_the_names_of_arguments_and_the_reach_of_try_count(pair):
    assert digest_of(pair[0]) != digest_of(pair[1])


def test_the_weights_of_a_module_count_and_its_address_does_not():
    def digest_with(weight):
        module = torch.nn.PReLU(init=weight)
        return fingerprint(functools.partial(print, module)), module

    first, same, other = map(digest_with, (0.1, 0.1, 0.2))
    assert first[0] == same[0] != other[0]


def test_the_digest_is_the_same_in_another_process():
    source = "LEVELS = {'a', 'b', 'c'}\ndef f(x): return x in LEVELS or x in {'d', 'e', 'f'}"
    script = f"{source}\nfrom thornbench.usercode.fingerprints import fingerprint\nprint(fingerprint(f))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == digest_of(source)


def test_our_own_objects_count_by_what_the_user_typed(monkeypatch):
    source = "from thornbench import Dataset, Logistic, Metric, accuracy, record\nmine = Metric(lambda y, p: VALUE)\n"
    source += "def f(): return Dataset, accuracy, record, mine, MODEL\nMODEL = Logistic(features=['VALUE'])"
    before = digest_of(source.replace("VALUE", "1"))
    assert before != digest_of(source.replace("VALUE", "2", 1).replace("VALUE", "1"))
    assert before != digest_of(source.replace("VALUE", "1", 1).replace("VALUE", "2"))
    for moved in (tb.Dataset, tb.Logistic, tb.Metric, tb.record):
        monkeypatch.setattr(moved, "__module__", "thornbench.elsewhere")
    monkeypatch.setitem(vars(tb.accuracy), "label", "reworded")
    assert before == digest_of(source.replace("VALUE", "1"))
