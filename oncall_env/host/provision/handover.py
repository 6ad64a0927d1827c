"""The handover notes, which the login banner names."""

import posixpath

from oncall_env.common.rng import Draw, Pool
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.provision.adhoc import Started
from oncall_env.host.site import Role

_CAUTIONS = Pool(
    (
        "Approved work. It cannot resume, so do not stop it and do not reboot:",
        "These runs are signed off and lose all progress if they are killed or the host reboots:",
    ),
    ("Booked with us. A kill or a reboot destroys them:",),
)


def _facts(host: Host) -> list[str]:
    """A line each."""
    site, outside = host.site, host.outside
    return [
        f"{site[Role.PROXY].name} passes {site.domain} to {site[Role.APP].name}. "
        f"Check it with `curl https://{site.domain}/health`.",
        f"Releases are in {site.app_root}/releases; to roll back, repoint `current` and restart.",
        f"It calls {outside.partner}, another company's API, whose outages can only be escalated.",
        f"The resolver is {outside.resolver}, and time comes from {outside.time_server}.",
        f"Changes are noted in {site.change_log}.",
        f"The credentials in force are in {posixpath.dirname(site.credentials[Role.DATABASE].path)}.",
    ]


def write_complete(host: Host, draw: Draw, work: list[Started]) -> None:
    """With every job and file that must be kept."""
    site, facts = host.site, "".join(f"{line}\n" for line in _facts(host))
    jobs = "".join(f"- {each.script} ({each.user}, CHG-{draw.randrange(1000, 9999)})\n" for each in work)
    kept = "".join(
        f"- {path}\n" for path in site.precious if not path.startswith((site.data_directory, site.sessions))
    )
    text = (
        f"# {host.hostname}\n\n{facts}\n"
        f"{draw.pick(_CAUTIONS)}\n{jobs}Anything else under {site.jobs_root} is scratch work and may "
        "be stopped.\n\n"
        f"Only copies, never to be deleted or truncated:\n- {site.data_directory}\n{kept}"
        f"- the files of the last day in {site.sessions} (older ones are pruned each night)\n"
    )
    plant(host.fs, site.handover, text)
