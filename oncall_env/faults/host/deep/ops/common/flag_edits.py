"""The expert's edits of the file of flags, in any of its formats."""

from shlex import quote

from oncall_env.faults.host.deep.ops.common.handbook import FileChange
from oncall_env.host.programs.service.formats import Value
from oncall_env.host.provision.operations.flags import text_of


def _header(tenant: str) -> str:
    """An address for sed: the line that opens a section, in any format."""
    return f"/^[^a-z]*{tenant}[^a-z]*$/"


def new_line(path: str, key: str, value: Value, tenant: str, below: str = "") -> FileChange:
    """Add a key to a section: at its top, or below another key."""
    line = next(each for each in text_of(path, {f"s.{key}": value, "s.last": 0}).splitlines() if key in each)
    script = (
        f"{_header(tenant)},/{below}/s/.*{below}.*/&\\n{line}/"
        if below
        else f"{_header(tenant)}s/$/\\n{line}/"
    )
    return FileChange(path, f"sed -i {quote(script)} {path}")


def replaced(path: str, section: str, key: str, old: str, new: str) -> FileChange:
    """Change the value of a key that a section has."""
    script = f"{_header(section)},/{key}/s/\\({key}.*\\){old}/\\1{new}/"
    return FileChange(path, f"sed -i {quote(script)} {path}")
