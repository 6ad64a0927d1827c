"""What faults and experts need of any proxy: a request in its log, and a limit in its config."""

from typing import NamedTuple

from oncall_env.common.protocol import Play
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import Stumped, run
from oncall_env.host.programs.proxy_limits import Limit, LimitKey


def request_pattern(request: str, status: str) -> str:
    """For a fact: a log's line with both patterns. Proxies differ in which comes first."""
    return rf"{request}.*\b{status}\b|\b{status} .*{request}"


class FoundLimit(NamedTuple):
    """The line of the proxy's config that puts a limit in force."""

    key: LimitKey
    path: str
    line: int
    value: int  # in bytes, milliseconds or requests

    def set_to(self, value: int | str) -> str:
        """A command that writes a value, or any text, in its place. It reloads nothing."""
        spelled = value if isinstance(value, str) else self.key.spell(value)
        return f"sed -i -E '{self.line}s/({self.key.before})[0-9]+[a-zA-Z]*/\\1{spelled}/' {self.path}"


def find_limit(survey: Survey, limit: Limit) -> Play[FoundLimit]:
    """Read every line that sets the limit, and return the innermost."""
    key = survey.proxy.limits[limit]
    rows = yield from run(f"grep -HnE '{key.before}' {survey.proxy.config_files}")
    for row in reversed(rows.splitlines()):
        if (value := key.value_in(row)) is not None:
            path, line, _ = row.split(":", 2)
            return FoundLimit(key, path, int(line), value)
    raise Stumped(key.name)
