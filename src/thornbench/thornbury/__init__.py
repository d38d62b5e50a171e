"""What only the main book needs. As a Sphinx extension it adds the manual; `facts` has its chapters' names."""

from typing import Any


def setup(app: Any) -> dict[str, Any]:
    from thornbench.thornbury import manual

    manual.setup(app)
    return {"parallel_read_safe": True}
