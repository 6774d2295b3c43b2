import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
DECLARED = {canonicalize_name(each.name): each for each in map(Requirement, PROJECT["project"]["dependencies"])}


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_every_imported_library_is_declared():
    packages = [ROOT / folder for folder in PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
    modules = {module for package in packages for path in package.rglob("*.py") for module in imported(path)}
    libraries = modules - sys.stdlib_module_names - {package.name for package in packages}
    owners = packages_distributions()
    assert [name for name in libraries if not DECLARED.keys() & map(canonicalize_name, owners.get(name, []))] == []


def test_the_lock_meets_every_floor():
    pins = [Requirement(line) for line in (ROOT / "requirements/main.lock").read_text().splitlines()]
    for name, requirement in DECLARED.items():
        locked = [pin.version for each in pins if each.name == name for pin in each.specifier]
        assert locked, name
        assert list(requirement.specifier.filter(locked)) == locked, name
