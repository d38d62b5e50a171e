"""Fixtures for built books. Each book is built once a test run, by whichever worker first asks for it."""

import os
import shutil
from contextlib import ExitStack

import projects
import pytest
import starter_check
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


@pytest.fixture
def serve():
    """Serves a site on loopback, from a sub-path, and gives its address."""
    with ExitStack() as servers:
        yield lambda site: servers.enter_context(starter_check.served(site))
