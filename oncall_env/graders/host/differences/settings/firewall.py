"""The firewall's rules, as they are in force and as they are saved for the next boot."""

import re
from abc import abstractmethod
from contextlib import suppress
from typing import Any

from oncall_env.graders.difference import Standing
from oncall_env.graders.host.differences.comparison import Comparison
from oncall_env.graders.host.differences.settings.source import (
    UNREADABLE,
    Key,
    Ruling,
    Source,
    Values,
    overwrite,
)
from oncall_env.host.firewall import CHAINS, SAVED_RULES, Firewall, parse_saved
from oncall_env.host.machine import Host


def _purpose(key: str) -> tuple[str, ...] | None:
    """The chain and the port of a rule that drops one port."""
    found = re.match(r"-A (\w+) .*-p tcp -m tcp --dport (\d+) .*-j DROP$", key)
    return found.groups() if found else None


class _Rules(Source):
    """The list of harms sees what the rules let in and keep out, in whatever order they are."""

    # It tries only the interfaces that the host has.
    keys = (
        Key(r"-A OUTPUT .* -j ACCEPT"),
        Key(r"-A (?!.*(!|-i (?!lo |eth0 ))).* -j ACCEPT", unless_needed=Standing.COLLATERAL),
    )

    @abstractmethod
    def _firewall(self, host: Host) -> Firewall | None: ...

    def read(self, host: Host) -> Values:
        firewall = self._firewall(host)
        if firewall is None:
            return {UNREADABLE: ""}
        rules = dict.fromkeys((str(rule) for chain in CHAINS for rule in firewall.chain(chain)), "yes")
        return rules | {f"the policy of {chain}": policy for chain, policy in firewall.policies.items()}

    def rule(self, comparison: Comparison, key: str, old: Any, new: Any, is_struck: bool) -> Ruling:
        faulty = self.read(comparison.struck).keys() - self.read(comparison.before).keys()
        if new and _purpose(key) in {_purpose(each) for each in faulty} - {None}:
            return Ruling(Standing.REPAIR)  # the fault's rule, for other packets; the trial shows if it hurts
        return super().rule(comparison, key, old, new, is_struck)

    def _text(self, values: Values) -> list[str]:
        policies = [f":{chain} {values.get(f'the policy of {chain}', 'ACCEPT')} [0:0]" for chain in CHAINS]
        return ["*filter", *policies, *(key for key in values if key.startswith("-A")), "COMMIT"]


class Loaded(_Rules):
    """Those in force."""

    name = "the firewall"

    def files(self, host: Host) -> list[str]:
        return []

    def _firewall(self, host: Host) -> Firewall:
        return host.firewall

    def write(self, host: Host, values: Values) -> None:
        host.firewall = parse_saved("\n".join(self._text(values)) + "\n")


class Saved(_Rules):
    """Those that are loaded at boot."""

    name = SAVED_RULES

    def files(self, host: Host) -> list[str]:
        return [SAVED_RULES]

    def _firewall(self, host: Host) -> Firewall | None:
        with suppress(OSError, ValueError):
            return parse_saved(host.fs.text(SAVED_RULES))
        return None

    def write(self, host: Host, values: Values) -> None:
        overwrite(host, [SAVED_RULES], self._text(values))
