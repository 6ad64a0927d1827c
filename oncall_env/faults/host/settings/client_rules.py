"""Making the application's rule in pg_hba.conf wrong."""

import posixpath
import re

from oncall_env.common.rng import Draw
from oncall_env.faults.host.settings import slips
from oncall_env.faults.host.settings.table import Row, Way
from oncall_env.faults.host.settings.wrong_values import old_address
from oncall_env.host.machine import Host
from oncall_env.host.network import LOOPBACK
from oncall_env.host.programs.postgres import hba
from oncall_env.host.provision.conventions import database_name
from oncall_env.host.provision.releases import restart
from oncall_env.host.site import Role

FIELDS = ("type", "database", "user", "address", "method")


def rule_line(fields: list[str]) -> str:
    return "{:7} {:13} {:13} {:15} {}".format(*fields)


def spoil(host: Host, row: Row, draw: Draw) -> str:
    """Returns a regular expression for the line that is wrong, or for one that is left."""
    site = host.site
    path, user = (
        f"{posixpath.dirname(site[Role.DATABASE].config)}/pg_hba.conf",
        site.credentials[Role.DATABASE].user,
    )
    lines = (text := host.fs.text(path)).splitlines()
    at = next(rule.line for rule in hba.parse(text, path) if rule.fits(LOOPBACK, site.database, user)) - 1
    fields = dict(zip(FIELDS, lines[at].split(), strict=True))
    if row.way is Way.MISSING:
        del lines[at]
        at -= 1
    elif row.way is Way.OVERRIDDEN:
        names = [draw.choice(["all", name]) for name in (site.database, user)]
        lines.insert(at, rule_line(["host", *names, draw.choice(row.value.split("|")), "reject"]))
    else:
        drawn = {
            "<name>": database_name(draw),
            "<address>": f"{old_address(host, draw)}/32",
            "": slips.typos_in(fields[row.key], draw)[0],
        }
        choice = draw.choice(row.value.split("|"))
        lines[at] = rule_line([*(fields | {row.key: drawn.get(choice, choice)}).values()])
    host.fs.write(path, "".join(f"{line}\n" for line in lines).encode())
    restart(host, Role.DATABASE)
    return r"\W+".join(map(re.escape, lines[at].split()))
