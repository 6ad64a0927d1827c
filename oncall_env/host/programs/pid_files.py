"""Signalling a daemon by the pid that a file or a command line gives."""

from oncall_env.host.machine import Host
from oncall_env.host.signals import Signal


def send_signal(host: Host, pid: str, signal: Signal) -> bool:
    """Whether there was such a process."""
    exists = pid.isascii() and pid.isdigit() and len(pid) < 10 and int(pid) in host.processes
    if exists:
        host.processes.signal(int(pid), signal)
    return exists


def pid_in(host: Host, path: str) -> str:
    node = host.fs.find(path)
    return node.settings.decode(errors="replace").strip() if node else ""
