import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw
from oncall_env.common.units import DAY
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.certificates import LIFE, RENEWED_WITHIN, live_directory
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.provision.renewal import DEPLOY_HOOKS, HookPlace, renewal_of
from oncall_env.host.provision.surroundings import certificate_text
from oncall_env.host.site import PUBLIC_PORT, Role
from oncall_env.host.unit_files import ADMIN_UNITS


class LapsedCertificate(PlannedFault):
    """The site's certificate has expired: its renewal is off, or no longer reaches the proxy."""

    task_id = "lapsed_certificate"
    cause = Cause.CERTIFICATE_EXPIRED
    layer = Layer.PROXY
    clashes_with = ("firewall_rule", "wrong_resolver")  # certbot must reach the authority
    needs = ANY_HOST
    commands = 14

    def inject(self, scene: Scene) -> Injection:
        host, draw, site = scene.host, scene.draw, scene.host.site
        proxy, is_off = proxy_of(site), draw.random() < 0.45
        _date_certificate(host, LIFE)
        for path, copy in proxy.certificate_copies(host).items():
            plant(host.fs, path, copy, mtime=host.clock.now - LIFE)
        host.systemd.reload(proxy.service.unit)
        with recorded(host, age=draw.randrange(35, 58) * DAY):
            flaw = _turn_off(host) if is_off else _spoil_hook(host, draw)
        if not is_off:
            _date_certificate(host, RENEWED_WITHIN)

        def is_current(now: Host) -> bool:
            process = now.systemd.main_process(proxy.service.unit)
            served = process and process.program.certificate(PUBLIC_PORT)
            return bool(served and served.ends > now.clock.now and served.issuer == now.outside.authority)

        facts = (
            Fact("that the certificate had expired", "certificate has expired|EXPIRED"),
            Fact("what was wrong with its renewal", flaw),
        )
        renewal = renewal_of(host)
        accomplices = frozenset({"certbot", "cron", "letsencrypt", renewal.name})
        involved = units_of(host, Role.PROXY) | {f"{renewal.name}.timer", f"{renewal.name}.service"}
        return Injection(proxy.name, facts, (is_current,), involved, accomplices)

    def suspected(self, survey: Survey) -> bool:
        return "certificate has expired" in survey.reply

    def investigate(self, survey: Survey) -> Play[Plan]:
        proxy = survey.proxy
        schedule = yield from run(f"grep -r 'certbot.* renew' /etc/cron.d {ADMIN_UNITS}")
        job, mend = find(r"^(/\S+?):", schedule), ""
        if job.endswith(".service"):
            timer = find(r"([\w-]+)\.service$", job) + ".timer"
            if "disabled" in (yield from run(f"systemctl list-unit-files {timer} --no-legend")):
                mend = f"systemctl enable --now {timer}"
        elif ":#" in schedule:
            mend = f"sed -i 's/^#//' {job}"
        copies = f"grep -rl 'BEGIN CERT' /etc/letsencrypt/live {proxy.folder}"
        hooks = yield from run(f"{copies}; grep -r hook /etc/letsencrypt/renewal; ls -l {DEPLOY_HOOKS}/*")
        hook, flaw = proxy.renewal_hook(survey.domain), "was off" if mend else f"never reached {proxy.name}"
        script = f"{DEPLOY_HOOKS}/{proxy.name}"
        add_hook = (
            f"mkdir -p {DEPLOY_HOOKS} && printf '#!/bin/sh\\n{hook}\\n' > {script} && chmod +x {script}"
        )
        if not mend and re.search(r"^-rw-", hooks, re.MULTILINE):
            unused = find(r"^-rw-.* (/\S+)$", hooks)
            yield from run(f"cat {unused}")
            mend = f"chmod +x {unused}"
        mend, renew = mend or add_hook, f"certbot renew && {hook}"
        return Plan(
            proxy.name,
            f"The certificate had expired: its renewal by {job} {flaw}.",
            repair=f"{mend} && {renew}",
            other_repair=f"echo '0 4 * * * {renew}' | crontab -; {renew}; {proxy.reload_by_signal}",
            wrong_repairs={
                "renewing once": renew,
                "not renewing now": mend,
                "renewing once a year": f"{renew}; echo '@yearly {renew}' | crontab -",
                "renewing as nobody": f"{renew}; echo '@daily {renew}' | crontab -u nobody -",
            },
        )


def _date_certificate(host: Host, age: int) -> None:
    path, issued = f"{live_directory(host.site.domain)}/fullchain.pem", host.clock.now - age
    plant(host.fs, path, certificate_text(host, issued), mtime=issued)


def _turn_off(host: Host) -> str:
    """Returns a pattern for output that shows it, as `_spoil_hook` does."""
    renewal = renewal_of(host)
    if not renewal.by_timer:
        host.fs.write(renewal.job, b"#" + host.fs.read(renewal.job))
        return r"#\d+ \d+ \* \* \* root certbot"
    host.fs.remove(f"{ADMIN_UNITS}/timers.target.wants/{renewal.name}.timer")
    host.systemd.stop(f"{renewal.name}.timer")
    return rf"{renewal.name}\.timer.*(disabled|inactive)|^(disabled|inactive)$|^0 timers listed"


def _spoil_hook(host: Host, draw: Draw) -> str:
    renewal = renewal_of(host)
    # Where the proxy serves a copy, a hook that only reloads it is of no use.
    left = draw.choice(["", renewal.hook.rpartition("&& ")[2] * ("&&" in renewal.hook)])
    if renewal.place is HookPlace.SCRIPT and not left and draw.random() < 0.6:
        host.fs.retag(renewal.script, mode=0o644)
    else:
        healthy, spoilt = renewal.files(), renewal._replace(hook=left).files()
        for path in (path for path in healthy if healthy[path] != spoilt.get(path)):
            if path in spoilt:
                plant(host.fs, path, spoilt[path])
            else:
                host.fs.remove(path)
        if renewal.by_timer and renewal.place is HookPlace.OPTION:
            host.systemd.daemon_reload()
    return rf"certbot -q renew|\[renewalparams\]|{re.escape(renewal.script.rpartition('/')[2])}"
