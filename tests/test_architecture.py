"""Imports point one way."""

import ast
from graphlib import TopologicalSorter

from helpers import ROOT

PACKAGE = ROOT / "src/thornbench"
TOP_TO_BOTTOM = """
    __main__ cli commands
    thornbury report screening
    sweeping comparing study judging studies
    verdicts running
    models data scoring
    config core __init__
""".split()  # noqa: SIM905
# The world is a source like any other, and compat names it as the default one.
BELOW_THE_STUDY = {"compat.defaults": "studies", "thornbury.world": "models", "thornbury.sizes": "models"}
BELOW_THE_STUDY |= {"compat.columns": "config", "compat.store": "config", "compat.__init__": "config"}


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
        return TOP_TO_BOTTOM.index(BELOW_THE_STUDY.get(module, module.partition(".")[0]))

    graph = imports()
    assert "study" in graph["commands.options"]
    assert [(module, used) for module in graph for used in graph[module] if level(used) < level(module)] == []


def test_imports_have_no_cycles():
    graph = imports()
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


def test_only_its_own_package_and_the_released_defaults_name_thornbury():
    files = [path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py") if "thornbury" in path.read_text().lower()]
    assert {path.parts[0] for path in files} == {"thornbury", "compat"}


def test_verdicts_know_nothing_of_models_files_or_the_store():
    used = {name for module, names in imports().items() if module.startswith("verdicts") for name in names}
    assert {name.partition(".")[0] for name in used - {"data.summary"}} <= {
        "verdicts",
        "scoring",
        "config",
        "core",
        "compat",
    }
