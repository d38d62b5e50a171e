"""Runs inside a kernel between two notebooks, so that the second sees nothing of the first.

Installed packages stay imported, which is what makes a reused kernel quick. Their commonest settings are put back.
"""

import builtins
import os
import random
import sys
import warnings
from pathlib import Path

from thornbench.core.references import forget_users_modules

_FOLDER, _PATH, _ENVIRONMENT = Path.cwd(), list(sys.path), dict(os.environ)
_MODULES, _BUILTINS = set(sys.modules), set(vars(builtins))
_SETTINGS = {
    "numpy.random": lambda module: module.seed(),
    "torch": lambda module: (module.seed(), module.set_default_dtype(module.float32), module.set_grad_enabled(True)),
    "matplotlib.pyplot": lambda module: (module.close("all"), module.matplotlib.rc_file_defaults()),
    "sklearn": lambda module: module.set_config(transform_output="default", enable_metadata_routing=False),
    "pandas": lambda module: module.reset_option("^display"),
}


def reset() -> None:
    os.chdir(_FOLDER)
    sys.path[:] = _PATH
    os.environ.clear()
    os.environ.update(_ENVIRONMENT)
    for name in set(vars(builtins)) - _BUILTINS:
        delattr(builtins, name)
    forget_users_modules(_MODULES)
    random.seed()
    with warnings.catch_warnings(action="ignore"):
        for name, put_back in _SETTINGS.items():
            if name in sys.modules:
                put_back(sys.modules[name])
