"""How a chapter asks for results.

    {result}`claims.spread.tally`      a result in a sentence; it must carry its count
    {given}`study.data.train`          a parameter
    ```{show} cards()                  a figure, table or card
    {% if claims.spread.held %}…       wording that follows the results

Jinja only chooses between pieces of the author's text. Values enter as finished nodes, so a user's
words are never read as Markdown or as a template.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import jinja2
from docutils import nodes
from jinja2.nodes import AssignBlock, CallBlock, FilterBlock, Macro, Template, TemplateData
from sphinx.util.docutils import SphinxDirective, SphinxRole

from thornbench.core.errors import InputError, RunError, ThornbenchError, brief, suggestion
from thornbench.display.counted import Given, Printable, to_html

_NEVER = "\0"  # turns off {{ … }} and {# … #}, which chapters may hold as plain text

# Gives what was computed under this key by an earlier build of the same results, or else computes it.
Remember = Callable[[object, Callable[[], Any]], Any]


class Chapters:
    """Evaluates what chapters ask for. An answer is remembered under the page's statements, without its prose,
    so that editing a sentence computes nothing, and never calls `load_names`.
    """

    def __init__(self, load_names: Callable[[], Mapping[str, Any]], remember: Remember) -> None:
        self._load_names, self._remember = load_names, remember
        self._jinja = jinja2.Environment(
            variable_start_string=f"{_NEVER}v",
            comment_start_string=f"{_NEVER}c",
            undefined=jinja2.StrictUndefined,
            keep_trailing_newline=True,
        )
        self._statements: dict[str, Template] = {}
        self._modules: dict[str, Any] = {}

    @cached_property
    def _names(self) -> Mapping[str, Any]:
        return self._load_names()

    def choose_wording(self, page: str, source: str) -> str:
        if "{%" not in source:
            return source
        with _naming(page):
            statements = self._statements[page] = self._jinja.parse(source)
            prose = _take_prose(statements)
            chosen = self._remember(repr(statements), lambda: str(self._module(page)))
        return re.sub(rf"{_NEVER}(\d+){_NEVER}", lambda match: prose[int(match[1])], chosen)

    def node(self, page: str, expression: str, given: bool = False) -> nodes.raw:
        def compute() -> tuple[str, str]:
            value = self._evaluate(page, expression)
            if given:
                value = Given(value)
            elif not isinstance(value, Printable | str):
                raise InputError(
                    f"Chapter '{page}': `{expression}` carries no count of draws. "
                    "Name a counted result, or use the role {given} if it is a parameter."
                )
            return to_html(value), str(value)

        with _naming(page, f", in `{expression}`"):
            html, plain = self._remember((repr(self._statements.get(page)), expression, given), compute)
        return nodes.raw("", html, format="html", plain=plain)

    def _module(self, page: str) -> Any:
        if page not in self._modules:
            statements = self._statements.get(page, "")
            self._modules[page] = self._jinja.from_string(statements).make_module(dict(self._names))
        return self._modules[page]

    def _evaluate(self, page: str, expression: str) -> Any:
        """Names that the page gives with {% set %} can be used in its roles too."""
        names = {**self._names, **vars(self._module(page))}
        value = self._jinja.compile_expression(expression, undefined_to_none=False)(names)
        if not isinstance(value, jinja2.Undefined):
            return value
        owner = names if value._undefined_obj is jinja2.utils.missing else value._undefined_obj
        known = owner if isinstance(owner, Mapping) else dir(owner)
        remedy = suggestion(str(value._undefined_name), [name for name in known if not name.startswith("_")])
        raise InputError(f"Chapter '{page}': unknown name `{expression}`: {remedy}")


def _take_prose(statements: Template) -> list[str]:
    """Swap each piece of the author's text for its number, unless some statement uses text as a value."""
    if any(statements.find(kind) for kind in (AssignBlock, CallBlock, FilterBlock, Macro)):
        return []
    prose: list[str] = []
    for piece in statements.find_all(TemplateData):
        prose.append(piece.data)
        piece.data = f"{_NEVER}{len(prose) - 1}{_NEVER}"
    return prose


@contextmanager
def _naming(page: str, where: str = "") -> Iterator[None]:
    try:
        yield
    except ThornbenchError:
        raise
    except jinja2.UndefinedError as error:
        raise InputError(f"Chapter '{page}'{where}: unknown name: {error.message}.") from None
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"Chapter '{page}'{where or f', line {error.lineno}'}: {error.message}") from None
    except Exception as error:
        raise RunError(f"Chapter '{page}' failed{where}: {brief(error)}") from error


def register(app: Any, chapters: Chapters, reporting: Callable[[], Any]) -> None:
    """`reporting` is the context in which a failure stops the build."""

    class Result(SphinxRole):
        def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
            with reporting():
                return [chapters.node(self.env.docname, self.text, given=self.name == "given")], []

    class Show(SphinxDirective):
        required_arguments = 1
        final_argument_whitespace = True

        def run(self) -> list[nodes.Node]:
            with reporting():
                return [chapters.node(self.env.docname, self.arguments[0])]

    def choose_wording(_: Any, page: str, source: list[str]) -> None:
        if str(app.env.doc2path(page)).endswith(".md"):
            with reporting():
                source[0] = chapters.choose_wording(page, source[0])

    app.add_role("result", Result())
    app.add_role("given", Result())
    app.add_directive("show", Show)
    app.connect("source-read", choose_wording)
    app.connect("doctree-read", _space_blocks)
    app.connect("doctree-read", _plain_headings, priority=400)  # before titles are collected


def _space_blocks(_: Any, doctree: nodes.document) -> None:
    """The search index drops tags, which would join the last word of a cell to the first of the next."""
    for node in doctree.findall(nodes.raw):
        node.children = [nodes.Text(re.sub(r"</(?:t[dh]|p|d[td]|li|summary)>|<br>", r"\g<0> ", node.astext()))]


def _plain_headings(_: Any, doctree: nodes.document) -> None:
    """Headings are copied into menus and the page title, where markup would show."""
    for title in doctree.findall(nodes.title):
        for node in list(title.findall(nodes.raw)):
            if "plain" in node:
                node.parent.replace(node, nodes.Text(node["plain"]))
