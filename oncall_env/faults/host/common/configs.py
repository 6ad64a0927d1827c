"""How the expert reads and edits a service's config, whatever its format."""

import re
from shlex import quote
from typing import Any, NamedTuple

from oncall_env.common.protocol import Play
from oncall_env.faults.host.common.steps import read_unit
from oncall_env.faults.reading import Stumped, run
from oncall_env.host.programs.service.config import read_values
from oncall_env.host.programs.service.dialects import recognised
from oncall_env.host.programs.service.formats import ConfigFormat, ConfigSyntaxError, Value


class ConfigFile(NamedTuple):
    """A service's config, as `cat` showed it."""

    path: str
    text: str

    @property
    def form(self) -> ConfigFormat:
        """Its format and its names. Raises Stumped if it does not parse."""
        try:
            return recognised(self.path, self.text)
        except ConfigSyntaxError:
            raise Stumped(self.path) from None

    @property
    def values(self) -> dict[str, Any]:
        """By `section.key`. Raises Stumped if it does not parse."""
        return dict(read_values(self.form, self.text))

    def setting(self, key: str, value: Value) -> str:
        """A command that gives a key which the file has another value."""
        form, values = self.form, self.values
        before, after = (form.dump(each).splitlines() for each in (values, values | {key: value}))
        changed = [
            (n, *pair) for n, pair in enumerate(zip(before, after, strict=True), 1) if pair[0] != pair[1]
        ]
        if not changed:
            return "true"
        [(number, old, new)] = changed
        old, new = old.strip(), new.strip()
        line = "" if self.text.count(old) == 1 else number
        script = "{}s|{}|{}|".format(
            line, re.sub(r"[]*^$\\[]", r"\\\g<0>", old), re.sub(r"[\\&|]", r"\\\g<0>", new)
        )
        return f"sed -i {quote(script)} {self.path}"


def read_config(name: str) -> Play[ConfigFile]:
    """Find a service's config in its unit, and read it."""
    path = (yield from read_unit(name)).config
    return ConfigFile(path, (yield from run(f"cat {path}")))
