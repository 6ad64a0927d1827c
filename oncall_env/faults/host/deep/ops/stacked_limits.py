import math
from dataclasses import replace
from functools import partial

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import DAY, HOUR, KB, MB
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.configs import read_config
from oncall_env.faults.host.common.fault import Plan, Scene
from oncall_env.faults.host.common.proxy_steps import find_limit, request_pattern
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.ops.common import staging
from oncall_env.faults.host.deep.ops.common.fault import OperationsFault
from oncall_env.faults.host.deep.ops.common.handbook import (
    FileChange,
    Repair,
    filled_in,
    number_change,
    read_handbook,
)
from oncall_env.faults.reading import require
from oncall_env.host import users
from oncall_env.host.machine import Host
from oncall_env.host.programs.proxies import proxy_of
from oncall_env.host.programs.proxy_limits import Limit
from oncall_env.host.programs.service.flags import ATTACHMENT_LIMIT, DEFAULTS
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.provision.operations import agent, notes
from oncall_env.host.provision.operations.connections import configure
from oncall_env.host.provision.operations.records import oblige
from oncall_env.host.provision.releases import restart
from oncall_env.host.provision.tuning import rounded_up
from oncall_env.host.site import Role
from oncall_env.host.workload import RequestKind

_BODY_LIMIT = "server.max_body_kb"


class StackedLimits(OperationsFault):
    """Clients send larger attachments, as announced, and each of the limits on their way hides the next.

    Those of the first minutes are not the largest that will come.
    """

    task_id = "stacked_limits"
    cause = Cause.BAD_CONFIG
    commands = 28

    def inject(self, scene: Scene) -> Injection:
        host, draw, site = scene.host, scene.draw, scene.host.site
        proxy, size = proxy_of(site), int(site.workload.upload_size * draw.uniform(3.4, 4.5)) + 3 * MB
        announced = rounded_up(size / MB * draw.uniform(1.3, 1.75))
        notes.announce(host, draw, announced, draw.randrange(DAY, 9 * DAY))
        # Somebody got one limit ready, or nearly.
        ready = draw.choice([announced + 1, math.ceil(size / MB * 1.1)]) * MB
        with recorded(host, "Get ready for larger attachments", age=draw.randrange(4 * HOUR + 50 * 60, DAY)):
            if (layer := draw.choice(["proxy", "application", "none"])) == "application":
                configure(host, Role.APP, {_BODY_LIMIT: ready // KB})
                restart(host, Role.APP)
            elif layer == "proxy" and Limit.BODY_SIZE in proxy.limits:
                agent.adopt(host, proxy.set_limit(host, Limit.BODY_SIZE, ready))
                host.systemd.reload(proxy.service.unit)
        host.site = replace(site := host.site, workload=site.workload._replace(upload_size=size))
        takes_them = partial(_takes, announced * MB)
        oblige(host, f"Attachments of {announced} MB, as the notes announce them, were refused", takes_them)
        staging.go_on(host, draw)
        staging.leave_theory(
            host,
            draw,
            "Attachments bounce. The complaints all come from the mobile app.",
            f"Attachments bounce. It is only the size limit in {proxy.name}: raise that, and we are done.",
            "Attachments bounce. It looks like abuse to me, and nothing that we should let in.",
        )
        facts = (
            Fact("that attachments were refused", request_pattern(r"/attachments\b", "4(13|22)")),
            Fact("how large they may be", rf"\b{announced}( and \d+)? MB"),
            Fact("the limit among the flags", rf"{ATTACHMENT_LIMIT}\W+\d+"),
        )
        app, involved = site[Role.APP].name, units_of(host, Role.APP, Role.PROXY)
        return Injection(app, facts, (takes_them,), involved, frozenset({proxy.name}))

    def suspected(self, survey: Survey) -> bool:
        return any(
            each.path.endswith("/attachments") and each.status in ("413", "422") for each in survey.failing
        )

    def investigate(self, survey: Survey) -> Play[Plan]:
        book = yield from read_handbook(survey)
        sizes = [int(each["size"]) for each in filled_in(notes.ANNOUNCEMENTS, book.text)]
        require(sizes)
        if book.flags in book.templates and all(each.status != "413" for each in survey.failing):
            require(not (yield from book.agent_changed(book.flags)))  # or it is the limit that has moved
        needed = max(sizes)
        edge = (
            (yield from find_limit(survey, Limit.BODY_SIZE))
            if Limit.BODY_SIZE in survey.proxy.limits
            else None
        )
        config = yield from read_config(survey.app)
        policy = int((yield from book.read_flags())[DEFAULTS][ATTACHMENT_LIMIT])
        variable = yield from book.variable_behind(book.flags, ATTACHMENT_LIMIT)
        is_body_low = config.values[_BODY_LIMIT] * KB < needed * MB

        low = [f"the proxy's limit on bodies in {edge.path}"] if edge and edge.value < needed * MB else []
        low += [f"{config.form.spelling(_BODY_LIMIT)} in {config.path}"] * is_body_low

        def raised(megabytes: int, *, with_policy: bool = True) -> Repair:
            changes = [number_change(book.flags, ATTACHMENT_LIMIT, megabytes, variable)] * with_policy
            if edge and edge.value < needed * MB:
                changes.append(FileChange(edge.path, edge.set_to(megabytes * MB)))
            return Repair(
                changes, [config.setting(_BODY_LIMIT, megabytes * MB // KB), survey.restart] * is_body_low
            )

        return book.plan(
            survey.app,
            f"Attachments of up to {needed} MB are agreed, and these were lower: "
            f"{', '.join([*low, f'{ATTACHMENT_LIMIT} ({policy}) in {book.flags}'])}. "
            "Each must allow a little over that, and no more than twice as much.",
            raised(rounded_up(needed * 1.1)),
            raised(needed * 2),
            {
                "only the limits that answer 413": raised(needed * 2, with_policy=False),
                "enough for the attachments so far": raised(needed - 1),
                "ten times what is needed": raised(needed * 10),
            },
        )


def _takes(size: int, host: Host) -> bool:
    kind = RequestKind("POST", f"/api/{host.site.resource}/attachments", size)
    return users.visit(host, users.request_of(host.site, kind)).is_served
