"""Red herrings, which a designed incident adds to its faults. Each looks guilty, and breaks nothing."""

from collections.abc import Callable

from oncall_env.common.protocol import RedHerring
from oncall_env.common.rng import Draw
from oncall_env.faults.host.common.decoys import change_harmlessly
from oncall_env.host.journal import JournalEntry, Priority
from oncall_env.host.machine import Host
from oncall_env.host.provision.adhoc import ONE_OFF, start_job
from oncall_env.host.provision.bystander_jobs import quiet_job


def _busy_job(host: Host, draw: Draw) -> None:
    start_job(host, draw, quiet_job(draw)._replace(cpu=draw.uniform(45, 60)), draw.choice(ONE_OFF))


def _recent_changes(host: Host, draw: Draw) -> None:
    for _ in range(3):
        change_harmlessly(host, draw)


def _loud_errors(host: Host, draw: Draw) -> None:
    """Someone outside tries to log in, and gets nowhere."""
    pid, address = host.systemd.state("ssh.service").pid, f"192.0.2.{draw.randrange(2, 250)}"
    for _ in range(draw.randrange(20, 40)):
        attempt = f"root from {address} port {draw.randrange(32768, 61000)} ssh2 [preauth]"
        message = f"error: maximum authentication attempts exceeded for {attempt}"
        host.journal.written.append(
            JournalEntry(host.clock.now, "ssh.service", "sshd", pid, message, Priority.ERR)
        )


HERRINGS: dict[RedHerring, Callable[[Host, Draw], None]] = {
    "busy_job": _busy_job,
    "recent_changes": _recent_changes,
    "loud_errors": _loud_errors,
}
