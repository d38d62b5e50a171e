from thornbench.judged.values import Judged as Shown

__all__ = ["Shown"]
