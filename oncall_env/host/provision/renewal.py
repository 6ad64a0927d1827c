"""How a host renews its certificate: what runs certbot, and where the hook is that tells the proxy."""

from enum import Enum, auto
from typing import NamedTuple

from oncall_env.common.rng import stream
from oncall_env.host.layout import File, Layout, Symlink
from oncall_env.host.machine import Host
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.unit_files import ADMIN_UNITS

DEPLOY_HOOKS = "/etc/letsencrypt/renewal-hooks/deploy"
_SERVICE = "[Unit]\nDescription=Certbot\n\n[Service]\nType=oneshot\n"
_TIMED = """\
[Unit]
Description=Renew certificates

[Timer]
OnCalendar=*-*-* {hour:02}:{minute:02}:00
Persistent=true

[Install]
WantedBy=timers.target
"""


class HookPlace(Enum):
    OPTION = auto()
    SETTING = auto()  # in the certificate's renewal file
    SCRIPT = auto()


class Renewal(NamedTuple):
    domain: str
    hook: str  # a command line, or none
    place: HookPlace = HookPlace.OPTION
    name: str = "certbot"  # of the job, or of the timer
    by_timer: bool = False
    hour: int = 1
    minute: int = 40

    @property
    def job(self) -> str:
        """The file that runs certbot."""
        return f"{ADMIN_UNITS}/{self.name}.service" if self.by_timer else f"/etc/cron.d/{self.name}"

    @property
    def script(self) -> str:
        return f"{DEPLOY_HOOKS}/reload-proxy"

    def files(self) -> dict[str, Layout]:
        hooks = dict.fromkeys(HookPlace, "") | {self.place: self.hook}
        option, setting, script = hooks.values()
        command = "certbot -q renew" + f" --deploy-hook '{option}'" * bool(option)
        settings = "[renewalparams]\n" + f"renew_hook = {setting}\n" * bool(setting)
        files: dict[str, Layout] = {f"/etc/letsencrypt/renewal/{self.domain}.conf": settings}
        if script:
            files[self.script] = File(f"#!/bin/sh\n{script}\n", mode=0o755)
        if not self.by_timer:
            return files | {self.job: f"{self.minute} {self.hour} * * * root {command}\n"}
        timer = f"{ADMIN_UNITS}/{self.name}.timer"
        return files | {
            self.job: f"{_SERVICE}ExecStart=/usr/bin/{command}\n",
            timer: _TIMED.format(hour=self.hour, minute=self.minute),
            f"{ADMIN_UNITS}/timers.target.wants/{self.name}.timer": Symlink(timer),
        }


def renewal_of(host: Host) -> Renewal:
    """As it was set up."""
    site, draw = host.site, stream(host.seed, "renewal")
    plain = Renewal(site.domain, proxy_of(site).renewal_hook(site.domain))
    if site.plain:
        return plain
    return plain._replace(
        place=draw.choice(list(HookPlace)),
        name=draw.choice(["certbot", "letsencrypt", "renew-certs"]),
        by_timer=draw.random() < 0.5,
        hour=draw.randrange(1, 4),
        minute=draw.randrange(60),
    )
