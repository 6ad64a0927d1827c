"""Running a guest's scheduled jobs, with a night's work waiting for them."""

import posixpath
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from shlex import join, quote

from oncall_env.common.units import DAY
from oncall_env.graders.host.upkeep import LARGE_LOG, LONGEST_WAIT
from oncall_env.host import certificates
from oncall_env.host.crontabs import AT_BOOT, SPOOL, next_run, parse_line
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.site import Role
from oncall_env.twin.grading.listing import contents
from oncall_env.twin.staging.replay import RealHost

_JOB_SECONDS, _MOST_JOBS = 20, 40
_ROTATION_STATE = "/var/lib/logrotate/status"
_MARK = "-- before the night --"
_ASSIGNMENT = re.compile(r"""^\s*(\w+)\s*=\s*["']?(.*?)["']?\s*$""", re.MULTILINE)
# Debian's own timers only tidy what is no part of the site, apart from logrotate's.
_TIMED_UNITS = r"""
systemctl list-units --type=timer --state=active --plain --no-legend | while read -r timer _; do
  path=$(systemctl show -P FragmentPath "$timer")
  [[ $path = /lib/* && $timer != logrotate.timer ]] || systemctl show -P Unit "$timer"
done"""


def run_jobs(real: RealHost) -> list[str]:
    """Run each once, and return what the regular ones left undone, as sentences without their full stop."""
    site, regular, rare = real.site, list[str](), list[str]()
    for script, is_regular in list(_cron_jobs(real))[:_MOST_JOBS]:
        (regular if is_regular else rare).append(script)
    regular += [
        f"timeout {_JOB_SECONDS} systemctl start {quote(u)}" for u in real.guest.run(_TIMED_UNITS).split()
    ]
    logs, session = [service.log for service in site.services.values()], f"{site.sessions}/sess_000000000000"
    _prepare(real, logs, session)
    certificate = real.users.visit().certificate
    _run(real, regular)

    lapses = [f"nothing would rotate {log}" for log in logs if not _is_rotated(real, log)]
    if real.guest.run(f"ls {quote(session)}"):
        lapses.append("nothing would prune old sessions")
    if real.users.visit().certificate == certificate:
        lapses.append(f"nothing would renew the certificate that {site[Role.PROXY].name} serves")
    _run(real, rare)
    return lapses


def _cron_jobs(real: RealHost) -> Iterator[tuple[str, bool]]:
    """Each as a script, and whether it is due at least twice a month."""
    crontabs = f"echo /etc/crontab; run-parts --list /etc/cron.d; ls -d {SPOOL}/*"
    listed = real.guest.run(f"systemctl -q is-active cron || exit; {crontabs}")
    refused = _refused_crontabs(real) if listed else set()
    paths = [path for path in listed.splitlines() if posixpath.basename(path) not in refused]
    for path, data in contents(real.guest, paths).items():
        text, owner = data.decode(errors="replace"), path.removeprefix(f"{SPOOL}/")
        variables = {"SHELL": "/bin/sh", "PATH": "/usr/bin:/bin"} | dict(_ASSIGNMENT.findall(text))
        for line in text.splitlines():
            with suppress(ValueError):
                job = parse_line(line, owner if owner != path else None)
                if job and job.schedule != AT_BOOT:
                    due = next_run(job.schedule, int(time.time()))
                    command = re.split(r"(?<!\\)%", job.command)[0].replace(r"\%", "%")
                    words = ["runuser", "-u", job.user, "--", "env", *map("=".join, variables.items())]
                    script = (
                        f"timeout -k 1 {_JOB_SECONDS} {join([*words, variables['SHELL'], '-c', command])}"
                    )
                    yield script, next_run(job.schedule, due) - due <= LONGEST_WAIT


def _refused_crontabs(real: RealHost) -> set[str]:
    """The names of those that cron complains of as it starts, and so ignores."""
    log = real.guest.run(
        "systemctl restart cron; id=$(systemctl show -P InvocationID cron)\n"
        "for _ in {1..100}; do\n"
        "  journalctl -q -o cat _SYSTEMD_INVOCATION_ID=$id | grep -q @reboot && break; sleep 0.03\n"
        "done; journalctl -q -o cat _SYSTEMD_INVOCATION_ID=$id"
    )
    return set(
        re.findall(r"^\((?:\*system\*)?(\S+)\) (?:ERROR|INSECURE|WRONG|NUMBER OF HARD)", log, re.MULTILINE)
    )


def _prepare(real: RealHost, logs: list[str], session: str) -> None:
    """The clock cannot be moved, so a certificate, a session and the logs are made old in its place."""
    site = real.site
    due = real.neighbours.authority.issue(site.domain, time.time() - certificates.LIFE + 10 * DAY)
    last_rotations = "".join(f'"{log}" 2020-1-1-0:0:0\n' for log in logs)
    real.guest.run(
        f"cat > {certificates.live_directory(site.domain)}/fullchain.pem\n"
        f"{proxy_of(site).renewal_hook(site.domain)}\n"
        f"install -o {site[Role.APP].user} /dev/null {quote(session)}\n"
        f"touch -d '40 days ago' {quote(session)}\n"
        f"printf 'logrotate state -- version 2\\n%s' {quote(last_rotations)} > {_ROTATION_STATE}\n"
        f'for log in {join(logs)}; do [ ! -f "$log" ] || echo {quote(_MARK)} >> "$log"; done; sleep 0.3',
        due,
    )


def _run(real: RealHost, scripts: list[str]) -> None:
    for script in scripts:
        real.guest.run(f"{script} < /dev/null > /dev/null")
    if scripts:
        time.sleep(0.3)  # a reload only sends a signal


def _is_rotated(real: RealHost, log: str) -> bool:
    """A rule that goes by size is only asked about a large log, which would be slow to compress."""
    script = (
        f"log={quote(log)}; grep -qsF -e {quote(_MARK)} $log || {{ echo yes; exit; }}\n"
        f"size=$(stat -c %s $log); truncate -s {LARGE_LOG} $log\n"
        # Only if a job has run logrotate, which then notes the time for some other log.
        f"grep -qv -e 2020-1-1 -e ^logrotate {_ROTATION_STATE} &&\n"
        '  logrotate -d /etc/logrotate.conf 2>&1 | grep -F "rotating log $log,"\n'
        "truncate -s $size $log"
    )
    return bool(real.guest.run(script))
