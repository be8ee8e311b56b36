"""What names the code, and what the package says it needs."""

import ast
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ("matting_core", "tasks", "flows", "deployments")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def engine_in(folder):
    code = "from tasks.job import engine; print(engine())"
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True)


@pytest.mark.parametrize("changed", ["matting_core/errors.py", "matting_core/weights/fast.safetensors"])
def test_the_engine_changes_with_the_code_and_not_with_its_place(tmp_path, changed):
    for package in PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / package)
    assert engine_in(tmp_path) == engine_in(ROOT)
    with (tmp_path / changed).open("a") as file:
        file.write("# another release\n")
    assert engine_in(tmp_path) != engine_in(ROOT)


def test_every_dependency_has_an_upper_bound():
    extras = [name for extra in PROJECT["optional-dependencies"].values() for name in extra]
    assert [name for name in PROJECT["dependencies"] + extras if "<" not in name] == ["matteflow[dask]"]


def test_everything_imported_is_declared():
    def plain(requirement):
        return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")

    declared = set(map(plain, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dask"]))
    files = [file for package in PACKAGES for file in (ROOT / package).rglob("*.py")]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text()))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    foreign = {module.partition(".")[0] for module in modules} - {*PACKAGES, *sys.stdlib_module_names}
    owners = packages_distributions()  # which overlooks a module that is one compiled file
    assert [
        module for module in foreign if not declared & set(map(plain, owners.get(module, [module])))
    ] == []
