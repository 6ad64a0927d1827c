import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import oncall_env

# Each package's `__init__` says why these have to import each other.
CIRCLES = {
    "host": {
        "machine",
        "processes",
        "program",
        "systemd",
        "unit_lifecycle",
        "unit_process",
        "unit_state",
        "unit_timers",
        "timers",
        "cron",
        "memory",
        "network",
        "users",
    },
    "cluster": {"programs", "state"},
}


def imports_within(package):
    """For each module, the modules of its package that it imports, for types alone or not."""
    root, prefix = Path(oncall_env.__file__).parent / package, f"oncall_env.{package}."
    paths = {
        ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): path
        for path in root.rglob("*.py")
    }
    graph = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text())):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                name = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
                if name.startswith(prefix):
                    name = name.removeprefix(prefix)
                    graph[module].add(name if name in paths else name.rpartition(".")[0])
    return graph


@pytest.mark.parametrize("package", CIRCLES)
def test_no_other_module_is_in_an_import_circle(package):
    graph, circle, sorter = imports_within(package), CIRCLES[package], TopologicalSorter()
    assert all(graph[module] & circle for module in circle)
    for module, imported in graph.items():
        if module in circle:
            sorter.add("the circle", *imported - circle)
        else:
            sorter.add(module, *("the circle" if other in circle else other for other in imported))
    sorter.prepare()  # its CycleError names the modules
