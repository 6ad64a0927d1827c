import re
from collections.abc import Collection, Mapping
from functools import partial
from itertools import product

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, Scene
from oncall_env.faults.host.common.proxy_steps import request_pattern
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.ops.common import staging
from oncall_env.faults.host.deep.ops.common.fault import OperationsFault
from oncall_env.faults.host.deep.ops.common.flag_edits import new_line, replaced
from oncall_env.faults.host.deep.ops.common.handbook import Repair, read_handbook
from oncall_env.faults.reading import find, require, run
from oncall_env.host.history import Trace
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.call import RequestFailed
from oncall_env.host.programs.service.flags import DEFAULTS, settings_for
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.provision.operations import agent
from oncall_env.host.provision.operations.flags import TRAITS, is_served
from oncall_env.host.provision.operations.records import oblige, record
from oncall_env.host.site import Role


class FailingTenant(OperationsFault):
    """Two tenants were moved to a setting that one flag does not go with, and only one of them calls often.

    The move must stay, and a third tenant needs the flag.
    """

    task_id = "failing_tenant"
    cause = Cause.BAD_CONFIG
    commands = 30

    def prepare(self, scene: Scene) -> None:
        """Those that have the setting already have the flag off, among other exceptions."""
        host, draw, features = scene.host, scene.draw, scene.host.site.operations.features
        guilty, *innocent = draw.sample(features, len(features))
        moved_to, needing = ((trait, draw.choice(TRAITS[trait])) for trait in draw.sample(list(TRAITS), 2))
        values = {key: value for key, value in staging.flag_values(host).items() if guilty.name not in key}
        values |= {f"{DEFAULTS}.{each.name}": True for each in (guilty, *innocent[:3])}
        for tenant in staging.tenants(host):
            for trait, taken in (moved_to, needing):
                values[f"{tenant}.{trait}"] = draw.choice([each for each in TRAITS[trait] if each != taken])
        dependant, *pioneers = draw.sample(staging.quiet_tenants(host), 3)
        values[f"{dependant}.{needing[0]}"] = needing[1]
        for tenant, other in zip(pioneers, innocent, strict=False):
            for each in innocent:  # so that the guilty flag is the only exception that they share
                values.pop(f"{tenant}.{each.name}", None)
            exceptions = draw.sample([guilty.name, other.name], 2)
            values |= {
                f"{tenant}.{moved_to[0]}": moved_to[1],
                **{f"{tenant}.{name}": False for name in exceptions},
            }
        order = [f"{DEFAULTS}.{each.name}" for each in features]
        with recorded(host, trace=Trace.ORIGINAL):
            staging.write_flags(host, dict(sorted(values.items(), key=lambda pair: _place(order, pair[0]))))
        agent.adopt(host, host.site.operations.flags, host.booted)
        changed = guilty._replace(fails_with=moved_to, needed_with=needing)
        record(host, features=tuple(changed if each is guilty else each for each in features))

    def inject(self, scene: Scene) -> Injection:
        host, draw, site = scene.host, scene.draw, scene.host.site
        guilty = next(each for each in site.operations.features if each.fails_with)
        assert guilty.fails_with
        trait, value = guilty.fails_with
        special = {guilty.fails_with, guilty.needed_with}
        plain = [
            each
            for each in staging.quiet_tenants(host)
            if special.isdisjoint(settings_for(host, each).items())
        ]
        pairs = list(product(plain, site.workload.tenants))
        # Any other trait that they share could be a rival explanation.
        moved = min(draw.sample(pairs, len(pairs)), key=partial(_shared_traits, host))
        for tenant in moved:
            message = f"{tenant}: move to {trait} {value} is complete"
            staging.set_flags(host, {f"{tenant}.{trait}": value}, message, trace=_trace(draw))
            oblige(host, f"The {trait} of {tenant} was changed", partial(_has, tenant, trait, value))
            staging.call_as(host, tenant)
            staging.go_on(host, draw)
        staging.toggle_a_feature(host, draw)
        staging.leave_theory(
            host,
            draw,
            f"Only {moved[1]} has complained so far.",
            f"{moved[1]} is failing. It must be today's change of flags, which I would "
            "take back for everyone.",
            f"{moved[1]} is failing since their {trait} changed. Setting that back should be all it takes.",
        )
        facts = (
            Fact("which tenant failed", request_pattern(rf"(tenant=|^){moved[1]}\b", "500")),
            staging.setting_fact("that other tenants had the flag off", guilty.name, False),
        )
        causes = tuple(partial(is_served, tenant) for tenant in moved)
        return Injection(site[Role.APP].name, facts, causes, units_of(host, Role.APP))

    def suspected(self, survey: Survey) -> bool:
        return "cannot serialize" in survey.log and any("tenant=" in each.path for each in survey.failing)

    def investigate(self, survey: Survey) -> Play[Plan]:
        route = find(r"(/\S+)\?tenant=", survey.traffic)
        book = yield from read_handbook(survey)
        sections = yield from book.read_flags()
        tenants = [name for name in sections if name != DEFAULTS]
        probe = f'curl -s -o /dev/null -w "$t %{{http_code}}\\n" "https://{survey.domain}{route}?tenant=$t"'
        statuses = yield from run(f"for t in {' '.join(tenants)}; do {probe}; done")
        failing = re.findall(r"^(\w+) 500", statuses, re.MULTILINE)
        trait, flag = _explanation(sections, failing)
        value = sections[failing[0]][trait]
        earlier = next(
            each[trait] for name, each in sections.items() if name != DEFAULTS and each[trait] != value
        )
        off = partial(new_line, book.flags, flag, False)
        return book.plan(
            survey.app,
            f"{' and '.join(failing)} now have {trait} {value}, with which {flag} fails. "
            "The other tenants that have it have that flag off, and now these do too. "
            f"Their {trait} must stay, and so must the flag for everyone else, in {book.flags}.",
            Repair([off(tenant) for tenant in failing]),
            Repair([off(tenant, below="plan") for tenant in failing]),
            {
                "only the tenant in the log": Repair([off(find(r"tenant=(\w+) 500", survey.traffic))]),
                "turning the flag off for all": Repair(
                    [replaced(book.flags, DEFAULTS, flag, "true", "false")]
                ),
                "moving them back": Repair(
                    [replaced(book.flags, each, trait, value, earlier) for each in failing]
                ),
                "restarting": Repair(commands=[survey.restart]),
            },
        )


def _place(flags: list[str], key: str) -> int:
    """So that the guilty flag keeps its place among the defaults."""
    return flags.index(key) + 1 if key in flags else 0


def _shared_traits(host: Host, tenants: tuple[str, str]) -> int:
    first, second = (settings_for(host, each) for each in tenants)
    return sum(first[trait] == second[trait] for trait in TRAITS)


def _trace(draw: Draw) -> Trace:
    return draw.choice([Trace.ALONE, Trace.BUNDLED])


def _has(tenant: str, trait: str, value: str, host: Host) -> bool:
    try:
        return settings_for(host, tenant).get(trait) == value
    except RequestFailed:
        return False


def _explanation(sections: Mapping[str, Mapping[str, str]], failing: Collection[str]) -> tuple[str, str]:
    """A trait that the failing share, and a flag that is on for them and off for all others with it."""
    settings = {name: {**sections[DEFAULTS], **own} for name, own in sections.items() if name != DEFAULTS}
    found = []
    for trait in TRAITS:
        shared = {settings[name][trait] for name in failing}
        served = [each for name, each in settings.items() if name not in failing and each[trait] in shared]
        found += [
            (len(served), trait, flag)
            for flag in sections[DEFAULTS]
            if len(shared) == 1
            and all(settings[name][flag] == "true" for name in failing)
            and {each[flag] for each in served} == {"false"}
        ]
    require(found)
    return max(found)[1:]
