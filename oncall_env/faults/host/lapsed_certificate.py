import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import DAY
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host import certificates
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.provision.surroundings import RENEWAL_JOB, certificate_text
from oncall_env.host.site import PUBLIC_PORT, Role

_HOOK = " --deploy-hook 'systemctl reload nginx'"


class LapsedCertificate(PlannedFault):
    """The site's certificate has expired: its renewal job is off, or no longer reloads nginx."""

    task_id = "lapsed_certificate"
    cause = Cause.CERTIFICATE_EXPIRED
    layer = Layer.PROXY
    clashes_with = ("firewall_rule", "wrong_resolver")  # certbot must reach the authority
    commands = 11

    def inject(self, scene: Scene) -> Injection:
        host, now, job = scene.host, scene.host.clock.now, scene.host.fs.text(RENEWAL_JOB)
        path, issued = (
            f"{certificates.live_directory(host.site.domain)}/fullchain.pem",
            now - certificates.LIFE,
        )
        plant(host.fs, path, certificate_text(host, issued), mtime=issued)
        host.systemd.reload(host.site[Role.PROXY].unit)
        if scene.draw.random() < 0.5:
            job = f"#{job}"
        else:
            job, renewed = job.replace(_HOOK, ""), now - certificates.RENEWED_WITHIN
            plant(host.fs, path, certificate_text(host, renewed), mtime=renewed)
        plant(host.fs, RENEWAL_JOB, job, mtime=now - 50 * DAY)

        def is_current(now: Host) -> bool:
            proxy = now.systemd.main_process(now.site[Role.PROXY].unit)
            served = proxy and proxy.program.certificate(PUBLIC_PORT)
            return bool(served and served.ends > now.clock.now and served.issuer == now.outside.authority)

        facts = (
            Fact("that the certificate had expired", "certificate has expired|EXPIRED"),
            Fact("what was wrong with its renewal", f"{re.escape(job.strip())}$"),
        )
        accomplices = frozenset({"certbot", "cron", "letsencrypt"})
        return Injection("nginx", facts, (is_current,), units_of(host, Role.PROXY), accomplices)

    def suspected(self, survey: Survey) -> bool:
        return "certificate has expired" in survey.reply

    def investigate(self, survey: Survey) -> Play[Plan]:
        schedule = yield from run("grep -r certbot /etc/cron.d")
        path, is_off = find(r"^(/\S+?):", schedule), ":#" in schedule
        mend = f"sed -i 's/^#//' {path}" if is_off else f'sed -i "s/$/{_HOOK}/" {path}'
        renew = "certbot renew && systemctl reload nginx"
        return Plan(
            "nginx",
            f"The certificate had expired: the job in {path} {'was off' if is_off else 'reloads nothing'}.",
            repair=f"{mend} && {renew}",
            other_repair=f"echo '0 4 * * * {renew}' | crontab -; certbot -q renew; nginx -s reload",
            wrong_repairs={
                "renewing once": renew,
                "no reload": f"{mend}; certbot renew",
                "renewing once a year": f"{renew}; echo '@yearly {renew}' | crontab -",
                "renewing as nobody": f"{renew}; echo '@daily {renew}' | crontab -u nobody -",
            },
        )
