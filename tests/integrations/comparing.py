"""One imperfect game, what `eval` makes of it, and the examples that should make the same of it."""

import json
import os
import re
import subprocess
import sysconfig
from pathlib import Path

from oncall_env.agents.expert import expert
from oncall_env.agents.replies import write_reply
from oncall_env.cli import main
from oncall_env.common.protocol import Diagnose, Setup
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transcripts import read_transcripts
from tests.servers import ROOT, calling

SETUP = Setup(task_id="disk_full", seed=0)


def script(protocol):
    """A malformed action, and then the expert's but for its diagnosis."""
    actions = [step.action for step in Runner("expert", expert).run(SETUP).steps]
    actions = [action for action in actions if not isinstance(action, Diagnose)]
    if protocol == "text":
        return [
            {"content": text, "reasoning_content": "Hm."} for text in ["finish", *map(write_reply, actions)]
        ]
    calls = [(action.action_type, action.model_dump(exclude={"action_type"})) for action in actions]
    return [calling(call, reasoning_content="Hm.") for call in [("finish", {"verdict": "done"}), *calls]]


def evaluated(model, protocol):
    """The transcript and the requests. It leaves the model ready to say the same again."""
    replies = script(protocol)
    model.script = replies.copy()
    model.usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
    flags = f"--agent chat --protocol {protocol} --tasks disk_full --seeds 0 --out eval"
    assert main(["eval", *flags.split()]) == 0
    transcript, requests = only_episode("eval"), model.requests
    assert transcript.solved and 0 < transcript.task_score < 1
    model.script, model.requests = replies, []
    return transcript, requests


def only_episode(directory):
    [transcript] = read_transcripts(Path(directory, "episodes.jsonl"))
    return transcript


def calls_in(transcript):
    return [(c["name"], json.loads(c["arguments"])) for reply in transcript.replies for c in reply.tool_calls]


def example(heading, model=None):
    """The first block under a heading of the page."""
    section = (ROOT / "docs/integrations.md").read_text(encoding="utf-8").split(f"\n## {heading}\n")[1]
    code = re.search(r"^```\w+\n(.*?)^```", section, re.MULTILINE | re.DOTALL)[1]
    return code.replace("http://localhost:8000/v1", model.url) if model else code


def run_bash(code, **variables):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    command = ["bash", "-ec", f'oncall-env() {{ python -m oncall_env "$@"; }}\n{code}']
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PATH": path} | variables
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
