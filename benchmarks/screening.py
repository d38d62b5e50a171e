"""1,000 resamples of the default draw's predictions, on one core. Best of five."""

import timeit

from evidence import markdown
from machine import use_one_core

import thornbench as tb

if __name__ == "__main__":
    use_one_core()
    made = tb.Study(model=tb.MLP(engine="compiled")).prepare().jobs["model"].predictions(1)
    tests = {name: (each.outcomes, each.values) for name, each in made.items()}
    rows = [
        [metric, f"{min(timeit.repeat(lambda m=metric: tb.screen(tests, metric=m), number=1, repeat=5)):.2f}"]
        for metric in ("accuracy", "auroc")
    ]
    print(markdown(["Metric", "Wall, s"], rows))
