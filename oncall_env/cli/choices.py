"""What several commands let a user choose: the world, the agent, and where it plays."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from pydantic import ValidationError

from oncall_env.agents.chat import ChatAgent
from oncall_env.agents.context import AnyAgent
from oncall_env.agents.prompt import ChatProtocol
from oncall_env.agents.tools import tool_schemas
from oncall_env.cli.failures import Refusal
from oncall_env.common.protocol import DEFAULT_DIFFICULTY, Dials, Split
from oncall_env.evaluation.transcripts import EPISODES_FILE, BadTranscript, Transcript, read_transcripts
from oncall_env.evaluation.transports import IN_WORKERS, Transport

if TYPE_CHECKING:
    from oncall_env.agents.endpoint import Endpoint

_MOST_SEEDS = 100_000  # every episode of a run is held in memory
_DIALS = ", ".join(Dials.model_fields)


class _SetDial(argparse.Action):
    """Adds to the `Dials` so far. Commas part several values."""

    def __call__(
        self, parser: argparse.ArgumentParser, chosen: argparse.Namespace, text: Any, flag: str | None = None
    ) -> None:
        name, _, value = text.partition("=")
        if name not in Dials.model_fields or not value:
            raise argparse.ArgumentError(self, f"{text!r} is not NAME=VALUE, with one of {_DIALS}")
        so_far = chosen.dial.model_dump() if chosen.dial else {}
        try:
            chosen.dial = Dials(**so_far | {name: value.split(",") if "," in value else value})
        except ValidationError as error:
            raise argparse.ArgumentError(self, f"{name}: {error.errors()[0]['msg']}") from None


def add_world_arguments(parser: argparse.ArgumentParser, *, defaults: bool = True) -> None:
    """Without `defaults`, a flag that is left out is None."""
    parser.add_argument("--split", choices=get_args(Split), help="default: train")
    parser.add_argument("--difficulty", type=int, choices=range(4), help=f"default: {DEFAULT_DIFFICULTY}")
    parser.add_argument(
        "--dial", action=_SetDial, metavar="NAME=VALUE", help=f"for a host, one of {_DIALS}; may be repeated"
    )
    if defaults:
        parser.set_defaults(split="train", difficulty=DEFAULT_DIFFICULTY)


def chosen_world(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those flags, as the fields of a `Setup`."""
    return {"split": arguments.split, "difficulty": arguments.difficulty, "dials": arguments.dial}


def add_twin_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--twin", action="store_true", help="on real Debian; needs root and `twin build`")


def seed_list(text: str) -> list[int]:
    seeds: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"(\d+)(?:-(\d+))?", part.strip())
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
        if not span:
            raise argparse.ArgumentTypeError(f"{part!r} is neither a seed nor a rising range such as 0-19")
        if len(seeds) + span.stop - span.start > _MOST_SEEDS:  # `len` overflows on a huge range
            raise argparse.ArgumentTypeError(f"a run takes at most {_MOST_SEEDS:,} seeds")
        seeds += span
    return list(dict.fromkeys(seeds))


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def endpoint_for(model: str | None) -> "Endpoint":
    from oncall_env.agents.endpoint import Endpoint
    from oncall_env.common.settings import ModelSettings

    settings = ModelSettings()
    settings.model_name = model or settings.model_name
    if not settings.model_name:
        raise Refusal("no model is named: give --model, or set MODEL_NAME")
    if not settings.has_endpoint:
        raise Refusal("no endpoint is named: set API_BASE_URL, OPENAI_API_KEY or HF_TOKEN")
    return Endpoint(settings)


def chat_agent(endpoint: "Endpoint", protocol: ChatProtocol = "text") -> AnyAgent:
    model = endpoint.offering(tool_schemas() if protocol == "tools" else [])
    return ChatAgent(model, endpoint.context_chars, protocol)


def read_run(path: Path) -> list[Transcript]:
    try:
        episodes = read_transcripts(path / EPISODES_FILE if path.is_dir() else path)
    except BadTranscript as error:
        raise Refusal(str(error)) from error
    if not episodes:
        raise Refusal(f"{path} holds no episode")
    return episodes


def transport_at(url: str | None, session: str | None = None) -> Transport:
    if url is None:
        return IN_WORKERS

    from oncall_env.evaluation.remote import ServerError
    from oncall_env.evaluation.remote_episodes import remote_transport

    try:
        return remote_transport(url, session)
    except ServerError as error:
        raise Refusal(str(error)) from error
