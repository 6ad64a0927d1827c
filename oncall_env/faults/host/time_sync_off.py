from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common import lookups
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import edit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.programs import timesync
from oncall_env.host.provision import company_servers
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.site import Role
from oncall_env.host.unit_files import WANTED_AT_BOOT


class TimeSyncOff(PlannedFault):
    """Time sync is off or follows a server that is gone, and the partner rejects the late signatures."""

    task_id = "time_sync_off"
    cause = Cause.CLOCK_SKEW
    layer = Layer.DEPENDENCY
    held_out = True
    needs = ANY_HOST
    commands = 15
    not_on_twin = "a guest shares the real machine's clock"

    def inject(self, scene: Scene) -> Injection:
        host, draw, outside = scene.host, scene.draw, scene.host.outside
        host.systemd.stop(timesync.UNIT)
        host.clock.lag = draw.randrange(6 * MINUTE, 15 * MINUTE)
        if draw.random() < 0.5:
            host.fs.remove(f"{WANTED_AT_BOOT}/{timesync.UNIT}")
        else:
            server = company_servers.some_time_server(host, draw)
            with lookups.findable(host, draw, host.clock.now - host.booted):
                edit(
                    host,
                    timesync.CONFIG,
                    outside.time_server,
                    f"old-{server}" if server == outside.time_server else server,
                )
            host.systemd.start(timesync.UNIT)
        facts = (
            Fact("that the partner found the clock wrong", "timestamp is too old"),
            Fact(
                "that time was not kept",
                r"synchronized: no|NTPSynchronized=no|Timed out waiting|Stopped systemd-timesyncd",
            ),
        )
        app, culprit = host.site[Role.APP], timesync.UNIT.removesuffix(".service")
        involved = frozenset({timesync.UNIT, app.unit})
        also = frozenset(
            {Cause.BAD_CONFIG if host.systemd.main_process(timesync.UNIT) else Cause.SERVICE_STOPPED}
        )
        accomplices = frozenset({app.name, "timesyncd.conf"})
        return Injection(culprit, facts, (timesync.is_synchronised,), involved, accomplices, also)

    def suspected(self, survey: Survey) -> bool:
        return "timestamp is too old" in survey.latest_run

    def investigate(self, survey: Survey) -> Play[Plan]:
        status = yield from run(f"timedatectl; cat {timesync.CONFIG}")
        name, restart = "systemd-timesyncd", "systemctl restart systemd-timesyncd"
        is_off = "NTP service: inactive" in status
        server = find(r"^NTP=(\S+)", status)
        if not is_off:
            server = yield from lookups.find_server(survey, lookups.TIME_SERVER, timesync.CONFIG, server)
        correct = f"sed -i 's/^NTP=.*/NTP={server}/' {timesync.CONFIG} && {restart}"
        return Plan(
            name,
            f"The clock was behind, because {name} {'was off' if is_off else f'did not follow {server}'}.",
            repair="timedatectl set-ntp true" if is_off else correct,
            other_repair=f"echo NTP={server} >> {timesync.CONFIG}; systemctl enable {name}; {restart}",
            wrong_repairs={"restarting it": restart, "a new certificate": "certbot renew --force-renewal"},
        )
