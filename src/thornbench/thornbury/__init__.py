"""What only the main book needs. As a Sphinx extension, it adds its chapters' names and the manual to a report."""

from typing import Any


def setup(app: Any) -> dict[str, Any]:
    from thornbench.thornbury import manual

    manual.setup(app)
    app.connect("thornbench-names", _names)
    return {"parallel_read_safe": True}


def _names(_app: Any, study: Any, results: Any) -> dict[str, Any]:
    # Imported here, so that a build which computes nothing loads nothing.
    from thornbench.thornbury import facts

    return facts.names(study, results)
