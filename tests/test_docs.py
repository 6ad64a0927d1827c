"""Runs the examples in the README, CONTRIBUTING.md and docs/, and checks their links and paths.

A block that opens with "```bash tested" or "```python tested" is run, and must succeed. A "```text" block
straight after it is the output to expect, where `...` stands for anything and spacing is free. A page's
examples run in order, in one empty directory, with `localhost:7860` standing for a live server.
A "```python standalone" block runs in a process of its own, for one that registers something.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest

from oncall_env import faults

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(
    r"^```(?P<kind>bash tested|python tested|python standalone)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)
DOCS = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = [page for page in DOCS if EXAMPLE.search(page.read_text(encoding="utf-8"))]
PACKAGE = ROOT / "oncall_env"
# The reader's commands, bound to this interpreter whether or not the package is installed in it.
PRELUDE = f"""
python() {{ {shlex.quote(sys.executable)} "$@"; }}
oncall-env() {{ python -m oncall_env "$@"; }}
"""


def run_bash(code):
    command = ["bash", "-euo", "pipefail", "-c", PRELUDE + code]
    environment = os.environ | {"COLUMNS": "200", "ONCALL_RESPONDER_HOME": "responder"}
    result = subprocess.run(command, input="", capture_output=True, text=True, env=environment)
    assert result.returncode == 0, f"{code}\n{result.stdout}{result.stderr}"
    return result.stdout


def run_python(code, names):
    with redirect_stdout(StringIO()) as output:
        exec(code, names)
    return output.getvalue()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_work(page, server_url, scratch):
    for name in ("inference.py", "train", "benchmarks"):
        (scratch / name).symlink_to(ROOT / name)
    names = {}
    for example in EXAMPLE.finditer(page.read_text(encoding="utf-8")):
        code = example["code"].replace("localhost:7860", server_url.removeprefix("http://"))
        if example["kind"] == "python standalone":
            code = f"python -c {shlex.quote(code)}"
        output = run_python(code, names) if example["kind"] == "python tested" else run_bash(code)
        expected = example["output"] or "..."
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(expected, output, flags), f"{code}\nprinted:\n{output}"


def prose(page):
    return re.sub(r"^(`{3,}).*?^\1$", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{path}#{anchor}"


def missing_paths(page):
    """A path starts at the repository's root or, if it is all of a `code span`, at the package's."""
    text = page.read_text(encoding="utf-8")
    paths = re.findall(r"(?<![\w/.-])(?:oncall_env|tests|docs|benchmarks|train|\.ci)/[\w/.-]*\w", text)
    paths = [path for path in paths if path != "oncall_env/oncall"]  # Inspect's name for the task
    paths += [f"benchmarks/{name}.py" for name in re.findall(r"\bbenchmarks\.(?!md)(\w+)", text)]
    for span in re.findall(r"`(\w[\w/.-]*)`", prose(page)):
        folder, slash, _ = span.partition("/")
        if span.endswith(".py") or (slash and (folder == "deploy" or (PACKAGE / folder).is_dir())):
            paths.append(span)
    return [path for path in paths if not (ROOT / path).exists() and not (PACKAGE / path).exists()]


@pytest.mark.parametrize("page", DOCS, ids=lambda page: page.name)
def test_a_pages_links_and_paths_exist(page):
    assert [*broken_links(page), *missing_paths(page)] == []


def test_a_wrong_link_or_path_is_noticed(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "# A `title`\n[a](#a-title) [b](#other) [c](gone.md) [d](https://example.com)\n"
        "`env/episode.py` `env/gone.py` `/etc/hosts`\n```\npytest tests/gone\n```\n"
    )
    assert list(broken_links(page)) == ["#other", "gone.md#"]
    assert missing_paths(page) == ["tests/gone", "env/gone.py"]


def test_the_diagram_has_every_package():
    diagram = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split("```")[1]
    packages = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    assert set(re.findall(r"(\w+)/", diagram)) == packages


def test_the_guide_names_all_that_a_faults_author_can_import():
    assert set(faults.__all__) <= set(re.findall(r"`(\w+)", prose(ROOT / "docs/writing-a-fault.md")))
