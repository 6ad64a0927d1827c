"""A stand-in for a model, whose replies are given."""

from oncall_env.agents.expert import expert
from oncall_env.agents.replies import write_reply
from oncall_env.evaluation.runner import Runner
from oncall_env.training.dialogue import SampledReply


def saying(*scripts):
    """A sampler for one batch. Each script is the replies of one episode."""
    left = {}

    def sample(dialogues):
        if not left:
            left.update(zip(dialogues, map(iter, scripts), strict=True))
        template = dialogues[0].template
        return [
            SampledReply([*template.encode(next(left[each])), template.end_of_turn]) for each in dialogues
        ]

    return sample


def experts_replies(setup):
    return [write_reply(step.action) for step in Runner("expert", expert).run(setup).steps]
