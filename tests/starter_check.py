"""Publish a starter as its user would: commit it, clone it, run its workflow's commands, and serve it from a sub-path.

Also a script, for an environment that has thornbench and may be installed into: python tests/starter_check.py WHEEL
"""

import base64
import functools
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urldefrag, urljoin, urlsplit
from urllib.request import ProxyHandler, build_opener

import nbformat
import site_checks
import yaml
from nbformat import v4

REPOSITORY = "https://example.org/someone/study"
DRAWING = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><circle cx="20" cy="20" r="9"/></svg>'
PASTED = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw==")
PROSE = r"""# My analysis

We fit $y = \beta x$, for doses that cost from $5 to $9, by 5$\times$2 folds.

$$a < b$$

\begin{equation}
e = mc^2 \label{energy}
\end{equation}

![The set-up](<figures/set up.svg>) <img width="20" src="figures/set%20up.svg"> ![Pasted](attachment:image.gif)

![A badge](https://example.org/badge.svg)

![By reference][plan], [the top](#My-analysis), [a paper][paper] and [a file](fitting.py).

<script>window.ran = 1</script>
"""
REFERENCES = """[plan]: figures/plan.svg
[paper]: https://example.org/paper

$$\\newcommand{\\R}{\\mathbb{R}} \\hat\\beta = \\arg\\min_{b \\in \\R} \\|y - bx\\|^2 \\tag{1}$$

The macro lasts: $x \\in \\R$.
"""
CODE = r"""import thornbench as tb
from IPython.display import HTML, Math, display
from fitting import fit

slope = fit(draw)
print("fitted", slope)
display(Math(r"\lambda + 1"), HTML("<b>ROW-" + "7Q</b><script src='https://example.invalid/a.js'></script>"))
tb.record(slope, metric="slope")
"""


def write_analysis(folder):
    """A notebook with mathematics, images, a module beside it, and a file that the module reads."""
    (folder / "figures").mkdir(parents=True)
    (folder / "figures/set up.svg").write_text(DRAWING)
    (folder / "figures/plan.svg").write_text(DRAWING)
    (folder / "offset.cfg").write_text("10")
    (folder / "fitting.py").write_text("def fit(draw):\n    return int(open('offset.cfg').read()) + draw\n")
    cells = [
        v4.new_markdown_cell(PROSE, attachments={"image.gif": {"image/gif": base64.b64encode(PASTED).decode()}}),
        v4.new_code_cell("draw = 1", metadata={"tags": ["parameters"]}),
        v4.new_markdown_cell(REFERENCES),
        v4.new_code_cell(CODE),
        v4.new_code_cell("print('tagged', draw)", metadata={"tags": ["show-output"]}),
    ]
    nbformat.write(v4.new_notebook(cells=cells), folder / "analysis.ipynb")


def run(command, folder, **variables):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"cwd": folder, "env": os.environ | {"PATH": path, **variables}, "capture_output": True, "text": True}
    done = subprocess.run(["bash", "-ec", command], check=False, **options)
    assert done.returncode == 0, f"{command}\n{done.stderr[-3000:]}"


def built_from_a_clone(project, source):
    """The site that the workflow would upload. With no `source` to install, thornbench is taken as it is."""
    commit = "git -c user.name=test -c user.email=test@example.org -c commit.gpgsign=false commit -qm Start"
    run(f"git init -q --initial-branch=trunk && git add --all && {commit} && git clone -q . ../clone", project)
    clone = project.with_name("clone")
    workflow = yaml.safe_load((clone / ".github/workflows/book.yml").read_text())
    assert workflow[True]["push"] is None, "the workflow names its branches"  # YAML reads the key `on` as true
    from_github = {"SOURCE": source, "THORNBENCH_REPOSITORY": REPOSITORY}
    *steps, upload = workflow["jobs"]["build"]["steps"]
    for step in steps:
        variables = {name: from_github[name] for name in step.get("env", ())}
        if "run" in step and None not in variables.values():
            run(step["run"], clone, **variables)
    return clone / upload["with"]["path"]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def served(site):
    """The address of a site on loopback, under a sub-path."""
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=site.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        finally:
            server.shutdown()


def not_served(site):
    """Every address within a page that is missing, or that leaves the sub-path. Other hosts are not asked."""
    faults, fetch = [], build_opener(ProxyHandler({})).open
    with served(site) as root:
        addresses = {
            urldefrag(urljoin(root + name, tag.get("src") or tag["href"])).url
            for name, page in site_checks.pages(site).items()
            for tag in page.select("[src], [href]")
        }
        for address in sorted(addresses):
            if address.startswith(root):
                try:
                    with fetch(address) as response:
                        response.read()
                except HTTPError:
                    faults.append(f"{address} is missing")
            elif urlsplit(address).netloc == urlsplit(root).netloc:
                faults.append(f"{address} is outside the sub-path")
    return faults


def main(source):
    faults = []
    for options in ("", "--notebook work/analysis.ipynb"):
        with tempfile.TemporaryDirectory() as scratch:
            write_analysis(Path(scratch, "work"))
            run(f"thornbench init study {options}", scratch)
            shutil.rmtree(Path(scratch, "work"))
            site = built_from_a_clone(Path(scratch, "study"), source)
            faults += [*site_checks.broken_or_outside(site), *not_served(site)]
    return "\n".join(faults) or 0


if __name__ == "__main__":
    sys.exit(main(str(Path(sys.argv[1]).resolve())))
