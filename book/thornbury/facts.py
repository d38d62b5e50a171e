"""The names that only the main book's chapters use. Nothing is computed until it is named."""

from functools import partial
from pathlib import Path
from typing import Any

from thornbench import Counted, Results, Study
from thornbench.report.blocks import download
from thornbench.report.cards import cards
from thornbury import figures, peeking, summaries
from thornbury.bert import Bert
from thornbury.dealer import dealer
from thornbury.leaderboard import Leaderboard
from thornbury.runs import LongRuns

REPORTED_CORRELATION = Counted(-0.89, 1)  # quoted from the original account, and always labelled so
DRAMATIC = -0.85  # the rule by which the main book's first draw was chosen
CHOSEN_ROOT_SEED = 12  # what scripts/first_draw.py finds by that rule


def names(book: Path, study: Study, results: Results) -> dict[str, Any]:
    data = book / "data"
    return {
        "reported": REPORTED_CORRELATION,
        "dramatic": DRAMATIC,
        "first_draw_is_chosen": first_draw_is_chosen(study),
        "reorganisation": partial(figures.reorganisation, study, results.draws),
        "long": LongRuns(study),
        "summary": summaries,
        "plot": figures,
        "peeking": peeking,
        "dealer": dealer,
        "bert": Bert(data),
        "leaderboard": Leaderboard(data),
        "cards_of": partial(cards, link=False),
        "data_file": lambda name, what: download(name, (data / name).read_bytes(), what),
    }


def first_draw_is_chosen(study: Study) -> bool:
    """Whether draw 1 is the one that the rule picked. The engine changes last digits only."""

    def deciding(each: Study) -> dict[str, Any]:
        keys = each.model_dump(include={"root_seed", "seeds", "metric", "data", "model"})
        return keys | {"model": {**(keys["model"] or {}), "engine": None, "device": None}}

    return deciding(study) == deciding(Study(root_seed=CHOSEN_ROOT_SEED))
