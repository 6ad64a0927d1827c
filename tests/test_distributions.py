"""The two distributions agree, and an installation that lacks a library says where to get it."""

import ast
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from oncall_env.common.extras import EXTRA_OF, naming_extras

ROOT = Path(__file__).parent.parent
WHOLE, CORE = (
    tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]
    for folder in (".", "distributions/core")
)


def test_the_core_is_a_part_of_the_whole():
    extras = dict(CORE["optional-dependencies"])
    assert {*CORE["dependencies"], *extras.pop("chat"), *extras.pop("twin")} <= set(WHOLE["dependencies"])
    del extras["verifiers"]
    assert extras.items() <= WHOLE["optional-dependencies"].items()
    for key in ("requires-python", "license", "scripts", "entry-points"):
        assert CORE.get(key) == WHOLE.get(key)
    assert (ROOT / "distributions/core/LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


def imported_libraries():
    for_a_guest = ROOT.glob("oncall_env/twin/files/**/*.py")  # runs on the twin's Python, never on ours
    for path in set(ROOT.glob("oncall_env/**/*.py")).difference(for_a_guest):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
                yield from (name.partition(".")[0] for name in names)


def test_every_library_is_in_the_core_or_has_its_extra():
    in_core = {Requirement(each).name.replace("-", "_") for each in CORE["dependencies"]}
    brought_along = {"pydantic_core", "yaml"}  # by pydantic and pyyaml
    known = {*sys.stdlib_module_names, *in_core, *brought_along, "oncall_env"}
    assert set(imported_libraries()) - known == set(EXTRA_OF)
    assert set(EXTRA_OF.values()) <= {
        "server",
        *WHOLE["optional-dependencies"],
        *CORE["optional-dependencies"],
    }


@pytest.mark.parametrize(
    ("library", "is_core", "advice"),
    [
        ("ray", False, "In the checkout, run: pip install '.[ray]'"),
        ("verifiers", False, "pip install './distributions/core[verifiers]'"),
        ("ray", True, "Run: pip install 'oncall-env-core[ray]'"),
        ("fastapi", True, "pip uninstall oncall-env-core && pip install ."),
        ("torch", True, "pip uninstall oncall-env-core && pip install '.[train]'"),
    ],
)
def test_the_advice_suits_the_distribution(library, is_core, advice, tmp_path, monkeypatch):
    if is_core:
        (folder := tmp_path / "oncall_env_core-1.dist-info").mkdir()
        (folder / "METADATA").write_text("Name: oncall-env-core\nProvides-Extra: ray\n")
        monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ModuleNotFoundError) as raised, naming_extras(), naming_extras():
        import_module(library)
    assert str(raised.value).startswith(f"{library} is missing. ")
    assert str(raised.value).endswith(advice)


def test_a_mistake_of_our_own_is_not_blamed_on_the_installation():
    with pytest.raises(ModuleNotFoundError, match="No module named"), naming_extras():
        import_module("oncall_env.nothing")


@pytest.mark.parametrize(
    ("library", "command", "advice"),
    [
        ("matplotlib", "report run --out out --figures svg", "'.[figures]'"),
        ("ray", "eval --agent expert --tasks easy --ray 127.0.0.1:0 --out run", "'.[ray]'"),
    ],
)
def test_a_command_names_what_it_lacks_in_one_line(library, command, advice, scratch):
    code = f"import sys; sys.modules[{library!r}] = None; from oncall_env.cli import main; sys.exit(main())"
    result = subprocess.run([sys.executable, "-c", code, *command.split()], capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n"), advice in result.stderr) == (2, 1, True)
