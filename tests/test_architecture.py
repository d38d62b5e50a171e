"""Imports point one way."""

import ast
from graphlib import TopologicalSorter

from helpers import ROOT

PACKAGE = ROOT / "src/thornbench"
TOP_TO_BOTTOM = [
    *("__main__", "cli", "report", "screening", "api", "studies"),
    *("results", "show", "judged", "verdicts"),
    *("store", "experiments", "running"),
    *("scores", "models", "data", "io", "metrics"),
    *("usercode", "designs", "config", "display", "core", "__init__"),
]


def imports():
    """Each module, and the modules of the package that it imports anywhere in its text."""
    files = {".".join(path.relative_to(PACKAGE).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    found = {}
    for module, path in files.items():
        names = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
            elif isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
        found[module] = {other for other in files if f"thornbench.{other}" in names}
    return found


def test_imports_point_downwards():
    def level(module):
        return TOP_TO_BOTTOM.index(module.partition(".")[0])

    graph = imports()
    assert "studies.study" in graph["api"]
    assert [(module, used) for module in graph for used in graph[module] if level(used) < level(module)] == []


def test_imports_have_no_cycles():
    graph = imports()
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


def test_verdicts_know_nothing_of_models_files_or_the_store():
    used = {name for module, names in imports().items() if module.startswith("verdicts") for name in names}
    assert {name.partition(".")[0] for name in used} <= {"verdicts", "metrics", "designs", "config", "display", "core"}
