"""The former names of what `core.render` does."""

from thornbench.core.render import Tabular, latex_text, markdown_text, one_line

__all__ = ["latex_text", "markdown_text", "one_line"]
as_text, as_html, as_markdown, as_latex = Tabular.__str__, Tabular.html, Tabular.markdown, Tabular.latex
