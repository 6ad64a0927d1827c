from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import add_drop_in, is_up, let_dependants_give_up, units_of
from oncall_env.faults.host.common.steps import status_below
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.common.team_job_steps import for_good
from oncall_env.faults.reading import find, require
from oncall_env.host.provision import releases
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.site import Role, service_name


def _draw_role(scene: Scene) -> Role:
    return scene.draw.choice([Role.DATABASE, Role.CACHE, Role.BACKEND])


class StartLimit(PlannedFault):
    """A service was restarted too often in one day, and systemd refuses to start it again."""

    task_id = "start_limit"
    cause = Cause.SERVICE_STOPPED
    layer = Layer.DEPENDENCY
    needs = ANY_HOST
    commands = 10
    weight = 2

    def as_command(self, scene: Scene) -> str:
        unit = scene.host.site[_draw_role(scene)].unit
        return f"for try in 1 2 3 4 5 6 7 8; do systemctl restart {unit}; done"

    def inject(self, scene: Scene) -> Injection:
        host, role = scene.host, _draw_role(scene)
        service, burst = host.site[role], scene.draw.randrange(2, 5)
        limit = f"[Unit]\nStartLimitIntervalSec={scene.draw.choice([12, 24, 48])}h\nStartLimitBurst={burst}"
        add_drop_in(host, scene.draw, service.unit, limit)
        for _ in range(2 * burst):
            if not host.systemd.main_process(service.unit):
                break
            host.tick(scene.draw.randrange(5, 30))
            releases.restart(host, role)
        let_dependants_give_up(host)
        facts = (
            Fact(f"that {service.name} had hit its start limit", "start-limit-hit|repeated too quickly"),
        )
        involved = units_of(host, Role.APP, Role.BACKEND, role)
        also = frozenset({Cause.BAD_CONFIG})
        return Injection(service.name, facts, (is_up(service),), involved, other_causes=also)

    def suspected(self, survey: Survey) -> bool:
        return bool(survey.down_below) and not survey.full_disks

    @for_good
    def investigate(self, survey: Survey) -> Play[Plan]:
        status = yield from status_below(survey)
        unit = find(r"(\S+)\.service: Start request repeated", status)
        require(f"{unit}.service: Scheduled restart job" not in status)  # or it fails for a reason of its own
        return Plan(
            service_name(unit),
            f"{unit} had been started so often that systemd refused it.",
            repair=f"systemctl reset-failed {unit} && {survey.start_all}",
            other_repair=f"systemctl daemon-reload; {survey.start_all}",
            wrong_repairs={"starting it again": f"{survey.start_all}; {survey.start_all}"},
        )
