"""The draw dealer: stored draws and precomputed sentences, for a script that needs no server."""

import json
from html import escape
from pathlib import Path

from thornbench.core.counted import number, plural
from thornbench.report.blocks import Block, colours
from thornbench.report.figures.canvas import Figure
from thornbench.verdicts import wording
from thornbench.verdicts.claims import verdict
from thornbench.verdicts.results import Results

HANDS = (1, 5, 50)
MOST_DRAWS = 2000  # keeps the page small


def dealer(results: Results, without_script: Figure) -> Block:
    """The verdict for every possible tally is worked out here, so the script holds no copy of the rule."""
    hands = [hand for hand in HANDS if hand <= results.draws]
    claims = [
        {
            "statement": str(wording.statement(finding)),
            "rule": str(wording.rule(finding)),
            "colour": colours(results)[name],
            "shown": [number(value, finding.claim.statistic.scale.style) for value in finding.values[:MOST_DRAWS]],
            "ranks": finding.values[:MOST_DRAWS].argsort().argsort().tolist(),
            "defined": finding.defined[:MOST_DRAWS].tolist(),
            "holds": finding.holds[:MOST_DRAWS].tolist(),
            "verdicts": [
                [verdict(held, draws, finding.claim.required_share) for held in range(draws + 1)]
                for draws in range(max(hands) + 1)
            ],
        }
        for name, finding in results.claims.items()
    ]
    buttons = "".join(
        f'<button type="button" data-deal="{hand}">Deal {plural(hand, "draw")}</button>' for hand in hands
    )
    style, script = (Path(__file__).with_suffix(suffix).read_text("utf-8") for suffix in (".css", ".js"))
    return Block(
        f'<div class="thornbench-dealer" data-claims="{escape(json.dumps(claims))}">'
        f'<div class="controls given" hidden>{buttons}</div><div class="hand" aria-live="polite"></div>'
        f"{without_script.html()}</div><style>{style}</style><script>{script}</script>"
    )
