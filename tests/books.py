"""Fixtures for built books. Each book is built once a test run, by whichever worker first asks for it."""

import functools
import os
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import projects
import pytest
from filelock import FileLock


@pytest.fixture(scope="session")
def shared_project(tmp_path_factory):
    """`shared_project(name, write)` is the folder that `write(folder)` fills, built. Copy it before changing it."""
    own = tmp_path_factory.getbasetemp()
    shelf = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "books"
    shelf.mkdir(exist_ok=True)

    def get(name, write):
        folder, done = shelf / name, shelf / f"{name}.built"
        with FileLock(shelf / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                write(folder)
                projects.built(folder)
                done.touch()
        return folder

    return get


@pytest.fixture(scope="session")
def main_project(shared_project):
    return shared_project("un été à Thornbury", projects.main_book)


@pytest.fixture(scope="session")
def main_site(main_project):
    return main_project / "_build/html"


@pytest.fixture(scope="session")
def starter_project(shared_project):
    return shared_project("starter", projects.starter)


@pytest.fixture(scope="module")
def browser():
    give_up = pytest.fail if os.environ.get("THORNBENCH_REQUIRE_BROWSER") else pytest.skip
    program = shutil.which(os.environ.get("CHROMIUM", "chromium")) or shutil.which("google-chrome")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        program = None
    if not program:
        give_up("BROWSER TESTS NOT RUN: they need chromium on PATH (or in CHROMIUM) and `pip install playwright`")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    """Serves a site on loopback, from a sub-path, and gives its address."""
    servers = []

    def start(site):
        server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=site.parent))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}/{site.name}/"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
