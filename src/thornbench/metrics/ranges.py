"""The one check that scores made elsewhere are numbers that their metric can have."""

import math

from thornbench.core.outcomes import Array
from thornbench.metrics.metric import Metric

ROUNDING = 1e-6  # single precision gives an accuracy of 1.0000001


def outside_range(values: Array, metric: Metric) -> Array:
    low, high = metric.bounds
    return (values < low - ROUNDING) | (values > high + ROUNDING)


def why_outside(wrong: Array, metric: Metric) -> str:
    """What is wrong with these scores, and the likeliest cause."""
    low, high = metric.bounds
    if low == 0 and wrong[0] < 0:
        return (
            f"{metric.name} cannot be negative, and here it is {wrong[0]:g}. "
            "If it is negated, like scikit-learn's neg_log_loss, remove the sign or name that scorer as the metric."
        )
    if math.isinf(high):
        allowed = f"at least {low:g}"
    elif math.isinf(low):
        allowed = f"at most {high:g}"
    else:
        allowed = f"from {low:g} to {high:g}"
    percent = " If these are in percent, write them as fractions." if high == 1 and wrong.max() <= 100 else ""
    return f"{wrong[0]:g} is outside the range of {metric.name}, which is {allowed}.{percent}"
