"""Print the causes of an incident in words, to measure an agent that is told them and need not find them.

python -m benchmarks.told SEED [--task deep_host] [--split train]
"""

import argparse

from oncall_env.agents.expert import expert
from oncall_env.common.protocol import Finish, Setup
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transports import IN_PROCESS


def causes_of(setup: Setup) -> str:
    """The expert's summary, which names every cause and no command."""
    last = Runner("expert", expert, IN_PROCESS).run(setup).steps[-1].action
    assert isinstance(last, Finish)
    return (
        f"A colleague solved this on a copy of the host, and nothing has been mended here. Their report: "
        f"{last.summary} Nothing else was wrong, and other people's edits were left as they were."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("--task", default="deep_host")
    parser.add_argument("--split", default="train")
    arguments = parser.parse_args()
    print(causes_of(Setup(task_id=arguments.task, seed=arguments.seed, split=arguments.split)))
