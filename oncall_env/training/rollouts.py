"""A model plays a batch of episodes, turn by turn, and sees each output before its next action."""

from contextlib import ExitStack, closing
from itertools import takewhile
from typing import NamedTuple

from oncall_env.agents.chat import take_turn
from oncall_env.agents.prompt import describe_page
from oncall_env.common.protocol import Setup
from oncall_env.evaluation.recorder import Recorder
from oncall_env.evaluation.transcripts import Transcript
from oncall_env.evaluation.transports import Transport
from oncall_env.training import CannotTrain
from oncall_env.training.dialogue import ChatTemplate, Dialogue, SampledReply
from oncall_env.training.recipe import Limits
from oncall_env.training.sampling import Sampler


class Rollout(NamedTuple):
    dialogue: Dialogue  # it ends on a turn of the model's
    transcript: Transcript


class Player(NamedTuple):
    """A model, apart from its weights."""

    name: str
    template: ChatTemplate
    limits: Limits
    transport: Transport

    def play(self, setups: list[Setup], sample: Sampler) -> list[Rollout]:
        with ExitStack() as stack:
            recorders = [stack.enter_context(closing(Recorder(self.name, self.transport, s))) for s in setups]
            games = {self._begin(recorder): recorder for recorder in recorders}
            waiting = list(games)
            while waiting:
                replies = zip(waiting, sample(waiting), strict=True)
                waiting = [each for each, reply in replies if self._take_turn(each, games[each], reply)]
            return [Rollout(dialogue, recorder.transcript()) for dialogue, recorder in games.items()]

    def _begin(self, recorder: Recorder) -> Dialogue:
        dialogue, page = Dialogue(self.template), describe_page(recorder.start())
        if not self._fits(dialogue, page):
            raise CannotTrain(f"the page and one reply need more than {self.limits.episode_tokens} tokens")
        dialogue.add_message(page)
        return dialogue

    def _take_turn(self, dialogue: Dialogue, recorder: Recorder, reply: SampledReply) -> bool:
        """Whether the model has another."""
        completion = dialogue.completion(reply)
        dialogue.say(reply)
        with recorder.noting_errors():
            [told] = recorder.play(take_turn(completion, "text", len(recorder.steps), recorder)).results
            result = told["content"]
            if not recorder.observation.done and self._has_turns(recorder) and self._fits(dialogue, result):
                dialogue.add_message(result)
                return True
            recorder.run_out_of_steps()
        return False

    def _has_turns(self, recorder: Recorder) -> bool:
        actions = [step.action for step in recorder.steps]
        repeats = len(list(takewhile(actions[-1].__eq__, reversed(actions[:-1]))))
        return len(actions) < self.limits.turns and repeats != self.limits.repeats

    def _fits(self, dialogue: Dialogue, message: str) -> bool:
        needed = len(dialogue.ids) + len(dialogue.framed(message)) + self.limits.reply_tokens
        return needed <= self.limits.episode_tokens
