"""Everyday commands on a simulated host and on its twin, compared by exit status and shape of output."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from oncall_env.commands import open_shell
from oncall_env.common.protocol import Dials, Setup
from oncall_env.env.backends.backend import STEP_SECONDS
from oncall_env.env.backends.repair import run_script
from oncall_env.host.site import Role, Site
from oncall_env.tasks.incidents.host import HostIncident
from oncall_env.tasks.specs import incident_of
from oncall_env.twin.guest.terminal import Terminal
from oncall_env.twin.staging.replay import RealHost

EVERYDAY = Path(__file__).with_name("everyday.txt")
KNOWN_DIFFERENCES = Path(__file__).with_name("known_differences.txt")
# The commands name nginx, and read the usual keys of a config with jq.
HEALTHY = Setup(task_id="false_alarm", seed=0, dials=Dials(proxies=("nginx",), runtimes=("node",), twins=0))
_WORDS_COMPARED = 3


class Line(NamedTuple):
    text: str
    is_exact: bool  # its output depends on nothing that two hosts of one seed differ in


class Answer(NamedTuple):
    output: str
    status: int


class Compared(NamedTuple):
    line: Line
    simulated: Answer
    real: Answer

    @property
    def difference(self) -> str | None:
        simulated, real = self.simulated, self.real
        if simulated.status != real.status:
            return f"exit status {simulated.status}, and really {real.status}"
        if self.line.is_exact:
            return None if simulated.output == real.output else "other output"
        if bool(simulated.output.strip()) != bool(real.output.strip()):
            return "output on only one"
        shapes, real_shapes = _shapes(simulated.output), set(_shapes(real.output))
        return None if 2 * sum(shape in real_shapes for shape in shapes) >= len(shapes) else "another shape"


def _shapes(output: str) -> list[tuple[str, ...]]:
    """How each line begins: with numbers, paths or other words."""

    def kind(word: str) -> str:
        return "path" if word.startswith("/") else "number" if re.match(r"\W*\d", word) else "word"

    return [tuple(map(kind, line.split()[:_WORDS_COMPARED])) for line in output.splitlines() if line.strip()]


def read_lines(path: Path = EVERYDAY) -> list[Line]:
    """Each starts with `= ` if it is exact, or else with `~ `. Other lines are comments."""
    rows = path.read_text(encoding="utf-8-sig").splitlines()
    return [Line(row[2:], row[0] == "=") for row in rows if row.startswith(("= ", "~ "))]


def known_differences() -> set[str]:
    """The lines that may differ. Each stands under a comment with the reason."""
    return {line.text for line in read_lines(KNOWN_DIFFERENCES)}


def _exports(site: Site) -> str:
    """The variables through which the lines name what differs by seed."""
    app = site[Role.APP]
    variables = {
        "APP": app.name,
        "APP_PORT": app.port,
        "APP_CONFIG": app.config,
        "APP_LOG": app.log,
        "APP_ROOT": site.app_root,
        "DOMAIN": site.domain,
        "DATA": site.data_mount,
        "DB": site.database,
        "TABLE": site.resource,
        "REDISCLI_AUTH": site.credentials[Role.CACHE].secret,
    }
    return f"export {' '.join(f'{name}={quote(str(value))}' for name, value in variables.items())}; cd /tmp"


def compare(lines: Sequence[Line], setup: Setup = HEALTHY) -> Iterator[Compared]:
    """In order, in one shell on each."""
    incident = incident_of(setup)
    assert isinstance(incident, HostIncident)
    host = incident.world.fork()
    with closing(RealHost(incident)) as real, closing(open_shell(host)) as shell:
        terminal = Terminal(real.guest)
        shell.run(_exports(host.site))
        terminal.run(_exports(host.site))
        for line in lines:
            result = shell.run(line.text)
            host.idle(STEP_SECONDS, run_script)
            yield Compared(line, Answer(result.output, result.exit_code), Answer(*terminal.run(line.text)))
        terminal.close()
