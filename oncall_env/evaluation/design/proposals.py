"""Two sources of specs. Neither is trusted: whatever they propose is vetted."""

import re
from collections.abc import Sequence
from random import Random
from typing import Any, get_args

from oncall_env.agents.completions import Model
from oncall_env.agents.interpretation import answer_in
from oncall_env.agents.prompt import Message
from oncall_env.common.protocol import RedHerring, Spec
from oncall_env.evaluation.design.weaknesses import Weaknesses
from oncall_env.faults.host.common.fault import HostFault
from oncall_env.tasks.catalogue import find_task
from oncall_env.tasks.specs import joinable, layer_of, outermost_first, parse_spec

_FOCUS = 3  # how much more a worse fault is drawn
_FLOOR = 0.001
_BAIT: dict[str, RedHerring] = {
    **dict.fromkeys(("kill", "pkill", "killall", "top", "cpu_throttling", "out_of_memory"), "busy_job"),
    **dict.fromkeys(("sed", "cp", "mv", "ln", "bad_config", "bad_release"), "recent_changes"),
    **dict.fromkeys(("journalctl", "iptables", "auth_failure", "network_failure"), "loud_errors"),
}
_FORM = """\
name: a-short-name
faults: [FAULT, FAULT]
red_herrings: [HERRING]
causal_chain:
  - One sentence for each step from the causes to the page."""


def _story(fault: HostFault[Any]) -> str:
    return find_task(fault.task_id).description


def by_search(weaknesses: Weaknesses, rng: Random) -> Spec:
    """A fault that was missed, and others from other layers, those that were missed first."""
    left, names = joinable("train"), list[str]()
    missed = [name for name in left if weaknesses.missed[name]]
    for _ in range(rng.choice([2, 2, 3, 3, 4])):
        pool = missed if missed and not names else list(left)
        names += rng.choices(pool, [_FLOOR + weaknesses.miss_rate(name) ** _FOCUS for name in pool])
        taken = left[names[-1]].layer
        left = {name: fault for name, fault in left.items() if fault.layer is not taken}
    faults = outermost_first(tuple(names), "train")
    habits = [*weaknesses.overused, *(said for _, said in weaknesses.confused)]
    herring = rng.choice([*(_BAIT[habit] for habit in habits if habit in _BAIT), *get_args(RedHerring)])
    first, *later = reversed(faults)
    return Spec(
        name="+".join([*(fault.task_id for fault in faults), herring]),
        faults=tuple(fault.task_id for fault in faults),
        red_herrings=(herring,),
        causal_chain=(
            f"First: {_story(first)}",
            *(f"Then, nearer to the users: {_story(fault)}" for fault in later),
            "One page covers them all, and users are not served until the last is repaired.",
        ),
    )


def by_model(weaknesses: Weaknesses, model: Model, earlier: Sequence[str]) -> Spec:
    """`earlier` tells what became of its last proposals. Raises BadSpec."""
    faults = "\n".join(
        f"{name} ({layer_of(fault)}): {_story(fault)}" for name, fault in joinable("train").items()
    )
    brief = (
        "Design one incident that an on-call agent with the given weaknesses will fail. Join two to four "
        f"of these faults, no two from one layer, which is in brackets:\n{faults}\n"
        f"Add one or more of the red herrings {', '.join(get_args(RedHerring))}. "
        f"Reply with only YAML:\n{_FORM}"
    )
    asked = "\n".join([str(weaknesses), *earlier[-12:]])
    reply = answer_in(model([Message(role="system", content=brief), Message(role="user", content=asked)]))
    fenced = re.search(r"```\w*\n(.*?)(?:```|\Z)", reply, re.DOTALL)
    return parse_spec((fenced[1] if fenced else reply).encode())
