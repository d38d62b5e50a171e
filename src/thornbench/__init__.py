"""Does this machine-learning finding survive a fresh sample of data?"""

import lazy_loader

# Names load on first use, so that `thornbench --help` does not wait for pandas. __init__.pyi lists them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
