"""A program's settings as a table, which checks its config, answers its clients and guides the grader.

The first six columns of a `settings.tsv` are facts about the real program, and the others about the model.
"""

import re
from importlib.resources import files
from typing import NamedTuple

CAPACITY = "capacity"  # what a limit protects, which has to stay near what the traffic needs


class InvalidSetting(Exception):
    """The program would refuse it. The message is the program's own."""


class Setting(NamedTuple):
    """One key. Its values are text, in the one spelling that the program itself would give them."""

    name: str
    type: str
    unit: str  # of its numbers
    default: str
    accepts: str  # `LOW..HIGH` or `ONE|OTHER`, where the type does not say it all
    context: str  # what a change takes, such as a restart
    effect: str = ""  # what it does in the model
    modelled: str = ""  # the values whose whole effect that is: `LOW..HIGH`, or a regular expression
    protects: str = ""  # access, data, logs or capacity

    @property
    def limits(self) -> tuple[str, str] | None:
        low, dots, high = self.accepts.partition("..")
        return (low, high) if dots else None

    def allows(self, value: str) -> bool:
        """Whether the real program accepts a value of the right type."""
        return not self.accepts or _is_among(value, self.accepts)

    def is_modelled(self, value: str) -> bool:
        if re.fullmatch(r"-?\d+\.\.\d+", self.modelled):
            return bool(re.fullmatch(r"-?[0-9]{1,30}", value)) and _is_among(value, self.modelled)
        return bool(self.modelled and re.fullmatch(self.modelled, value))


def _is_among(value: str, values: str) -> bool:
    low, dots, high = values.partition("..")
    return float(low) <= float(value) <= float(high) if dots else value in values.split("|")


def read_table(package: str) -> dict[str, Setting]:
    """The `settings.tsv` of a program's package, by name in lower case."""
    _, *lines = files(package).joinpath("settings.tsv").read_text("utf-8").splitlines()
    return {(row := Setting(*line.split("\t"))).name.lower(): row for line in lines}
