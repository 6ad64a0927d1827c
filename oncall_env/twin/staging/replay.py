"""Building the healthy host on a guest, and then doing to it what the faults did to the simulated one."""

import time
from collections.abc import Container
from contextlib import ExitStack
from shlex import join, quote

from oncall_env.host.change_log import Change, Verb
from oncall_env.host.machine import Host
from oncall_env.host.processes import INIT, Process
from oncall_env.host.programs.jobs import Job
from oncall_env.host.programs.postgres import wal
from oncall_env.host.provision.stack import DATA_VOLUME
from oncall_env.host.site import Role
from oncall_env.host.unit_files import UNIT_PATH
from oncall_env.tasks.incidents.host import HostIncident
from oncall_env.twin import TwinUnavailable
from oncall_env.twin.guest.machine import Guest, GuestLost
from oncall_env.twin.inspection import processes, unit_states
from oncall_env.twin.neighbours import Neighbours
from oncall_env.twin.staging import database, repositories, system
from oncall_env.twin.staging.files import FileCopier
from oncall_env.twin.users import Users

_VERBS = {Verb.START: "start", Verb.STOP: "stop", Verb.RELOAD: "reload"}
_LONGEST_WAIT = 20  # seconds, for what the simulator says will happen


class RealHost:
    """A guest with an incident staged on it, and the users and machines around it."""

    def __init__(self, incident: HostIncident) -> None:
        paged = incident.world
        self.site, self.time_shift = paged.site, int(time.time()) - paged.clock.now
        self.pids: dict[int, int] = {}  # the real one for each simulated one, when it was paged
        with ExitStack() as resources:
            self.guest = Guest(system.hardware_of(paged))
            resources.callback(self.guest.close)
            self.neighbours = Neighbours(self.guest, paged)
            resources.callback(self.neighbours.close)
            self.users = Users(self.guest, paged, self.neighbours.authority)
            resources.callback(self.users.close)
            self.files = FileCopier(self.guest, self.neighbours.authority, self.time_shift)
            try:
                self._stage(incident)
            except GuestLost as error:
                raise TwinUnavailable(f"The guest failed while the incident was staged: {error}") from error
            self.users.start()
            self.close = resources.pop_all().close

    def let_a_minute_pass(self) -> None:
        """For the site's own services, which would otherwise be waited for."""
        units = " ".join(service.unit for service in self.site.own.values())
        self.guest.run(f"for unit in {units}; do pkill -URG --oldest --cgroup /system.slice/$unit; done")

    def _stage(self, incident: HostIncident) -> None:
        requests: list[tuple[Host, Change]] = []

        def note(host: Host, change: Change) -> None:
            if change.verb in _VERBS:
                requests.append((host.fork(), change))

        incident = incident.restage(note)  # its hosts share the files that are alike with those of `requests`
        self._install(incident.before, incident.world)
        for host, request in requests:
            self._catch_up(host)
            self.guest.run(f"systemctl {_VERBS[request.verb]} {quote(request.target)}")
            if request.verb is Verb.RELOAD:
                time.sleep(0.3)  # it only sends a signal, and the files may be about to change again
        self._catch_up(incident.world)
        self._await_symptoms(incident.world)
        self._match_pids(incident.world)

    def _install(self, host: Host, paged: Host) -> None:
        self._host, self._scopes = host, set[str]()
        self.neighbours.outside = host.outside
        self.guest.must(system.installation(host, self.neighbours.authority))
        self.files.write(host)
        self.heads = repositories.install(self.guest, host, paged, self.time_shift)
        running = [*filter(host.systemd.main_process, host.systemd.states), *host.timers.running()]
        self.guest.must(
            f"{database.creation(self.site)}\nsystemctl daemon-reload\n"
            f"systemctl start multi-user.target {join(running)}"
        )
        self.live_slots = list(wal.read_slots(host, self.site.data_directory))
        self.guest.must(database.live_slots(self.site, self.live_slots))
        self._start_jobs(host)
        self.files.grow(host)
        self.cluster_files = database.files(self.guest, self.site)
        if not any(self.users.once_the_proxy_knows().is_served for _ in range(3)):
            raise GuestLost(f"the healthy host served nobody\n{self.guest.run('journalctl -n 30 -o cat')}")

    def _catch_up(self, host: Host) -> None:
        """Make every change but those that systemd was asked for."""
        earlier, self._host = self._host, host
        self.neighbours.outside = host.outside
        script = [database.changes(earlier, host)]
        if any(path.startswith(UNIT_PATH) for path in self.files.write(host)):
            script.append("systemctl daemon-reload")
        if host.firewall.saved() != earlier.firewall.saved():
            script.append(f"printf %s {quote(host.firewall.saved())} | iptables-restore")
        self.guest.must("\n".join(script))
        self._start_jobs(host, earlier.processes.table)
        self.files.grow(host)
        self._point_at_real_pids(host)

    def _start_jobs(self, host: Host, earlier: Container[int] = ()) -> None:
        """Those that people left running outside any unit. It waits until each new job has its log open."""
        new, lines = [process for process in host.processes if process.pid not in earlier], []
        for process in (each for each in new if each.ppid == INIT and _is_a_persons(each)):
            scope = process.unit
            while scope in self._scopes:
                scope = scope.replace("-", "-1", 1)
            self._scopes.add(scope)
            as_user = ("setpriv", "--reuid", process.user, "--regid", process.user, "--init-groups")
            command = join(["systemd-run", "--scope", "--quiet", f"--unit={scope}", *as_user, *process.argv])
            lines.append(f"cd {quote(process.cwd)}; setsid --fork {command} < /dev/null &> /dev/null")
        logs = [each.program.log for each in new if isinstance(each.program, Job)]
        self.guest.run(
            "\n".join([*lines, *(f"until fuser -s {quote(log)}; do sleep 0.03; done" for log in logs)])
        )

    def _match_pids(self, host: Host) -> None:
        mains = {main.pid: unit for unit in host.systemd.states if (main := host.systemd.main_process(unit))}
        states = unit_states(self.guest, mains.values())
        self.pids = {pid: states[unit].pid for pid, unit in mains.items() if states[unit].pid}
        real = {process.command: pid for pid, process in processes(self.guest).items()}
        others = (each for each in host.processes if _is_a_persons(each) and each.command_line in real)
        self.pids |= {each.pid: real[each.command_line] for each in others}

    def _point_at_real_pids(self, host: Host) -> None:
        """Pause what is paused, and write each pid file that names another program's process."""
        paused = [process for process in host.processes if process.stopped]
        named = {
            f"/run/{name}": int(node.data)
            for name, node in host.fs.listdir("/run")
            if name.endswith(".pid") and node.data.strip().isdigit()
        }
        stale = {path: pid for path, pid in named.items() if pid in host.site.approved_jobs}
        if paused or stale:
            self._match_pids(host)
            lines = [
                f"kill -STOP {self.pids[each.pid]}"
                if each.pid in self.pids
                else f"pkill -STOP --parent {self.pids[each.ppid]}"
                for each in paused
            ]
            self.guest.must(
                "\n".join([*lines, *(f"echo {self.pids[p]} > {path}" for path, p in stale.items())])
            )

    def _await_symptoms(self, paged: Host) -> None:
        """Users come, and time passes, until the same services are down. If they never are, it shows."""
        down = [
            each.unit for each in self.site.services.values() if not paged.systemd.main_process(each.unit)
        ]
        is_database_stuck = self.site[Role.DATABASE].unit in down and not paged.fs.available(DATA_VOLUME)
        is_served, deadline = paged.fork().serves_users(), time.monotonic() + _LONGEST_WAIT
        while time.monotonic() < deadline:
            if is_database_stuck:
                database.write_until_it_fails(self.guest, self.site)
            if self.users.visit().is_served and not is_served:
                continue
            self.let_a_minute_pass()
            if not any(state.is_active for state in unit_states(self.guest, down).values()):
                break
        self.users.visit(patience=0.2)


def _is_a_persons(process: Process) -> bool:
    """And not the operator's own login."""
    return process.unit.startswith("session-") and process.user != "root"
