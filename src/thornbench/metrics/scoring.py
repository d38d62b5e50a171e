"""From what people write for a metric, such as a name, a mapping or a function, to a `Metric`, and back."""

from thornbench.metrics.metric import Metric
from thornbench.metrics.metric import as_metric as as_metric


def as_written(metric: Metric) -> str | dict[str, str | bool]:
    """Write a metric as a study file would, to get its name, its direction and `fitted` back."""
    return metric.as_written()
