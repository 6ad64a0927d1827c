import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Layer, Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import is_up, let_dependants_give_up, units_of
from oncall_env.faults.host.common.steps import status_below
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.common.team_job_steps import for_good
from oncall_env.faults.reading import find
from oncall_env.host.layout import Symlink, plant
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.provision.etckeeper.notes import note_change
from oncall_env.host.site import Role, Service, service_name
from oncall_env.host.unit_files import ADMIN_UNITS


def _draw_store(scene: Scene) -> Service:
    return scene.host.site[scene.draw.choice([Role.DATABASE, Role.CACHE])]


class MaskedUnit(PlannedFault):
    """A service that the application needs was masked for maintenance, and left so."""

    task_id = "masked_unit"
    cause = Cause.SERVICE_STOPPED
    layer = Layer.DEPENDENCY
    needs = ANY_HOST
    commands = 10
    weight = 2

    def as_command(self, scene: Scene) -> str:
        unit = _draw_store(scene).unit
        return scene.draw.choice(
            ["systemctl mask --now {0}", "systemctl stop {0}; systemctl mask {0}"]
        ).format(unit)

    def inject(self, scene: Scene) -> Injection:
        host, service = scene.host, _draw_store(scene)
        note_change(host, "maintenance: upgrading packages")
        host.systemd.stop(service.unit)
        plant(host.fs, f"{ADMIN_UNITS}/{service.unit}", Symlink("/dev/null"))
        host.systemd.daemon_reload()
        let_dependants_give_up(host)
        facts = (
            Fact(
                f"that {service.name} was masked",
                rf"{re.escape(service.name)}.*(\bmasked\b|/dev/null)|^masked$|Loaded: masked",
            ),
        )
        involved = units_of(host, Role.APP, Role.BACKEND) | {service.unit}
        also = frozenset({Cause.BAD_CONFIG})
        return Injection(service.name, facts, (is_up(service),), involved, other_causes=also)

    def suspected(self, survey: Survey) -> bool:
        return bool(survey.down_below) and not survey.full_disks

    @for_good
    def investigate(self, survey: Survey) -> Play[Plan]:
        unit = find(r"Unit (\S+)\.service is masked", (yield from status_below(survey)))
        return Plan(
            service_name(unit),
            f"{unit} had been left masked.",
            repair=f"systemctl unmask {unit} && {survey.start_all}",
            other_repair=f"rm {ADMIN_UNITS}/{unit}.service; systemctl daemon-reload; {survey.start_all}",
            wrong_repairs={"starting it": survey.start_all, "only unmasking it": f"systemctl unmask {unit}"},
        )
