import re
from functools import partial

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, Scene
from oncall_env.faults.host.common.staging import units_of
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.host.deep.ops.common import staging
from oncall_env.faults.host.deep.ops.common.fault import OperationsFault
from oncall_env.faults.host.deep.ops.common.flag_edits import new_line
from oncall_env.faults.host.deep.ops.common.handbook import Repair, number_change, read_handbook
from oncall_env.faults.reading import require
from oncall_env.host.history import Trace
from oncall_env.host.machine import Host
from oncall_env.host.programs import config_agent
from oncall_env.host.programs.config_agent import MANIFEST, NAME
from oncall_env.host.programs.service.flags import (
    ATTACHMENT_LIMIT,
    CONCURRENCY_LIMIT,
    DEFAULTS,
    EXPORT_LIMIT,
    TENANT,
    needs_of,
    settings_for,
)
from oncall_env.host.programs.service.formats import Value
from oncall_env.host.provision.etckeeper.edits import recorded
from oncall_env.host.provision.operations import agent, notes
from oncall_env.host.provision.operations.records import oblige, record
from oncall_env.host.site import Role

_SYMPTOMS = {
    ATTACHMENT_LIMIT: "refused by policy",
    EXPORT_LIMIT: "deadline exceeded",
    CONCURRENCY_LIMIT: "request shed",
}


class UndoneEdit(OperationsFault):
    """A limit is too low, and the config agent puts it back after each edit.

    Its source sets it in several layers, and the one that wins on this host is not the obvious one.
    The agent may have undone a colleague's fix for one tenant too.
    """

    task_id = "undone_edit"
    cause = Cause.BAD_CONFIG
    commands = 26

    def prepare(self, scene: Scene) -> None:
        agent.manage(scene.host, scene.host.site.operations.flags)

    def inject(self, scene: Scene) -> Injection:
        host, draw, layers = scene.host, scene.draw, config_agent.layers(scene.host)
        needs, healthy = needs_of(host.site.workload), staging.flag_values(host)
        keys = draw.sample(list(_SYMPTOMS), draw.choice([1, 2]))
        names = {key: agent.variable_for(host, key) for key in keys}
        template = agent.template_for(host, host.site.operations.flags) or ""
        lowered = {key: max(1, int(needs[key] * draw.uniform(0.4, 0.85))) for key in keys}
        for key, name in names.items():
            oblige(
                host,
                f"A template that other hosts share no longer uses {name}",
                partial(_is_used, template, name),
            )
            later = layers[layers.index(config_agent.deciding_layer(host, name) or "") + 1 :]
            agent.set_variable(
                host, draw.choice([each for each in later if "/host/" not in each]), name, lowered[key]
            )
        _until_the_agent_has_run(host)
        host.advance(draw.randrange(3 * MINUTE, 7 * MINUTE))
        by_hand = healthy if draw.random() < 0.6 else staging.flag_values(host)
        tenant = draw.choice(staging.quiet_tenants(host))
        with recorded(host, age=0):
            staging.write_flags(host, by_hand | (_hot_fix(host, draw, tenant) if draw.random() < 0.7 else {}))
        _until_the_agent_has_run(host)
        staging.call_as(host, tenant)
        host.advance(draw.randrange(MINUTE, 4 * MINUTE))
        staging.leave_theory(
            host,
            draw,
            "I thought that we had fixed this once already.",
            "Somebody has lowered a limit among the flags by hand. Just put it back.",
            "We are hitting the application's own limits, so traffic must have grown. Raise "
            "them in its config.",
        )
        facts = (
            Fact("which limit was met", _SYMPTOMS[keys[0]]),
            staging.setting_fact("the value in the agent's source", names[keys[0]], lowered[keys[0]]),
        )
        causes = tuple(partial(_gives_enough, names[key], needs[key]) for key in keys)
        involved = units_of(host, Role.APP) | {f"{NAME}.service", f"{NAME}.timer"}
        return Injection(NAME, facts, causes, involved, frozenset({host.site[Role.APP].name}))

    def suspected(self, survey: Survey) -> bool:
        return any(symptom in survey.log for symptom in _SYMPTOMS.values())

    def investigate(self, survey: Survey) -> Play[Plan]:
        book = yield from read_handbook(survey)
        sections = yield from book.read_flags()
        limits = sections[DEFAULTS]
        require((yield from book.agent_changed(book.flags)))
        removals, overrides, raised, wrong = [], [], [], dict[str, Repair]()
        for key in (key for key, symptom in _SYMPTOMS.items() if symptom in survey.log):
            variable = yield from book.variable_behind(book.flags, key)
            require(variable and len(variable.values) > 1)
            assert variable
            *_, (lower, earlier), (layer, _) = variable.values.items()
            overrides.append(
                f"{layer} lowered {variable.name}, which gives {key}, from {earlier} to {limits[key]}"
            )
            raised.append(number_change(book.flags, key, int(earlier) + 1, variable))
            removals.append(raised[-1]._replace(in_a_variable=f"sed -i '/^{variable.name}:/d' {layer}"))
            assignment = f"'s/^{variable.name}:.*/{variable.name}: {int(earlier) + 1}/'"
            wrong["the layer that does not win"] = Repair(
                commands=[f"sed -i {assignment} {lower}", f"{NAME} apply"]
            )
            literal = f"sed -i 's/{{{{ {variable.name} }}}}/{earlier}/' {book.templates[book.flags]}"
            wrong["a number in the template"] = Repair(raised[:-1], [literal, f"{NAME} apply"])
            everywhere = f"sed -i {assignment} $(grep -rl ^{variable.name}: {book.source}/vars)"
            wrong["every layer, other hosts' too"] = Repair(raised[:-1], [everywhere, f"{NAME} apply"])
        unmanage = f"sed -i '\\|^{book.flags} |d' {book.source}/{MANIFEST}"
        wrong["taking the file from the agent"] = Repair(commands=[unmanage, *book.by_hand(raised)])
        summary = (
            f"In {NAME}'s source, {' and '.join(overrides)}, which is too little for this host's traffic. "
            "The earlier values are right."
        )
        lost = []
        for flag, tenant in re.findall(r"I turned (\w+) off for (\w+)", book.text):
            require(flag not in sections[tenant])
            lost.append(new_line(book.flags, flag, False, tenant))
            summary += f" It had also undone a colleague's fix: {flag} must be off for {tenant} alone."
            wrong["forgetting the colleague's fix"] = Repair(removals)
        repair, other = Repair([*removals, *lost]), Repair([*raised, *lost])
        return book.plan(NAME, summary, repair, other, wrong)


def _hot_fix(host: Host, draw: Draw, tenant: str) -> dict[str, Value]:
    """A flag turns out not to suit the tenant, and a colleague writes down what helps."""
    features, settings = host.site.operations.features, settings_for(host, tenant)
    enabled = [
        each for each in features if settings[each.name] == "true" and settings_for(host)[each.name] == "true"
    ]
    if not enabled:
        return {}
    guilty = draw.choice(enabled)
    changed = guilty._replace(fails_with=(TENANT, tenant))
    record(host, features=tuple(changed if each is guilty else each for each in features))
    staging.call_as(host, tenant)
    notes.add(
        host, draw, f"A sync failed. I turned {guilty.name} off for {tenant}, which cures it. Ticket closed."
    )
    return {f"{tenant}.{guilty.name}": False}


def _until_the_agent_has_run(host: Host) -> None:
    host.advance(host.timers.due[f"{NAME}.timer"] - host.clock.now - 1)
    with recorded(host, age=0, trace=Trace.UNRECORDED):
        host.advance(1)


def _gives_enough(name: str, need: float, host: Host) -> bool:
    """Whether the source no longer lowers that variable."""
    try:
        value = config_agent.variables(host).get(name, "")
    except (config_agent.AgentError, OSError):
        return False
    return value.isascii() and value.isdigit() and int(value) >= need


def _is_used(template: str, name: str, host: Host) -> bool:
    node = host.fs.find(template)
    return bool(node and name.encode() in node.data)
