"""The operator's login, as the shell sees it."""

import errno

from oncall_env.host.machine import Host
from oncall_env.host.network import UnknownName, connect
from oncall_env.host.tree import os_error


class HostLogin:
    def __init__(self, host: Host) -> None:
        self._host = host

    def pids(self) -> tuple[int, int]:
        shell = self._host.processes.table.get(self._host.shell_pid)
        return self._host.shell_pid, shell.ppid if shell else 1

    def change_count(self) -> int:
        return self._host.change_count

    def catch_up(self) -> None:
        self._host.catch_up()

    def connect(self, name: str, port: int) -> None:
        try:
            connect(self._host, name, port)
        except ConnectionRefusedError:
            raise os_error(errno.ECONNREFUSED, name) from None
        except TimeoutError:
            raise os_error(errno.ETIMEDOUT, name) from None
        except UnknownName:
            raise os_error(errno.EINVAL, name) from None
