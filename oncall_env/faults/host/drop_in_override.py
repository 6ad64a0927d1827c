from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import add_drop_in, spare_port, units_of
from oncall_env.faults.host.common.steps import RELOAD_NGINX, compare_ports, file_that_sets, read_unit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.provision import releases
from oncall_env.host.site import Role


class DropInOverride(PlannedFault):
    """The application's config is right, but a drop-in's environment moves it to another port."""

    task_id = "drop_in_override"
    cause = Cause.BAD_CONFIG
    held_out = True
    commands = 16

    def inject(self, scene: Scene) -> Injection:
        host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
        variable = f"PORT={spare_port(host, draw)}"
        setting = f"Environment={variable}"
        if draw.random() < 0.5:
            plant(host.fs, f"/etc/default/{app.name}", f"NODE_ENV=production\n{variable}\n")
            setting = f"EnvironmentFile=/etc/default/{app.name}"
        add_drop_in(host, draw, app.unit, f"[Service]\n{setting}")
        releases.restart(host, Role.APP)
        facts = (Fact("what overrode the port", rf"{variable}\b"),)
        return Injection(app.name, facts, (Host.serves_users,), units_of(host, Role.APP, Role.PROXY))

    def suspected(self, survey: Survey) -> bool:
        return survey.proxy_misses_app

    def investigate(self, survey: Survey) -> Play[Plan]:
        ports, unit = (yield from compare_ports(survey)), (yield from read_unit(survey.app))
        if "EnvironmentFile=" in unit.text:
            path = find(r"^EnvironmentFile=(\S+)", unit.text)
            find(r"^PORT=(\d+)", (yield from run(f"cat {path}")))
        else:
            path = file_that_sets(r"\bPORT=", unit.text)
        return Plan(
            survey.app,
            f"PORT in {path} moved {survey.app} to {ports.listening}, while nginx passes to {ports.in_file}.",
            repair=f"sed -i /PORT=/d {path} && systemctl daemon-reload && {survey.restart}",
            other_repair=f"{ports.point_at(ports.listening)}; {RELOAD_NGINX}",
            wrong_repairs={"saving the config again": f"touch {unit.config}; {survey.restart}"},
        )
