"""How a chapter asks for results.

    {result}`claims.spread.tally`      a result in a sentence; it must carry its count
    {given}`study.data.train`          a parameter
    ```{show} cards()                  a figure, table or card
    {% if claims.spread.held %}…       wording that follows the results

Jinja only chooses between pieces of the author's text. Values enter as finished nodes, so a user's
words are never read as Markdown or as a template.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import jinja2
from docutils import nodes
from sphinx.util.docutils import SphinxDirective, SphinxRole

from thornbench.core.counted import Given, Printable, to_html
from thornbench.core.errors import InputError, RunError, ThornbenchError, brief, suggestion

_NEVER = "\0"  # turns off {{ … }} and {# … #}, which chapters may hold as plain text


class Chapters:
    """Evaluates what chapters ask for. `load_names` runs on first use, so an unchanged build never pays for it."""

    def __init__(self, load_names: Callable[[], Mapping[str, Any]]) -> None:
        self._load_names = load_names
        self._jinja = jinja2.Environment(
            variable_start_string=f"{_NEVER}v",
            comment_start_string=f"{_NEVER}c",
            undefined=jinja2.StrictUndefined,
            keep_trailing_newline=True,
        )
        self._set_by_page: dict[str, dict[str, Any]] = {}

    @cached_property
    def _names(self) -> Mapping[str, Any]:
        return self._load_names()

    def choose_wording(self, page: str, source: str) -> str:
        """Names that the page gives with {% set %} can be used in its roles too."""
        module = self._guarded(page, lambda: self._jinja.from_string(source).make_module(dict(self._names)))
        self._set_by_page[page] = {name: value for name, value in vars(module).items() if not name.startswith("_")}
        return str(module)

    def evaluate(self, page: str, expression: str) -> Any:
        names = {**self._names, **self._set_by_page.get(page, {})}

        def value() -> Any:
            found = self._jinja.compile_expression(expression, undefined_to_none=False)(names)
            if isinstance(found, jinja2.Undefined):
                owner = found._undefined_obj
                known = names if owner is jinja2.utils.missing else owner if isinstance(owner, Mapping) else dir(owner)
                remedy = suggestion(str(found._undefined_name), [name for name in known if not name.startswith("_")])
                raise InputError(f"Chapter '{page}': unknown name `{expression}`: {remedy}")
            return found

        return self._guarded(page, value, f", in `{expression}`")

    def printable(self, page: str, expression: str) -> Printable | str:
        value = self.evaluate(page, expression)
        if not isinstance(value, Printable | str):
            raise InputError(
                f"Chapter '{page}': `{expression}` carries no count of draws. "
                "Name a counted result, or use the role {given} if it is a parameter."
            )
        return value

    def _guarded(self, page: str, compute: Callable[[], Any], where: str = "") -> Any:
        try:
            return compute()
        except ThornbenchError:
            raise
        except jinja2.UndefinedError as error:
            raise InputError(f"Chapter '{page}'{where}: unknown name: {error.message}.") from None
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"Chapter '{page}'{where or f', line {error.lineno}'}: {error.message}") from None
        except Exception as error:
            raise RunError(f"Chapter '{page}' failed{where}: {brief(error)}") from error


def _node(value: Printable | str) -> nodes.raw:
    return nodes.raw("", to_html(value), format="html", plain=str(value))


def register(app: Any, chapters: Chapters, reporting: Callable[[], Any]) -> None:
    """`reporting` is the context in which a failure stops the build."""

    class Result(SphinxRole):
        def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
            with reporting():
                if self.name == "given":
                    return [_node(Given(chapters.evaluate(self.env.docname, self.text)))], []
                return [_node(chapters.printable(self.env.docname, self.text))], []

    class Show(SphinxDirective):
        required_arguments = 1
        final_argument_whitespace = True

        def run(self) -> list[nodes.Node]:
            with reporting():
                return [_node(chapters.printable(self.env.docname, self.arguments[0]))]

    def choose_wording(_: Any, page: str, source: list[str]) -> None:
        if str(app.env.doc2path(page)).endswith(".md"):
            with reporting():
                source[0] = chapters.choose_wording(page, source[0])

    app.add_role("result", Result())
    app.add_role("given", Result())
    app.add_directive("show", Show)
    app.connect("source-read", choose_wording)
    app.connect("doctree-read", _plain_headings, priority=400)  # before titles are collected


def _plain_headings(_: Any, doctree: nodes.document) -> None:
    """Headings are copied into menus and the page title, where markup would show."""
    for title in doctree.findall(nodes.title):
        for node in list(title.findall(nodes.raw)):
            if "plain" in node:
                node.parent.replace(node, nodes.Text(node["plain"]))
