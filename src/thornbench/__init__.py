"""Does this machine-learning finding survive a fresh sample of data?"""

from importlib import import_module
from typing import Any

# Names load on first use, so that `thornbench --help` does not wait for pandas.
_EXPORTS = {
    "study": ["Study", "judge"],
    "verdicts.claims": ["Claim"],
    "verdicts.results": ["Results"],
    "verdicts.findings": ["Finding"],
    "core.counted": ["Counted"],
    "verdicts.estimates": ["Resplit"],
    "verdicts.planning": ["plan", "Plan"],
    "sweeping": ["sweep"],
    "verdicts.scores": ["ScoresFile"],
    "thornbury.world": ["Thornbury"],
    "data.table": ["Table"],
    "data.simulator": ["Simulator"],
    "models.mlp.model": ["MLP"],
    "models.logistic": ["Logistic"],
    "models.python_model": ["PythonModel"],
    "scoring.metrics": ["Metric", "accuracy", "balanced_accuracy", "auroc", "brier", "log_loss"],
    "verdicts.statistics": [
        "Statistic",
        "spread_ratio",
        "sd_ratio",
        "correlation",
        "rank_correlation",
        "selection_gain",
        "gap",
        "advantage",
    ],
    "core.errors": ["ThornbenchError", "InputError", "RunError"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'thornbench' has no attribute '{name}'")
    return getattr(import_module(f"thornbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
