"""Models and scorers see a table's event as 1, and its other labels as 0. What names a class must not be misled."""

from collections.abc import Mapping
from typing import Any

from thornbench.core.errors import InputError
from thornbench.metrics import conventions
from thornbench.metrics.metric import Metric
from thornbench.usercode.fingerprints import fingerprint

_KEEP_LABELS = "For them to see the table's own labels, set data.task: multiclass and leave out data.positive."
_CODING = "Models and scorers see the event of this table as 1, and the rest as 0"


def require_unrecoded(who: str, arguments: Mapping[str, Any], recoded: frozenset[str]) -> None:
    """Refuse an argument such as `pos_label` or `class_weight` that names one of the `recoded` labels."""
    for name, label in conventions.named_classes(arguments) if recoded else ():
        spelt = f"{label:g}" if isinstance(label, float) else str(label)
        if spelt.casefold() in recoded:
            raise InputError(
                f"{who} names the class {spelt} in `{name}`. {_CODING}, so name the event True and the rest False. "
                f"{_KEEP_LABELS}"
            )


def require_same_classes(metric: Metric, recoded: frozenset[str]) -> None:
    """Refuse a metric whose arguments, or whose code and the values that it reaches, name a `recoded` label."""
    who = f"The metric '{metric.name}'"
    require_unrecoded(who, conventions.arguments_of(metric.function), recoded)
    if recoded & {"0", "1"} and metric.reads == "model" and conventions.is_users_code(metric.function):
        raise InputError(
            f"{who} is your own code, and may name a class. {_CODING}, which is not what 0 and 1 mean in the table. "
            f"Recode the column so that 1 is the event. {_KEEP_LABELS}"
        )
    if recoded and conventions.is_users_code(metric.function):
        texts = {text.casefold() for text in fingerprint(metric.function).texts}
        if named := sorted(recoded & texts):
            raise InputError(
                f"{who} is your own code, and holds the label '{named[0]}'. {_CODING}, so compare with those. "
                f"{_KEEP_LABELS}"
            )
