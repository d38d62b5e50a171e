"""A page for each draw: `draw.ipynb` run through papermill, or the user's own notebook as it ran on that draw."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import quote

from thornbench.core.errors import InputError, RunError
from thornbench.core.files import write_atomically
from thornbench.experiments.notebook_kernel import reused_kernel
from thornbench.judged.values import every_run
from thornbench.report import launch
from thornbench.report.blocks import page_of, paged_draws
from thornbench.report.publication import Published
from thornbench.results import Results
from thornbench.store.runner import progress_bar
from thornbench.studies.study import Study

AS_JUPYTER_READS_IT = {
    "myst": {"enable_extensions": ["dollarmath", "amsmath"], "dmath_double_inline": True, "all_links_external": True},
    "mystnb": {"render_markdown_format": "myst"},
}


def page_paths(book: Path, results: Results) -> list[Path]:
    return [book / f"{page_of(draw, results.draw_numbers, results.unit)}.ipynb" for draw in paged_draws(results)]


def own_notebooks(results: Results) -> Mapping[int, str]:
    """Each draw's executed notebook, where the experiment is one."""
    return {run.draw: run.notebook for run in reversed(every_run(results)) if run.notebook}


def write_pages(book: Path, study: Study, results: Published) -> None:
    import nbformat

    for old in (book / "draws").glob("*-[0-9]*.ipynb"):
        old.unlink()
    draws, unit = paged_draws(results), results.unit
    if not draws:
        return
    made = _from_runs(study, results) if own_notebooks(results) else _from_template(book, draws, unit)
    for path, notebook in zip(page_paths(book, results), made, strict=True):
        for cell in notebook.cells:
            cell.metadata.pop("papermill", None)
            if "parameters" in cell.metadata.get("tags", ()) and not own_notebooks(results):
                cell.metadata["tags"].append("remove-cell")  # only the injected ones were used
        notebook.metadata.pop("papermill", None)
        write_atomically(path, nbformat.writes(notebook).encode())


def _from_template(book: Path, draws: Sequence[int], unit: str) -> Iterator[Any]:
    from nbclient.exceptions import DeadKernelError
    from nbformat.reader import NotJSONError
    from papermill import PapermillExecutionError

    template, settings = book / "draw.ipynb", launch.published_settings()
    changes = {"settings": settings} if settings else {}
    with reused_kernel(book) as execute, progress_bar(f"Running a notebook a {unit}", len(draws)) as bar:
        for draw in draws:
            try:
                notebook = execute(template, {"draw": draw, **changes})
            except PapermillExecutionError as error:
                kind = InputError if error.ename == "InputError" else RunError
                cause = error.evalue if error.ename in ("InputError", "RunError") else f"{error.ename}: {error.evalue}"
                raise kind(f"{template.name} failed on {unit} {draw}. {cause[:600]}") from None
            except DeadKernelError:
                raise RunError(f"The kernel died on {unit} {draw}, perhaps for want of memory.") from None
            except NotJSONError:
                raise InputError(
                    f"{template} is not a notebook. Restore it, or copy a new one from `thornbench init`."
                ) from None
            if any(output.output_type == "error" for cell in notebook.cells for output in cell.get("outputs", ())):
                raise RunError(f"{template.name} exited early on {unit} {draw}.")  # papermill forgives sys.exit(0)
            first = notebook.cells[0]
            if first.cell_type == "markdown" and first.source.startswith("# "):
                first.source = f"# {unit.capitalize()} {draw}\n" + first.source.partition("\n")[2]
            bar.update()
            yield notebook


def _from_runs(study: Study, results: Published) -> Iterator[Any]:
    """The user's notebook, under a title and this draw's claims and scores."""
    import nbformat
    from nbformat import v4

    from thornbench.report.notebook import DrawPage

    stored, unit = own_notebooks(results), results.unit
    for draw in results.draw_numbers:
        notebook = nbformat.reads(stored.get(draw) or stored[min(stored)], 4)
        page = DrawPage(study, results.only([draw]))
        results.withhold_outputs(notebook)
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = _demoted(_with_attachments(cell.source, cell.pop("attachments", {})))
            for bundle in (output.get("data", {}) for output in cell.get("outputs", ())):
                if "$" in bundle.get("text/latex", ""):  # it may be prose with formulas in it
                    bundle["text/markdown"] = bundle.pop("text/latex")
        notebook.metadata.update(AS_JUPYTER_READS_IT)
        summary = (page.claims().html() if results.stated else "") + page.scores().html()
        which = " with its first seed" if results.inventory.has_several_seeds else ""
        cells = [
            v4.new_markdown_cell(f"# {unit.capitalize()} {draw}"),
            v4.new_code_cell(
                "summary",  # a cell with no source is dropped, outputs and all
                outputs=[v4.new_output("display_data", {"text/html": summary})],
                metadata={"tags": ["remove-input"]},
            ),
            v4.new_markdown_cell(f"Below is the notebook as it ran on this {unit}{which}."),
            *notebook.cells,
        ]
        for place, cell in enumerate(cells):
            cell.id = f"cell-{place}"
        yield v4.new_notebook(cells=cells, metadata=notebook.metadata)


def _with_attachments(source: str, attachments: Mapping[str, Mapping[str, str]]) -> str:
    """Images that were pasted into a cell."""
    for name, by_kind in attachments.items():
        for kind, content in by_kind.items():
            inline = f"data:{kind};base64,{''.join(content.split())}"
            source = source.replace(f"attachment:{name}", inline).replace(f"attachment:{quote(name)}", inline)
    return source


def _demoted(source: str) -> str:
    """Each heading one level down, since a second title would be a second entry in the menu."""
    from markdown_it import MarkdownIt

    lines, tokens = source.split("\n"), MarkdownIt().parse(source)
    for opening, words in pairwise(tokens):
        if opening.type == "heading_open" and opening.map and not opening.level:
            start, end = opening.map
            heading = f"{'#' * min(int(opening.tag[1]) + 1, 6)} {' '.join(words.content.split())}"
            lines[start:end] = [heading, *[""] * (end - start - 1)]
    return "\n".join(lines)
