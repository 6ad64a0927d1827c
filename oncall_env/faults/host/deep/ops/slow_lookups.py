import re
from functools import partial

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.configs import read_config
from oncall_env.faults.host.common.fault import Plan, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.survey import LoggedRequest, Survey, requests_in
from oncall_env.faults.host.deep.ops.common import staging
from oncall_env.faults.host.deep.ops.common.fault import OperationsFault
from oncall_env.faults.host.deep.ops.common.handbook import FileChange, Repair, read_handbook
from oncall_env.faults.pages import Page
from oncall_env.faults.reading import find, require, run
from oncall_env.host import network
from oncall_env.host.history import Trace
from oncall_env.host.machine import Host
from oncall_env.host.network import RESOLV_CONF
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.provision.operations import agent
from oncall_env.host.provision.operations.connections import dead_name_server
from oncall_env.host.provision.operations.records import oblige
from oncall_env.host.site import Role

_SLOW = 3  # seconds, which no request but an export takes on a healthy host


class SlowLookups(OperationsFault):
    """The first name server has gone, so the requests that need a new connection wait for the next one.

    Nothing on the host has changed, and no log says why some requests take seconds and the rest do not.
    """

    task_id = "slow_lookups"
    cause = Cause.DNS_FAILURE
    pages = (Page.TIMEOUTS,)
    held_out = True
    commands = 26

    def inject(self, scene: Scene) -> Injection:
        host, draw, site = scene.host, scene.draw, scene.host.site
        dead = dead_name_server(host, draw)
        with recorded(host, trace=Trace.ORIGINAL):
            text = host.fs.text(RESOLV_CONF) + draw.choice(["", "options timeout:3\n", "options timeout:4\n"])
            host.fs.write(
                RESOLV_CONF, text.replace("nameserver", f"nameserver {dead}\nnameserver", 1).encode()
            )
        agent.adopt(host, RESOLV_CONF, host.fs.stat(RESOLV_CONF).mtime)
        is_prompt = partial(_is_prompt, host.outside.partner_name)
        oblige(host, "Some requests still took seconds longer than they used to", is_prompt)
        staging.go_on(host, draw)
        partner = host.outside.partner
        staging.leave_theory(
            host,
            draw,
            "Slow, but the host looks idle. I doubt that it is load.",
            f"Only requests at the peak are slow, and {partner} answered my curl slowly "
            "too. Theirs to fix: escalate.",
            "Only requests at the peak are slow. They must be queueing for the database, "
            "so enlarge the pool.",
        )
        facts = (Fact("which server was asked first", rf"{re.escape(dead)}\b"),)
        accomplices, also = frozenset({"resolv.conf", "dns"}), frozenset({Cause.BAD_CONFIG})
        return Injection(
            site[Role.APP].name, facts, (is_prompt,), units_of(host, Role.APP), accomplices, also
        )

    def suspected(self, survey: Survey) -> bool:
        return any(map(_has_stalled, requests_in(survey.traffic)))

    def investigate(self, survey: Survey) -> Play[Plan]:
        book = yield from read_handbook(survey)
        url = (yield from read_config(survey.app)).values["partner.url"]
        times = yield from run(
            f"curl -s -o /dev/null -w 'lookup %{{time_namelookup}} total %{{time_total}}\\n' {url}"
        )
        require(float(find(r"lookup ([\d.]+)", times)) >= 1)
        servers = re.findall(r"^nameserver (\S+)", (yield from run(f"cat {RESOLV_CONF}")), re.MULTILINE)
        name = url.removeprefix("https://")
        answers = yield from run(
            f"for s in {' '.join(servers)}; do dig +short +time=1 +tries=1 @$s {name}; done"
        )
        dead, live = servers[0], next(each for each in servers if f"{each}#" not in answers)
        require(dead != live)

        def edited(script: str) -> Repair:
            return Repair([FileChange(RESOLV_CONF, f"sed -i '{script}' {RESOLV_CONF}")])

        return book.plan(
            survey.app,
            f"{dead}, the first server in {RESOLV_CONF}, does not answer. Each "
            f"new connection to {name} waited "
            f"for it before {live} was asked. "
            "It had to go: a shorter timeout or a pinned address only hides it.",
            edited(f"/ {dead}$/d"),
            edited(f"/ {dead}$/d; s/ {live}$/&\\nnameserver {dead}/"),
            {
                "a shorter timeout": edited("$a options timeout:1"),
                "pinning the address": Repair(
                    commands=[f'echo "$(dig +short @{live} {name}) {name}" >> /etc/hosts']
                ),
                "restarting": Repair(commands=[survey.restart]),
            },
        )


def _has_stalled(request: LoggedRequest) -> bool:
    """The proxy may have given up on it."""
    return not request.path.endswith("/export") and (request.seconds >= _SLOW or request.status == "504")


def _is_prompt(name: str, host: Host) -> bool:
    return not network.lookup_seconds(host, name)
