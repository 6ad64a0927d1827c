from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import OUT_OF_DESCRIPTORS, add_drop_in, edit
from oncall_env.faults.host.common.steps import file_that_sets, override, read_unit
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, require
from oncall_env.host.machine import Host
from oncall_env.host.processes import FIRST_LEAKED_FD
from oncall_env.host.provision import releases
from oncall_env.host.site import Role
from oncall_env.host.unit_files import ADMIN_UNITS


class DescriptorLimit(PlannedFault):
    """The application's unit allows it too few open files."""

    task_id = "descriptor_limit"
    cause = Cause.TOO_MANY_OPEN_FILES
    commands = 12

    def inject(self, scene: Scene) -> Injection:
        host, draw, app = scene.host, scene.draw, scene.host.site[Role.APP]
        setting = f"LimitNOFILE={draw.choice([32, 40, 64])}"
        if draw.random() < 0.5:
            add_drop_in(host, draw, app.unit, f"[Service]\n{setting}")
        else:
            edit(host, f"{ADMIN_UNITS}/{app.unit}", "LimitNOFILE=1024", setting)
            host.systemd.daemon_reload()
        releases.restart(host, Role.APP)

        def has_enough(now: Host) -> bool:
            process = now.systemd.main_process(app.unit)
            return bool(process and process.fd_limit > FIRST_LEAKED_FD)

        limit = Fact("what its limit was", rf"{setting}\b|Max open files +{setting[-2:]}\b")
        also = frozenset({Cause.BAD_CONFIG})
        return Injection(
            app.name, (OUT_OF_DESCRIPTORS, limit), (has_enough,), frozenset({app.unit}), other_causes=also
        )

    def suspected(self, survey: Survey) -> bool:
        return "EMFILE" in survey.latest_run

    def investigate(self, survey: Survey) -> Play[Plan]:
        unit = (yield from read_unit(survey.app)).text
        limit, path = find(r"^LimitNOFILE=(\d+)", unit), file_that_sets("^LimitNOFILE=", unit)
        require(int(limit) < 256)
        lift = f"sed -i 's/^LimitNOFILE=.*/LimitNOFILE=4096/' {path}"
        return Plan(
            survey.app,
            f"{path} allowed {survey.app} only {limit} open files.",
            repair=f"{lift} && systemctl daemon-reload && {survey.restart}",
            other_repair=f"{override(survey.app, 'LimitNOFILE=infinity')}; {survey.restart}",
            wrong_repairs={
                "a limit for the shell": f"echo 'ulimit -n 4096' >> /etc/profile; {survey.restart}",
                "no restart": f"{lift}; systemctl daemon-reload",
            },
        )
