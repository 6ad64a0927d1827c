from contextlib import suppress
from functools import partial

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Injection
from oncall_env.faults.host.common.configs import read_config
from oncall_env.faults.host.common.errors import error_fact, has_error
from oncall_env.faults.host.common.fault import Plan, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.ops.common import staging
from oncall_env.faults.host.deep.ops.common.backends import backends_in, read_backends
from oncall_env.faults.host.deep.ops.common.fault import OperationsFault
from oncall_env.faults.host.deep.ops.common.handbook import Repair, read_handbook
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import require
from oncall_env.host.history import Trace
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.call import ConfiguredProgram
from oncall_env.host.programs.service.dialects import form_of
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.provision.operations import notes
from oncall_env.host.provision.operations.connections import (
    IDLE_TIMEOUT,
    called_backends,
    configure,
    configured,
    keep_alive,
)
from oncall_env.host.provision.releases import restart
from oncall_env.host.runtimes import Error
from oncall_env.host.site import BACKENDS, Role


class IdleConnections(OperationsFault):
    """The application keeps connections longer, and a backend closes them sooner.

    Each change is harmless alone. One of the two must stay.
    A second backend may fail behind the first, or after its next restart.
    """

    task_id = "idle_connections"
    cause = Cause.BAD_CONFIG
    pages = (Page.ERRORS, Page.RESTARTS)
    commands = 28

    def inject(self, scene: Scene) -> Injection:
        host, draw, site = scene.host, scene.draw, scene.host.site
        backends = draw.sample(called_backends(host), len(called_backends(host)))
        guilty = backends[: draw.choice([1, 2, 2])]
        # Any other backend gets only one of the two changes.
        kept_longer = [role for role in backends if role in guilty or draw.random() < 0.5]
        closing_sooner = [role for role in backends if role in guilty or role not in kept_longer]
        waiting = guilty[1:] if draw.random() < 0.6 else []  # for a restart
        kept, closed, room = draw.randrange(45, 66), draw.randrange(28, 41), draw.randrange(2, 8)
        # One of the two may not give way at all, and the other only just far enough.
        floor, ceiling = draw.choice([(kept, kept + room), (closed - room, closed)])
        changes = [
            partial(_keep_longer, kept_longer, kept, floor),
            partial(_close_sooner, closing_sooner, waiting, closed, ceiling),
        ]
        for change in draw.sample(changes, 2):
            change(host, draw)
            host.advance(draw.randrange(4 * MINUTE, 12 * MINUTE))
        staging.go_on(host, draw)
        name = site[guilty[0]].name
        staging.leave_theory(
            host,
            draw,
            "Nothing crashes, as far as I can see. Something between the services?",
            f"{name} drops connections at the peak. It must be short of capacity, or crashing.",
            "The errors began with the last change of config, so revert that.",
        )
        facts = (
            error_fact("that connections were reset", Error.RESET),
            staging.setting_fact(
                "how long the application kept them",
                form_of(site[Role.APP]).spelling(keep_alive(guilty[0])),
                configured(host, Role.APP)[keep_alive(guilty[0])],
            ),
            staging.setting_fact(
                "when the backend closed them",
                form_of(site[guilty[0]]).spelling(IDLE_TIMEOUT),
                configured(host, guilty[0])[IDLE_TIMEOUT],
            ),
        )
        causes = tuple(partial(_agree, role) for role in guilty)
        accomplices = frozenset(site[role].name for role in guilty)
        also = frozenset({Cause.CONNECTION_TIMEOUT})
        return Injection(
            site[Role.APP].name, facts, causes, units_of(host, Role.APP, *BACKENDS), accomplices, also
        )

    def suspected(self, survey: Survey) -> bool:
        return survey.serving and has_error(Error.RESET, survey.log)

    def investigate(self, survey: Survey) -> Play[Plan]:
        book = yield from read_handbook(survey)
        app = yield from read_config(survey.app)
        configs = yield from read_backends(app)
        pairs = [
            (f"{section}.keep_alive_s", name)
            for section, name in backends_in(app).items()
            if app.values[f"{section}.keep_alive_s"] >= configs[name].values[IDLE_TIMEOUT]
        ]
        require(pairs)
        key, name = pairs[0]
        kept, closed = app.values[key], configs[name].values[IDLE_TIMEOUT]
        floor = max(book.bounds(survey.app, app.form.spelling(key)), default=1)
        ceiling = min(book.bounds(name, configs[name].form.spelling(IDLE_TIMEOUT)), default=2 * kept)

        def keeping(seconds: int, count: int = len(pairs)) -> Repair:
            return Repair(commands=[*(app.setting(key, seconds) for key, _ in pairs[:count]), survey.restart])

        def closing(seconds: int, count: int = len(pairs)) -> Repair:
            names = [name for _, name in pairs[:count]]
            edits = (configs[name].setting(IDLE_TIMEOUT, seconds) for name in names)
            return Repair(commands=[*edits, f"systemctl restart {' '.join(names)}"])

        # The side that may give way, as far as it may, the other side's value, and the way past that
        moving, bound, meeting, step = (
            (keeping, floor, closed, -1) if floor < closed else (closing, ceiling, kept, 1)
        )
        wrong = {
            "undoing the change that must stay": closing(kept + 1) if floor < closed else keeping(closed - 1),
            "making the two equal": moving(meeting),
            "a wide margin": moving(bound + step),
            "restarting": Repair(commands=[f"systemctl restart {name} {survey.app}"]),
        }
        if len(pairs) > 1:
            wrong["only the backend in the log"] = moving(bound, 1)
        return book.plan(
            survey.app,
            f"{survey.app} reused connections for {kept} s, which "
            f"{' and '.join(name for _, name in pairs)} closed after {closed} s by the config. For each, the "
            f"first must be less than the second, in force too. The notes allow no less than {floor} for the "
            f"first and no more than {ceiling} for the second.",
            moving(bound),
            moving(meeting + step),
            wrong,
        )


def _keep_longer(backends: list[Role], seconds: int, floor: int, host: Host, draw: Draw) -> None:
    with recorded(host, age=0, trace=draw.choice([Trace.ALONE, Trace.BUNDLED])):
        configure(host, Role.APP, dict.fromkeys(map(keep_alive, backends), seconds))
    restart(host, Role.APP)
    for role in backends:
        notes.set_bound(host, draw, Role.APP, keep_alive(role), 0, floor)


def _close_sooner(
    backends: list[Role], waiting: list[Role], seconds: int, ceiling: int, host: Host, draw: Draw
) -> None:
    with recorded(host, age=0, trace=draw.choice([Trace.ALONE, Trace.BUNDLED])):
        for role in backends:
            configure(host, role, {IDLE_TIMEOUT: seconds})
    for role in backends:
        if role not in waiting:
            restart(host, role)
        notes.set_bound(host, draw, role, IDLE_TIMEOUT, 0, ceiling)


def _agree(backend: Role, host: Host) -> bool:
    """As they run, and by the backend's config."""
    processes = (host.systemd.main_process(host.site[role].unit) for role in (Role.APP, backend))
    values = [
        each.program.config.values
        for each in processes
        if each and isinstance(each.program, ConfiguredProgram)
    ]
    with suppress(OSError, ValueError, LookupError, TypeError):
        closes = min(values[1][IDLE_TIMEOUT], int(configured(host, backend)[IDLE_TIMEOUT]))
        return bool(values[0][keep_alive(backend)] < closes)
    return False
