"""Find the book's root seed: the smallest whose first draw has a dramatic correlation.

A finding gets noticed because it is dramatic, so the book starts from such a draw, and says so.
The rule looks at draw 1 alone. Run it again whenever a random stream changes.
"""

import sys
import tempfile
from itertools import count
from pathlib import Path

import thornbench as tb

sys.path.append(str(Path(__file__).parent.parent / "book"))
from thornbury.facts import DRAMATIC


def first_dramatic_root_seed(engine: str = "torch") -> int:
    with tempfile.TemporaryDirectory() as store:
        studies = (tb.Study(root_seed=seed, model=tb.MLP(engine=engine), store=store) for seed in count())
        return next(study for study in studies if study.run_draw(1).claims["inversion"].values[0] <= DRAMATIC).root_seed


if __name__ == "__main__":
    print(f"root_seed: {first_dramatic_root_seed()}")
