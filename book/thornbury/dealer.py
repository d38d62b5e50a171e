"""The draw dealer: stored draws and the verdict for every tally, for a script that needs no server."""

import json
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from thornbench import Claim, Finding, Results
from thornbench.display.counted import number, plural
from thornbench.report.blocks import Block
from thornbench.report.canvas import Figure
from thornbench.show import wording
from thornbench.show.intervals import VERDICT_COLOURS
from thornbench.verdicts.rules import EveryDraw, Rule, Totals

HANDS = (1, 5, 50)
MOST_DRAWS = 2000  # keeps the page small


def dealer(results: Results, without_script: Figure) -> Block:
    """The game's HTML. A claim on average is left out, because no tally decides it."""
    hands = [hand for hand in HANDS if hand <= results.draws]
    claims = [_deck(finding) for finding in results.claims.values() if isinstance(finding.rule, EveryDraw)]
    buttons = "".join(
        f'<button type="button" data-deal="{hand}">Deal {plural(hand, "draw")}</button>' for hand in hands
    )
    style, script = (Path(__file__).with_suffix(suffix).read_text("utf-8") for suffix in (".css", ".js"))
    game = escape(json.dumps({"claims": claims, "colours": VERDICT_COLOURS}, separators=(",", ":")))
    return Block(
        f'<div class="thornbench-dealer" data-game="{game}">'
        f'<div class="controls given" hidden>{buttons}<button type="button" data-reset>Reset</button></div>'
        '<div class="running"></div><div class="hand" aria-live="polite"></div>'
        f"{without_script.html()}</div><style>{style}</style><script>{script}</script>"
    )


def _deck(finding: Finding) -> dict[str, Any]:
    values = finding.values[:MOST_DRAWS]
    return {
        "name": finding.name,
        "statement": str(wording.statement(finding)),
        "rule": str(wording.rule(finding)),
        "shown": [precise_text(value, finding.claim, finding.evidence.style) for value in values],
        "ranks": values.argsort().argsort().tolist(),
        "defined": finding.evidence.defined[:MOST_DRAWS].astype(int).tolist(),
        "holds": finding.evidence.holds[:MOST_DRAWS].astype(int).tolist(),
        "borders": borders(finding.rule, len(values)),
    }


def precise_text(value: float, claim: Claim, style: str) -> str:
    """The value, with enough digits to see which side of the threshold it is on."""
    text, digits = number(value, style), 2
    side = np.sign(value - claim.threshold)
    while np.isfinite(value) and np.sign(float(text.replace(",", "")) - claim.threshold) != side:
        digits += 1
        text = number(value, f"z,.{digits}f")
    return text


def borders(rule: Rule, most: int) -> list[list[int]]:
    """The rule, so that the script holds no copy of it.

    For each count of draws up to `most`: the fewest held that is not a settled death, that is not a death, that
    survives, and that is a settled survival.
    """
    draws, wanted = np.arange(most + 1)[:, None], np.array([-1, 0, 1, 2])
    low, high = np.zeros((most + 1, 4), int), (draws + 1).repeat(4, axis=1)
    while (low < high).any():  # a search by halves, since the standing only rises with the count held
        held = np.minimum((low + high) // 2, draws)
        totals = Totals.of_tally(held, draws)
        standing = rule.verdict(totals) * np.where(rule.settled(totals), 2, 1)
        reached = standing >= wanted
        low, high = np.where(reached, low, held + 1), np.where(reached, held, high)
    return low.tolist()
