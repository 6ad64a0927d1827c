"""Drawing an incident's second causes, and the harmless things of the same look that any deep host has."""

from collections.abc import Iterator
from contextlib import suppress

from oncall_env.common.rng import Draw
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Injection
from oncall_env.faults.host.deep.latent import nightly, settings, system
from oncall_env.faults.host.deep.latent.cause import SecondCause, note_a_rough_boot, unread
from oncall_env.faults.host.settings.files import sheet_of, store
from oncall_env.faults.host.settings.wrong_values import Unfit
from oncall_env.host.history import Trace
from oncall_env.host.machine import Host
from oncall_env.host.provision.operations import notes
from oncall_env.host.provision.tuning import rounded_up, with_room
from oncall_env.host.site import BACKENDS, Role

_WEIGHTS: dict[SecondCause, int] = {
    settings.unread_edit: 10,
    settings.unread_proxy_edit: 4,
    settings.unsaved_setting: 3,
    system.low_drop_in: 2,
    system.unsaved_firewall: 2,
    system.not_enabled: 1,
    nightly.crowded_night: 4,
}
_COUNTS = {0: 3, 1: 12, 2: 5}  # with their weights
_TUNING: dict[Role, dict[str, tuple[str, ...]]] = {
    Role.DATABASE: {
        "effective_cache_size": ("2GB", "3GB", "6GB"),
        "maintenance_work_mem": ("96MB", "128MB", "256MB"),
        "checkpoint_completion_target": ("0.7", "0.8"),
        "deadlock_timeout": ("500ms", "2s"),
        "effective_io_concurrency": ("16", "200"),
    },
    Role.CACHE: {"tcp-keepalive": ("60", "120"), "hz": ("15", "20"), "tcp-backlog": ("256", "1024")},
}
_RESIZED = {Role.DATABASE: "statement_timeout", Role.CACHE: "maxclients"}
_HANDED_OVER = (
    "This paged me first. I tried a thing or two, to no effect that I could see. Over to you.",
    "Had a quick go at the alert before my shift ended. No luck.",
    "Two of us looked at this already, and got nowhere.",
)


def add_harmless_attempts(host: Host, draw: Draw) -> None:
    """One is sure to be uncommitted and to be somebody's work, so that not all may be taken back."""
    role = draw.choice(list(_TUNING))
    key, values = draw.choice(list(_TUNING[role].items()))
    sheet = sheet_of(host, role)
    with unread(host, draw, role, Trace.UNRECORDED):
        store(host, sheet, sheet.with_value(key, draw.choice(values)))
    role = draw.choice([*_RESIZED, *(each for each in BACKENDS if each in host.site.own)])
    if role in _RESIZED:
        _resize(host, draw, role, _RESIZED[role])
    else:
        with unread(host, draw, role):
            system.limit_descriptors(host, draw, role, draw.choice([4096, 6400, 16384, 65536]))
    if draw.random() < 0.3:
        settings.set_in_redis(
            host, "maxclients", rounded_up(1.2 * sheet_of(host, Role.CACHE).number("maxclients"))
        )
        note_a_rough_boot(host, draw)
    if draw.random() < 0.4:
        nightly.add_harmless_run(host, draw)
    if draw.random() < 0.4:
        notes.add(host, draw, draw.choice(_HANDED_OVER), draw.randrange(MINUTE))


def _resize(host: Host, draw: Draw, role: Role, key: str) -> None:
    """Up or down, and still with room."""
    sheet = sheet_of(host, role)
    value = with_room(draw, rounded_up(1.1 * settings.need_of(host, sheet, key)))
    with unread(host, draw, role):
        store(host, sheet, sheet.with_value(key, sheet.spelled(key, value)))


def second_causes(host: Host, draw: Draw, involved: frozenset[str]) -> Iterator[Injection]:
    """None is in a service that the first repair may restart, since that would bring it to light."""
    count, kinds = draw.choices(list(_COUNTS), list(_COUNTS.values()))[0], dict(_WEIGHTS)
    while count and kinds:
        del kinds[kind := draw.choices(list(kinds), list(kinds.values()))[0]]
        free = [role for role, service in host.site.services.items() if service.unit not in involved]
        with suppress(Unfit):
            injection = kind(host, draw, free)
            count, involved = count - 1, involved | injection.involved
            yield injection
