"""What releases stored, read in place: format 1, and notes as plain English."""

import re
from typing import Any

from thornbench.core.notes import Note
from thornbench.core.records import SIDES

_DIAGNOSTICS = ("event_rate", "true_variance", "calibration")


def migrated_identity(parameters: dict[str, Any]) -> dict[str, Any]:
    """It was keyed on the library's source, which gave version 1 of every result, and on the count of seeds."""
    dropped = ("code",) if "large_sample" in parameters else ("code", "seeds")
    kept = {key: value for key, value in parameters.items() if key not in dropped}
    return kept | {"result_version": {"data": 1, "model": 1, "scoring": 1}}


def migrated_note(text: str) -> str:
    """A note about a column began with its name."""
    match = re.fullmatch(r"('.*') ([^{}]*)", text, re.DOTALL)
    return Note(f"{{subject}} {match[2]}", match[1]) if match else text


def migrated_result(entry: dict[str, Any]) -> dict[str, Any]:
    result = entry["result"]
    if "scores" in result[SIDES[0]]:
        scores = {side: result[side]["scores"] for side in SIDES}
        diagnostics = {side: {name: result[side][name] for name in _DIAGNOSTICS} for side in SIDES}
    else:  # the book's close-up: accuracy on the draw's own sample, on fresh ones and on a large one
        fresh = {side: {f"fresh {at}": each for at, each in enumerate(result[side]["fresh"])} for side in SIDES}
        scores = {side: {"own": result[side]["own"], **fresh[side], "large": result[side]["large"]} for side in SIDES}
        diagnostics = {}
    return {
        "seeds": [1, entry["provenance"]["parameters"]["seeds"]],
        "scores": [["", side, name, values] for side in SIDES for name, values in scores[side].items()],
        "diagnostics": diagnostics,
        "notes": result.get("notes", []),
    }
