"""What a study that says nothing means: the Thornbury bench, with its two claims."""

from thornbench.config.long_run import LongRun
from thornbench.data.thornbury import Thornbury

World = Thornbury
BookSizes = LongRun
WORLD_KIND = "thornbury"

DEFAULT_CLAIMS = {
    "spread": {
        "statement": "Seeds that agree on held-out patients disagree after the shift",
        "statistic": "spread_ratio",
        "above": 2,
    },
    "inversion": {
        "statement": "The best model on held-out patients is the worst after the shift",
        "statistic": "correlation",
        "below": -0.5,
    },
}
