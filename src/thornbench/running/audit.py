"""Whether the scores that an earlier release stored for a model are wrong.

Releases asked an estimator only for its chances, and worked out its classes and its ranking of the rows from those.
For most models that gives the same scores. One fit shows whether it does: the training rows are probed as well as the
test sets, since they are held out on other draws.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from thornbench.core.counted import listed
from thornbench.core.errors import SeedError
from thornbench.core.records import Dataset, Trained
from thornbench.core.runs import Run
from thornbench.metrics.metric import Metric
from thornbench.metrics.predictions import Predictions

_ROUNDING = 1e-6


def faults(stored: Run, tests: Mapping[str, Predictions], train: Dataset, metrics: Sequence[Metric]) -> list[str]:
    """Why the stored scores are wrong, or nothing."""
    any_test = next(iter(tests.values()))
    on_train = Predictions(any_test.models, train, any_test.outcome, any_test.seeds)
    wrong = []
    for metric in metrics:
        kept = {series.test: scores for series, scores in stored.scores.items() if series.metric == metric.name}
        # Where chances would mislead on a test set, the stored score tells whether the release went by them.
        telling = [test for test in kept if _chances_mislead(metric, tests[test])]
        if telling:
            is_wrong = not all(_agree(metric.score(tests[test]), kept[test]) for test in telling)
        else:
            is_wrong = bool(kept) and _chances_mislead(metric, on_train)
        if is_wrong:
            wrong.append(metric.label)
    reason = f"an earlier release worked out its {listed(wrong)} from probabilities, and the model's own answers differ"
    return [reason] if wrong else []


def _chances_mislead(metric: Metric, real: Predictions) -> bool:
    models = real.models
    if not (models.score and real.outcome.classes):
        return False
    has_chances = models.score(lambda model, *_: hasattr(model, "predict_proba"), real.rows)[0]
    guessing = Trained(
        lambda inputs: models.predict(inputs).astype(float), decide=None if has_chances else models.decide
    )
    try:
        return not _agree(metric.score(replace(real, models=guessing, answers={})), metric.score(real))
    except (SeedError, ValueError):  # then the release stopped, and stored nothing for such rows
        return False


def _agree(scores: Sequence[float] | np.ndarray, others: Sequence[float] | np.ndarray) -> bool:
    """On the seeds of the first."""
    return np.allclose(scores, others[: len(scores)], rtol=_ROUNDING, atol=0, equal_nan=True)
