"""What only the main book needs, as a Sphinx extension: its chapters' names, and the manual's pages."""

from pathlib import Path
from typing import Any


def setup(app: Any) -> dict[str, Any]:
    from thornbury import manual

    app.setup_extension("thornbench.report")
    app.connect("thornbench-names", _names)
    manual.setup(app)
    return {"parallel_read_safe": True}


def _names(app: Any, study: Any, results: Any) -> dict[str, Any]:
    # Imported on use, so that a build with nothing to compute does not load the plotting libraries.
    from thornbury import facts

    return facts.names(Path(app.srcdir), study, results)
