"""The agents that `eval` can run, from its flags."""

import argparse
import hashlib
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from oncall_env.agents.baselines import bluffer, restarter
from oncall_env.agents.expert import expert
from oncall_env.agents.prompt import PROMPTS
from oncall_env.agents.team.roles import ROLE_NAMES, ROLES
from oncall_env.cli.choices import chat_agent, endpoint_for
from oncall_env.cli.failures import Refusal
from oncall_env.common.protocol import Note, Setup
from oncall_env.common.settings import ModelSettings, ResponderSettings
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transports import Transport

if TYPE_CHECKING:
    from oncall_env.evaluation.runs import Runs
    from oncall_env.training.recipe import Limits

BUILT_IN = {"expert": expert, "restarter": restarter, "bluffer": bluffer}
_LONGEST_LINE = 300
_PART_OF_A_MODEL = re.compile(r"\.safetensors$|model.*\.bin$|config\.json$|^tokenizer|^chat_template")


def add_agent_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent", required=True, choices=[*BUILT_IN, "runbook", "chat", "team", "local"])
    parser.add_argument(
        "--model", help="an endpoint's model (default: MODEL_NAME), or a local one's directory"
    )
    parser.add_argument(
        "--protocol",
        choices=list(PROMPTS),
        default="text",
        help="how an endpoint's model acts: in its text (the default), or by native tool calls",
    )
    parser.add_argument("--recipe", metavar="NAME|FILE", help="hold a local model to a recipe's limits")
    parser.add_argument("--backend", choices=["endpoint", "local"], help="the team's; default: endpoint")
    parser.add_argument(
        "--role",
        action="append",
        type=_role_and_model,
        default=[],
        metavar="ROLE=MODEL",
        help="a role's own model, or its adapter's directory; repeat it for each role",
    )


def _role_and_model(text: str) -> tuple[str, str]:
    role, _, model = text.partition("=")
    if role.lower() not in ROLE_NAMES or not model:
        raise argparse.ArgumentTypeError(f"{text!r} is not ROLE=MODEL, with one of {', '.join(ROLE_NAMES)}")
    return role.lower(), model


class ChosenAgent(NamedTuple):
    runner: "Runs"
    settings: dict[str, Any]  # all that shapes its replies


def chosen_player(arguments: argparse.Namespace, transport: Transport) -> ChosenAgent:
    kind, is_local = arguments.agent, "local" in (arguments.agent, arguments.backend)
    if kind != "team" and (arguments.role or arguments.backend):
        raise Refusal("--role and --backend go with --agent team")
    if arguments.recipe and not is_local:
        raise Refusal("--recipe goes with --agent local or --backend local")
    if arguments.protocol == "tools" and (is_local or kind not in ("chat", "team")):
        raise Refusal("--protocol tools goes with --agent chat or team, and a model behind an endpoint")
    if is_local and (arguments.workers or arguments.ray):
        raise Refusal("a local model plays in one process; --concurrency sets its batch size")
    if kind in (*BUILT_IN, "runbook"):
        if arguments.model:
            raise Refusal(f"the {kind} uses no model; --model goes with --agent chat, team or local")
        return (
            ChosenAgent(Runner(kind, BUILT_IN[kind], transport), {})
            if kind in BUILT_IN
            else _runbook(transport)
        )
    if kind == "team":
        return _team(arguments, transport)
    if kind == "chat":
        endpoint = endpoint_for(arguments.model)
        runner = Runner(f"chat:{endpoint.name}", chat_agent(endpoint, arguments.protocol), transport)
        return ChosenAgent(runner, endpoint.settings | {"protocol": arguments.protocol})
    if not arguments.model:
        raise Refusal("no model is named: give --model DIR")

    from oncall_env.training.local import LocalRunner

    limits = _limits(arguments.recipe)
    settings = {"weights": _fingerprint(arguments.model), **limits.model_dump()}
    temperature = ModelSettings().temperature or 0
    return ChosenAgent(LocalRunner(str(Path(arguments.model)), limits, transport, temperature), settings)


def _fingerprint(model: str) -> str:
    """Of a model's directory, which may be trained again under the same name."""
    if not Path(model).is_dir():
        return model
    digest = hashlib.sha256()
    for path in sorted(Path(model).iterdir()):
        if path.is_file() and _PART_OF_A_MODEL.search(path.name):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def _runbook(transport: Transport) -> ChosenAgent:
    from oncall_env.responder.simulated.agent import runbook_agent, training_triage

    training_triage()  # a model that cannot be had is one refusal, and not an error in every episode
    return ChosenAgent(
        Runner("runbook", runbook_agent, transport),
        ResponderSettings().model_dump(include={"embedding_model"}),
    )


def _limits(recipe: str | None) -> "Limits":
    from oncall_env.training.recipe import Limits, load_recipe

    return load_recipe(recipe).limits if recipe else Limits()


def _team(arguments: argparse.Namespace, transport: Transport) -> ChosenAgent:
    from oncall_env.agents.team.coordinator import Team

    own: dict[str, str] = dict(arguments.role)
    if arguments.backend == "local":
        from oncall_env.training.adapters import SharedBase

        base = SharedBase(arguments.model, own, _limits(arguments.recipe))
        team = Team({role: base.playing(role) for role in ROLE_NAMES}, base.context_chars)
        names = [own.get(role, base.name) for role in ROLE_NAMES]
        settings = {f"weights of {name}": _fingerprint(name) for name in dict.fromkeys([base.name, *names])}
        settings |= _limits(arguments.recipe).model_dump()
    else:
        endpoints = {role: endpoint_for(own.get(role, arguments.model)) for role in ROLE_NAMES}
        protocol = arguments.protocol
        models = {r.name: endpoints[r.name].offering(r.tools if protocol == "tools" else []) for r in ROLES}
        team = Team(models, endpoints[ROLE_NAMES[0]].context_chars, protocol)
        names = [endpoint.name for endpoint in endpoints.values()]
        # The roles differ only in their models' names.
        settings = endpoints[ROLE_NAMES[0]].settings | {"protocol": protocol}
    name = f"team:{names[0] if len(set(names)) == 1 else ','.join(names)}"
    return ChosenAgent(Runner(name, team, transport, _print_note), settings)


def _print_note(setup: Setup, note: Note) -> None:
    # A model's text must not steer the terminal.
    text = "".join(each if each.isprintable() else " " for each in note.text[:_LONGEST_LINE])
    sys.stderr.write(f"[{setup.label} {setup.seed}] {note.role}, {note.kind}: {text}\n")
