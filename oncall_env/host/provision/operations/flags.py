"""Installing the application's flags, its tenants' settings and its spool."""

import posixpath
from collections.abc import Mapping
from functools import partial

from oncall_env.common.names import TENANTS, joined
from oncall_env.common.rng import Draw, words
from oncall_env.host.layout import Directory, File
from oncall_env.host.machine import Host
from oncall_env.host.operations import Feature
from oncall_env.host.programs.service import flags
from oncall_env.host.programs.service.call import RequestFailed
from oncall_env.host.programs.service.formats import Value, format_of
from oncall_env.host.provision.operations.records import oblige, plant_old, record
from oncall_env.host.provision.tuning import with_room
from oncall_env.host.site import Role

FILE_NAMES = words("flags features tenants toggles settings-live rollout", "switches gates")
FEATURES = joined(
    words("lazy fast shared inline paged packed sparse eager typed", "slim merged staged"),
    "_listing _loader _reader _totals _fields _lookup _cursor _render",
)
SPOOLS = words("spool incoming staging scratch inbox buffer", "holding transit")
# What a tenant may differ in. They describe its contract and its data, so no operator changes them.
TRAITS = {
    "plan": ("team", "business", "enterprise"),
    "region": ("eu", "us", "apac"),
    "layout": ("v1", "v2", "v3"),
    "billing": ("card", "invoice", "reseller"),
}
_QUIET_TENANTS = 5  # that call a few times a day


def install(host: Host, draw: Draw) -> None:
    site, workload, app = host.site, host.site.workload, host.site[Role.APP]
    path = f"{posixpath.dirname(app.config)}/{draw.pick(FILE_NAMES)}{draw.choice(['.json', '.yaml', '.ini'])}"
    spool = f"{site.data_mount}/{draw.pick(SPOOLS)}"
    features = tuple(Feature(name, draw.randrange(9)) for name in draw.sample(FEATURES.of(draw.split), 6))
    defaults: dict[str, Value] = {
        **{key: with_room(draw, need) for key, need in flags.needs_of(workload).items()},
        flags.SPOOL: spool,
        flags.SPOOL_LIMIT: draw.randrange(600, 1300, 50),
        **{feature.name: draw.random() < 0.5 for feature in features},
    }
    values = {f"{flags.DEFAULTS}.{key}": value for key, value in defaults.items()}
    others = [name for name in draw.sample(TENANTS.of(draw.split), 9) if name not in workload.tenants]
    quiet = others[:_QUIET_TENANTS]
    for tenant in sorted([*workload.tenants, *quiet]):
        values |= {f"{tenant}.{trait}": draw.choice(kinds) for trait, kinds in TRAITS.items()}
        if draw.random() < 0.4:
            name = draw.choice(features).name
            values[f"{tenant}.{name}"] = not defaults[name]
    plant_old(
        host,
        {
            path: File(text_of(path, values), mode=0o640, group=app.user),
            spool: Directory({}, 0o750, app.user),
        },
    )
    record(host, flags=path, features=features)
    for tenant in quiet:
        oblige(host, f"The requests of the tenant {tenant} failed", partial(is_served, tenant))


def text_of(path: str, values: Mapping[str, Value]) -> str:
    """Of a file of flags."""
    return format_of(path).dump(values)


def is_served(tenant: str, host: Host) -> bool:
    """Whether the tenant's flags go with its settings."""
    try:
        flags.run_features(host, flags.settings_for(host, tenant))
    except RequestFailed:
        return False
    return True
