import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.backends import (
    blamed_backend,
    draw_server,
    follow_blame,
    restart_with_callers_waiting,
    units_above,
)
from oncall_env.faults.host.common.errors import find_error
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import (
    add_drop_in,
    spare_port,
    units_of,
)
from oncall_env.faults.host.common.steps import (
    compare_ports,
    file_that_sets,
    read_unit,
)
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, require, run
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.runtimes import Error
from oncall_env.host.site import Role


class DropInOverride(PlannedFault):
    """A service's config is right, but a drop-in's environment moves it to another port."""

    task_id = "drop_in_override"
    cause = Cause.BAD_CONFIG
    held_out = True
    needs = ANY_HOST
    commands = 17

    def inject(self, scene: Scene) -> Injection:
        host, draw, role = scene.host, scene.draw, draw_server(scene)
        service, variable = host.site[role], f"PORT={spare_port(host, draw)}"
        setting = f"Environment={variable}"
        if draw.random() < 0.5:
            plant(host.fs, f"/etc/default/{service.name}", f"STAGE=production\n{variable}\n")
            setting = f"EnvironmentFile=/etc/default/{service.name}"
        add_drop_in(host, draw, service.unit, f"[Service]\n{setting}")
        restart_with_callers_waiting(host, role)
        facts = (Fact("what overrode the port", rf"\b{variable}\b"),)
        involved = units_above(host, role) | units_of(host, Role.PROXY)
        return Injection(service.name, facts, (Host.serves_users,), involved)

    def suspected(self, survey: Survey) -> bool:
        return survey.proxy_misses_app or bool(blamed_backend(survey.latest_run))

    def investigate(self, survey: Survey) -> Play[Plan]:
        trail = yield from follow_blame(survey)
        require(trail.name not in survey.down)
        ports = None if trail.names[1:] else (yield from compare_ports(survey))
        called = ports.in_file if ports else find_error(Error.REFUSED, trail.logs[-2])["port"]
        unit = yield from read_unit(trail.name)
        if re.search(r"\bPORT=", unit.text):
            path, port = file_that_sets(r"\bPORT=", unit.text), find(r"\bPORT=(\d+)", unit.text)
        else:
            files = re.findall(r"^EnvironmentFile=-?(\S+)", unit.text, re.MULTILINE)
            require(files)
            found = yield from run(f"grep -H PORT {' '.join(files)}")
            path, port = find(r"^(\S+):PORT=", found), find(r":PORT=(\d+)", found)
        restart = f"systemctl daemon-reload && {trail.restart}"
        return Plan(
            trail.name,
            f"PORT in {path} moved {trail.name} to {port}, and its caller has {called}.",
            repair=f"sed -i '/\\bPORT=/d' {path} && {restart}",
            other_repair=f"{ports.point_at(port)}; {survey.proxy.reload}"
            if ports
            else f"sed -i s/PORT={port}/PORT={called}/ {path}; {restart}",
            wrong_repairs={"saving the config again": f"touch {unit.config}; {trail.restart}"},
        )
