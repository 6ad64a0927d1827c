"""The files that repeat a fact agree with its source."""

import ast
import inspect
import re
import runpy
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
import yaml
from openenv.cli._cli_utils import validate_env_structure
from packaging.requirements import Requirement

import oncall_env
from oncall_env import faults
from oncall_env.common.settings import ResponderSettings, ServerSettings, TwinSettings

ROOT = Path(__file__).parent.parent
# Released docs import from these, so they stay where they are.
DOCUMENTED_MODULES = (
    "causes",
    "client",
    "host.site",
    "faults.fault",
    "faults.host.common.fault",
    "faults.host.common.staging",
    "faults.host.common.steps",
    "graders.reward",
    "training.tools",
)


@pytest.mark.parametrize("name", oncall_env.__all__)
def test_every_public_name_loads(name):
    assert getattr(oncall_env, name).__name__ == name


@pytest.mark.parametrize("module", ["client", "environment", "models"])
def test_a_root_module_has_what_it_lists(module):
    names = runpy.run_path(str(ROOT / f"{module}.py"))
    assert names["__all__"]
    assert all(names[name].__module__.startswith("oncall_env.") for name in names["__all__"])


def test_the_manifest_has_the_packages_version():
    assert yaml.safe_load((ROOT / "openenv.yaml").read_text())["version"] == oncall_env.__version__


def test_every_dependency_is_pinned_within_its_range():
    pins = dict(re.findall(r"^([\w.-]+)==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for dependency in map(Requirement, project["dependencies"]):
        assert pins[dependency.name] in dependency.specifier


def test_the_example_dotenv_lists_every_setting():
    fields = ServerSettings.model_fields | ResponderSettings.model_fields | TwinSettings.model_fields
    variables = {field.validation_alias or f"ONCALL_{name.upper()}" for name, field in fields.items()}
    assert set(re.findall(r"^#(\w+)=", (ROOT / ".env.example").read_text(), re.MULTILINE)) == variables


def test_the_repository_is_a_space_that_openenv_would_push():
    validate_env_structure(ROOT)
    front_matter = yaml.safe_load((ROOT / "README.md").read_text(encoding="utf-8").split("---\n")[1])
    # Without a base_path, `openenv push` would add its own, where nothing is served.
    expected = {"sdk": "docker", "app_port": ServerSettings.model_fields["port"].default, "base_path": "/"}
    assert expected.items() <= front_matter.items()


@pytest.mark.parametrize(("results", "page"), [("audit.md", "audit.md"), ("benchmarks.md", "performance.md")])
def test_the_docs_and_the_demo_show_the_same_figures(results, page):
    shown, documented = (
        (ROOT / path).read_text() for path in (f"oncall_env/results/{results}", f"docs/{page}")
    )
    assert len(shown.splitlines()) > 10
    assert shown in documented


def public_definitions():
    modules = [import_module(f"oncall_env.{name}") for name in DOCUMENTED_MODULES]
    named = [getattr(package, name) for package in (oncall_env, faults) for name in package.__all__]
    defined = [
        value
        for module in modules
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", "") == module.__name__
    ]
    return [each for each in [*named, *defined] if inspect.isclass(each) or inspect.isfunction(each)]


def test_every_public_class_and_function_has_a_docstring():
    undocumented = [
        each.__name__
        for each in public_definitions()
        if not ast.get_docstring(ast.parse(inspect.getsource(each)).body[0])
    ]
    assert not undocumented


def test_every_package_says_what_lives_there():
    packages = ROOT.glob("oncall_env/**/__init__.py")
    assert not [path for path in packages if not ast.get_docstring(ast.parse(path.read_text()))]
