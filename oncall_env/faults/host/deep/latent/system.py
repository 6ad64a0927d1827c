"""Units and firewall rules that are right only until the host boots."""

import re
from functools import partial

from oncall_env.causes import Cause
from oncall_env.common.rng import Draw
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.deep.latent.cause import before_the_boot, note_a_rough_boot, one_of, unread
from oncall_env.host.firewall import SAVED_RULES, parse_saved
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.processes import FIRST_LEAKED_FD
from oncall_env.host.provision.drop_ins import new_drop_in
from oncall_env.host.provision.innocent_twins import rules
from oncall_env.host.site import BACKENDS, Role
from oncall_env.host.unit_files import WANTED_AT_BOOT, enablement, read_unit


def limit_descriptors(host: Host, draw: Draw, role: Role, most: int) -> None:
    """In a new drop-in. Nothing is reloaded."""
    text = f"[Service]\nLimitNOFILE={most}\n"
    plant(host.fs, new_drop_in(host, draw, host.site[role].unit, text), text)


def _has_descriptors(name: str, host: Host) -> bool:
    unit = read_unit(host.fs, name)
    return bool(unit and unit.number("LimitNOFILE", 1024) > FIRST_LEAKED_FD)


def low_drop_in(host: Host, draw: Draw, free: list[Role]) -> Injection:
    """It was written lately and never loaded, or it struck at the last boot and prlimit hides it."""
    role, most = one_of(draw, free, *BACKENDS), draw.choice([32, 50, 60, FIRST_LEAKED_FD, FIRST_LEAKED_FD])
    service, is_old = host.site[role], draw.random() < 0.4
    with before_the_boot(host, draw) if is_old else unread(host, draw, role):
        limit_descriptors(host, draw, role, most)
    if is_old:
        host.systemd.daemon_reload()
        note_a_rough_boot(host, draw)
    return Injection(
        service.name,
        (Fact(f"how many files the unit of {service.name} allowed", rf"LimitNOFILE={most}\b"),),
        (partial(_has_descriptors, service.unit),),
        frozenset({service.unit}),
        other_causes=frozenset({Cause.TOO_MANY_OPEN_FILES}),
        name=f"{'unsaved_repair' if is_old else 'unread_edit'}.unit.LimitNOFILE",
    )


def _is_enabled(unit: str, host: Host) -> bool:
    return enablement(host.fs, unit) == "enabled"


def not_enabled(host: Host, draw: Draw, free: list[Role]) -> Injection:
    """A service did not come up at the last boot, and was only started."""
    units = filter(None, (read_unit(host.fs, each.unit) for each in host.site.own.values()))
    pulled_in = {name for unit in units for key in ("Wants", "Requires") for name in unit.words(key)}
    alone = [role for role in free if host.site[role].unit not in pulled_in]
    service = host.site[one_of(draw, alone, *BACKENDS, Role.WORKER, Role.CONSUMER)]
    with before_the_boot(host, draw):
        host.fs.remove_tree(f"{WANTED_AT_BOOT}/{service.unit}")
    note_a_rough_boot(host, draw)
    return Injection(
        service.name,
        (Fact(f"that {service.name} was not enabled", rf"^disabled$|{service.name}\b.*\bdisabled"),),
        (partial(_is_enabled, service.unit),),
        frozenset({service.unit}),
        other_causes=frozenset({Cause.SERVICE_STOPPED}),
        name="unsaved_repair.unit.disabled",
    )


def _lets_calls_through(port: int, host: Host) -> bool:
    try:
        saved = parse_saved(host.fs.text(SAVED_RULES))
    except (OSError, ValueError):
        return False
    return not any(rule.port == port and rules.drops_calls(rule) for rule in saved.rules)


def unsaved_firewall(host: Host, draw: Draw, free: list[Role]) -> Injection:
    """A rule that dropped the application's calls was deleted, and is still among the saved ones."""
    in_force, port = host.firewall, draw.choice(rules.called_ports(host))
    rule = rules.draw_rule(draw, port, is_harmless=False)
    with before_the_boot(host, draw):
        rules.insert(host, draw, rule)
    host.firewall = in_force
    note_a_rough_boot(host, draw)
    return Injection(
        "firewall",
        (Fact("which rule was saved and not in force", re.escape(rule.comment)),),
        (partial(_lets_calls_through, port),),
        frozenset(),
        frozenset({"iptables", "netfilter-persistent", "rules.v4"}),
        frozenset({Cause.NETWORK_FAILURE}),
        "unsaved_repair.firewall",
    )
