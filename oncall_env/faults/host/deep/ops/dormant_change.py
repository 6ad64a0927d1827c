import posixpath
from collections.abc import Mapping
from functools import partial

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import HOUR
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.configs import read_config
from oncall_env.faults.host.common.errors import figure_in
from oncall_env.faults.host.common.fault import Plan, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.ops.common import staging
from oncall_env.faults.host.deep.ops.common.backends import read_backends
from oncall_env.faults.host.deep.ops.common.fault import OperationsFault
from oncall_env.faults.host.deep.ops.common.handbook import Repair, read_handbook
from oncall_env.faults.reading import find, require, run
from oncall_env.host.history import Trace
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.call import ConfiguredProgram
from oncall_env.host.programs.service.connections import copies
from oncall_env.host.programs.service.dialects import form_of
from oncall_env.host.provision import releases
from oncall_env.host.provision.blueprint import Needs
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.provision.etckeeper.notes import note_change
from oncall_env.host.provision.operations import notes
from oncall_env.host.provision.operations.connections import (
    HEDGE,
    IDLE_TIMEOUT,
    IN_FLIGHT,
    called_backends,
    configure,
    configured,
)
from oncall_env.host.provision.tuning import rounded_up, with_room
from oncall_env.host.site import BACKENDS, Role

_MESSAGES = (
    "Apply the platform team's recommended settings",
    "Tune for the p99",
    "Align with the other regions",
)


class DormantChange(OperationsFault):
    """One of many old edits has a backend's clients repeat slow requests, and a restart put it in force.

    The backend's cap must stay, and another backend may have the same edit and no restart yet.
    """

    task_id = "dormant_change"
    cause = Cause.BAD_CONFIG
    needs = Needs(roles=(Role.BACKEND, Role.SECOND_BACKEND))
    commands = 30

    def prepare(self, scene: Scene) -> None:
        for role in _backends(scene.host):
            notes.set_bound(
                scene.host, scene.draw, role, IN_FLIGHT, scene.draw.randrange(150 * HOUR, 300 * HOUR)
            )

    def inject(self, scene: Scene) -> Injection:
        host, draw, site = scene.host, scene.draw, scene.host.site
        guilty, uptime = draw.choice(called_backends(host)), host.clock.now - host.booted
        edited = [guilty, *(role for role in _backends(host) if role is not guilty and draw.random() < 0.8)]
        hedge = max(1, site.workload.backend_milliseconds // draw.randrange(4, 8))
        edits = [*((role, True) for role in edited), *((draw.choice(edited), False) for _ in range(3))]
        ages = sorted((int(uptime * draw.uniform(0.2, 0.95)) for _ in edits), reverse=True)
        for (role, is_guilty), age in zip(draw.sample(edits, len(edits)), ages, strict=True):
            with recorded(host, draw.choice(_MESSAGES), age=age, trace=Trace.BUNDLED):
                innocent = {IDLE_TIMEOUT: draw.randrange(70, 125)}
                configure(host, role, innocent | ({HEDGE: hedge} if is_guilty else {}))
        ceiling = with_room(draw, site.workload.backend_milliseconds)
        notes.set_bound(host, draw, guilty, HEDGE, draw.randrange(uptime // 5), ceiling)
        note_change(host, f"maintenance: libssl3 upgraded, restarted {site[guilty].name}")
        releases.restart(host, guilty)
        releases.deploy(host, releases.next_release(releases.running_build(host), draw))
        staging.go_on(host, draw)
        name = site[guilty].name
        staging.leave_theory(
            host,
            draw,
            f"{name} looks busier than I remember it.",
            "The errors began with the release. Roll it back.",
            f"{name} cannot take the peak any more. We have simply outgrown its cap.",
        )
        facts = (
            Fact("which backend turned requests away", rf"{name}: HTTP 503"),
            staging.setting_fact(
                "how soon its clients repeated a request", form_of(site[guilty]).spelling(HEDGE), hedge
            ),
        )
        causes = tuple(partial(_gets_one_copy, role) for role in edited)
        involved = units_of(host, Role.APP, *BACKENDS)
        return Injection(name, facts, causes, involved, other_causes=frozenset({Cause.OVERLOAD}))

    def suspected(self, survey: Survey) -> bool:
        return survey.serving and ": HTTP 503" in survey.log

    def investigate(self, survey: Survey) -> Play[Plan]:
        name = find(r"([\w-]+): HTTP 503", survey.log)
        log = yield from run(f"journalctl -u {name} -n 12 -o cat")
        sent, received = (figure_in(text, "peak_in_flight") for text in (survey.log, log))
        require(received > sent)
        slowest = figure_in(log, "slowest_ms")
        book = yield from read_handbook(survey)
        configs = yield from read_backends((yield from read_config(survey.app)))
        hasty = {each: config for each, config in configs.items() if 0 < config.values[HEDGE] <= slowest}
        require(name in hasty)
        folder, file = posixpath.split(configs[name].path)
        yield from run(f"git -C {folder} log -4 -p -U0 -- {file}")
        restart = f"systemctl restart {name}"

        # Where the notes set none, any wait will do that outlasts a reply.
        ceilings = {
            each: min(book.bounds(each, config.form.spelling(HEDGE)), default=rounded_up(slowest * 1.5))
            for each, config in hasty.items()
        }

        def hedging(milliseconds: Mapping[str, int]) -> Repair:
            edits = (hasty[each].setting(HEDGE, wait) for each, wait in milliseconds.items())
            return Repair(commands=[*edits, restart])

        wrong = {
            "raising the cap": Repair(commands=[configs[name].setting(IN_FLIGHT, received + 1), restart]),
            "restarting": Repair(commands=[restart, survey.restart]),
            "turning hedging off": hedging(dict.fromkeys(hasty, 0)),
        }
        if len(hasty) > 1:
            wrong["only the backend that fails now"] = hedging({name: ceilings[name]})
        settings = (
            f"{hasty[each].form.spelling(HEDGE)} of {each} ({wait} is right)"
            for each, wait in ceilings.items()
        )
        return book.plan(
            name,
            f"An old edit set {' and '.join(settings)} far below the {slowest} ms that a reply takes at the "
            f"peak, so clients repeat requests. Since its restart, {name} got {received} at once for {sent}. "
            "The notes allow neither 0 nor longer waits, nor a higher cap on any backend's requests.",
            hedging(ceilings),
            hedging({each: wait - 1 for each, wait in ceilings.items()}),
            wrong,
        )


def _backends(host: Host) -> list[Role]:
    return [role for role in BACKENDS if role in host.site.services]


def _gets_one_copy(role: Role, host: Host) -> bool:
    """As it runs, and as it would after a restart."""
    process = host.systemd.main_process(host.site[role].unit)
    if not (process and isinstance(process.program, ConfiguredProgram)):
        return False
    try:
        return all(
            copies(host, each) == 1 for each in (process.program.config.values, configured(host, role))
        )
    except (OSError, ValueError, KeyError, TypeError):
        return False
