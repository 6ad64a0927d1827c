"""Turn off each of the graders' checks in turn, and list those that no test misses.

    python -m tests.graders.mutations [--remember]

The checks are found in the source, so a new one is held to this without being listed. The graders are
loaded with a switch on each. A test that passes, and in which a check fires, is run again with that check
off. `--remember` notes which test then failed, to be tried first next time. The notes only save the search.
"""

import ast
import json
import re
import sys
from functools import partial
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from zlib import crc32

import pytest
from _pytest.runner import runtestprotocol

ROOT = Path(__file__).parents[2]
HINTS = Path(__file__).with_name("mutation_hints.json")
FILES = sorted(ROOT.glob("oncall_env/graders/**/*.py"))
# These turn findings into a score, so each of their conditions is a check.
DECIDING = ("repair.py", "record.py", "reward.py", "outcome.py", "payment.py", "evidence_check.py")
# Shortcuts, which change no grade: without one, the longer way comes to the same.
SHORTCUTS = {
    "host/outcome.py": (
        "problems",
        "outcome.problems",
        "host.changes.entries",
        "_has_unread_settings(host)",
        "node",
        "read[1].get(node.number) != node",
    ),
    "cluster/outcome.py": ("not problems", 'incident.scenario.verdict == "fixed"'),
    "differences/disguises.py": ('yield b""',),
    "graders/record.py": ("fact in self.seen", "fact not in self.shown", "any(map(pattern.search, sources))"),
    "graders/evidence_check.py": ("not any(text in word for word in origin.argv)",),
}


class Switchboard:
    def __init__(self):
        self.checks = []  # a description of each
        self.fired = set()
        self.off = None

    def value(self, check, value, when_off):
        if bool(value) != when_off:
            self.fired.add(check)
        return when_off if check == self.off else value

    def items(self, check, items):
        for item in items:
            self.fired.add(check)
            if check != self.off:
                yield item


class Wiring(ast.NodeTransformer):
    """A check is a finding that is yielded, a source of findings that is gathered, or a condition."""

    def __init__(self, board, path):
        self.board, self.path = board, path
        self.source = path.read_text()

    def switch(self, method, node, *arguments):
        name = f"{self.path.parent.name}/{self.path.name}"
        text = " ".join(ast.get_source_segment(self.source, node).split())
        if text in SHORTCUTS.get(name, ()):
            return None
        self.board.checks.append(f"{name}:{node.lineno}: {text[:120]}")
        call = ast.parse(f"_board.{method}({len(self.board.checks) - 1})", mode="eval").body
        call.args += arguments
        return ast.copy_location(call, node)

    def items(self, node):
        return self.switch("items", node, node) or node

    def condition(self, node, when_off=False):
        if self.path.name not in DECIDING or isinstance(node, ast.BoolOp):
            return node
        return self.switch("value", node, node, ast.Constant(when_off)) or node

    def visit_Expr(self, node):
        self.generic_visit(node)
        if not isinstance(node.value, ast.Yield):
            return node
        test = self.switch("value", node, ast.Constant(True), ast.Constant(False))
        return ast.If(test, [node], []) if test else node

    def visit_YieldFrom(self, node):
        node.value = self.items(self.visit(node.value))
        return node

    def visit_List(self, node):
        self.generic_visit(node)
        for element in node.elts:
            if isinstance(element, ast.Starred) and isinstance(element.value, ast.Call | ast.GeneratorExp):
                element.value = self.items(element.value)
        return node

    def visit_AugAssign(self, node):
        if ast.unparse(node.target).endswith("reasons"):
            return node
        self.generic_visit(node)
        if ast.unparse(node.target) in ("harms", "problems"):
            node.value = self.items(node.value)
        return node

    def visit_If(self, node):
        if all(ast.unparse(line).startswith("self.reasons") for line in node.body) and not node.orelse:
            return node
        self.generic_visit(node)
        node.test = self.condition(node.test)
        return node

    def visit_BoolOp(self, node):
        self.generic_visit(node)
        node.values = [self.condition(value, isinstance(node.op, ast.And)) for value in node.values]
        return node

    def visit_JoinedStr(self, node):
        return node


class Importer:
    def __init__(self, board, paths):
        self.board = board
        self.trees = {
            str(p): ast.fix_missing_locations(Wiring(board, p).visit(ast.parse(p.read_text()))) for p in paths
        }

    def find_spec(self, name, path=None, target=None):
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin not in self.trees:
            return None
        board, code = self.board, compile(self.trees[spec.origin], spec.origin, "exec")

        class Loader(SourceFileLoader):
            def exec_module(self, module):
                module._board = board
                exec(code, vars(module))

        spec.loader = Loader(name, spec.origin)
        return spec


class Trial:
    """A pytest plugin."""

    def __init__(self, board, hints):
        self.board, self.hints = board, hints
        self.missed_by = {}  # a test for each check
        self.fired = {}  # in each test that passes with every check on
        self.failing = set()

    def passes(self, item, off):
        self.board.off, self.board.fired = off, set()
        return not any(report.failed for report in runtestprotocol(item, log=False))

    def checks_in(self, item):
        if item not in self.fired:
            passed = self.passes(item, None)
            self.fired[item] = self.board.fired if passed else set()
            self.failing |= set() if passed else {item.nodeid}
        return self.fired[item]

    def search(self, check, items):
        for item in items:
            if check in self.checks_in(item) and not self.passes(item, check):
                self.missed_by[check] = item.nodeid
                return

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        for check, description in enumerate(self.board.checks):
            hinted = self.hints.get(without_line(description), [])
            self.search(check, sorted(session.items, key=partial(distance, hinted)))
        return True


def without_line(description):
    return re.sub(r":\d+:", ":", description, count=1)


def digest(test_id):
    """Some ids hold a whole command line."""
    return f"{test_id.partition('[')[0].removeprefix('tests/graders/')} {crc32(test_id.encode()):08x}"


def distance(hinted, item):
    """After the hinted tests come their other rows, since an id changes with the host that it names."""
    own = digest(item.nodeid)
    return own not in hinted, own.split()[0] not in (each.split()[0] for each in hinted)


def main(paths, tests, remember=False):
    board = Switchboard()
    sys.meta_path.insert(0, Importer(board, paths))
    trial = Trial(board, json.loads(HINTS.read_text()))
    status = pytest.main([*tests, "-qq", "--tb=no", "-p", "no:cacheprovider"], plugins=[trial])
    for name in sorted(trial.failing):
        print(f"Fails with every check on: {name}")
    hints = {}
    for check, description in enumerate(board.checks):
        if check in trial.missed_by:
            hints.setdefault(without_line(description), []).append(digest(trial.missed_by[check]))
        else:
            print(f"No test misses {description}")
    if remember:
        lines = ",\n".join(f"{json.dumps(check)}: {json.dumps(tests)}" for check, tests in hints.items())
        HINTS.write_text(f"{{\n{lines}\n}}\n")
    print(f"{len(trial.missed_by)} of {len(board.checks)} checks are missed when off.")
    return int(bool(status or trial.failing or len(trial.missed_by) < len(board.checks)))


if __name__ == "__main__":
    sys.exit(
        main(FILES, [str(ROOT / "tests/graders"), "-k", "not test_every_check"], "--remember" in sys.argv)
    )
