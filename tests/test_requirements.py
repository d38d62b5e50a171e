"""The lists of packages agree."""

import re
import tomllib

from helpers import ROOT

DEPENDENCIES = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]


def test_the_light_install_is_part_of_the_whole_one():
    light = [line for line in (ROOT / "requirements-light.txt").read_text().splitlines() if not line.startswith("#")]
    assert light and set(light) < set(DEPENDENCIES)


def test_the_conda_environment_has_every_dependency():
    conda = set(re.findall(r"- ([\w.-]+)", (ROOT / "environment.yml").read_text()))
    renamed = {"torch": "pytorch-cpu", "matplotlib": "matplotlib-base"}
    names = [re.match(r"[\w.-]+", each)[0] for each in DEPENDENCIES]
    assert {renamed.get(name, name) for name in names} <= conda
