from itertools import repeat

import pytest
import torch

from benchmarks.runaways import CRASHES
from oncall_env.evaluation.remote import ServerError
from oncall_env.training import CannotTrain, curriculum, grpo
from oncall_env.training.hardware import Accelerator
from oncall_env.training.loading import load_to_train
from oncall_env.training.recipe import Grpo, Limits, Lora, Recipe
from oncall_env.training.rollouts import Player
from oncall_env.training.runs import Run
from tests.training.scripted import experts_replies, saying

GIVING_UP = ["finish escalate No idea."]
PLAY = Player.play


@pytest.fixture
def scripted(tiny_directory, tmp_path, monkeypatch):
    """The real trainer on a group of two, whose replies are given. Also gives what they played."""

    def build(scripts, steps=1, lora=None):
        options = {"num_generations": 2, "per_device_train_batch_size": 2, "learning_rate": 1e-3}
        recipe = Recipe(
            model=str(tiny_directory),
            tasks=["false_alarm"],
            difficulties=[0],
            limits=Limits(episode_tokens=3584),
            lora=lora,
            grpo=Grpo(steps=steps, trainer=options | {"save_strategy": "no"}),
        )
        run, played = Run(recipe, tmp_path, Accelerator()), []

        def play_scripts(player, setups, _):
            played.extend(PLAY(player, setups, saying(*scripts(setups[0]))))
            return played[-2:]

        monkeypatch.setattr(Player, "play", play_scripts)
        model, tokenizer = load_to_train(recipe.model, recipe, run.hardware)
        return grpo.grpo_trainer(run, grpo.grpo_config(run), model, tokenizer), played

    return build


def good_and_bad(setup):
    return experts_replies(setup), GIVING_UP


def test_a_step_outlives_a_line_that_crashes_its_worker(scripted):
    crashing = [f"```bash\n{CRASHES['a stack overflow']}\n```", *GIVING_UP]
    trainer, played = scripted(lambda setup: (experts_replies(setup), crashing))
    trainer.train()
    good, bad = (rollout.transcript for rollout in played)
    assert (good.solved, bad.steps[0].exit_code, bad.error) == (True, 137, None)
    assert trainer.state.log_history[0]["grad_norm"] > 0


def likelihood(model, dialogue):
    """The mean log probability of the model's own tokens."""
    ids, mask = torch.tensor([dialogue.ids]), torch.tensor([dialogue.mask])
    with torch.no_grad():
        return -model(input_ids=ids, labels=ids.masked_fill(mask == 0, -100)).loss.item()


@pytest.mark.parametrize("lora", [None, Lora()])
def test_a_step_moves_the_weights_toward_the_better_episode(scripted, lora):
    untrained, _ = scripted(good_and_bad, lora=lora)
    trainer, played = scripted(good_and_bad, lora=lora)
    trainer.train()
    good, bad = played
    assert good.transcript.setup == bad.transcript.setup
    assert (good.transcript.task_score, bad.transcript.task_score) == (1, 0)
    gain, loss = (
        likelihood(trainer.model, each.dialogue) - likelihood(untrained.model, each.dialogue)
        for each in (good, bad)
    )
    assert gain > max(0, loss)
    step = trainer.state.log_history[0]
    assert (step["reward"], step["frac_reward_zero_std"], step["score/false_alarm"]) == (0.5, 0, 0.5)
    assert step["solved/false_alarm/0"] == 0.5


def test_groups_without_variance_are_warned_of_and_each_plays_a_new_incident(scripted, caplog):
    trainer, played = scripted(lambda _: repeat(GIVING_UP, 2), steps=3)
    trainer.train()
    assert caplog.text.count("no gradient") == 1
    assert [step["grad_norm"] for step in trainer.state.log_history[:3]] == [0, 0, 0]
    assert len({each.transcript.seed for each in played}) == 3


def test_episodes_without_an_advantage_are_not_run_through_the_model(scripted):
    trainer, _ = scripted(lambda _: repeat(GIVING_UP, 2))
    passes = []
    trainer.model.get_input_embeddings().register_forward_hook(
        lambda *_: passes.append(torch.is_grad_enabled())
    )
    trainer.train()
    assert not any(passes)
    assert trainer.state.log_history[0]["reward"] == 0


def test_the_curriculum_is_given_the_steps_so_far(scripted, monkeypatch):
    seen, draw = [], curriculum.draw
    monkeypatch.setattr(curriculum, "draw", lambda r, log, g: seen.append(list(log)) or draw(r, log, g))
    scripted(lambda _: repeat(GIVING_UP, 2), steps=2)[0].train()
    assert [[step["solved/false_alarm/0"] for step in log] for log in seen] == [[], [], [0], [0]]


def test_a_trainer_that_ignores_the_mask_is_stopped(scripted, monkeypatch):
    whole = grpo.for_the_trainer
    monkeypatch.setattr(grpo, "for_the_trainer", lambda *a, **k: whole(*a, **k) | {"env_mask": None})
    with pytest.raises(CannotTrain, match="ignores env_mask"):
        scripted(good_and_bad)[0].train()


def test_a_server_that_is_gone_ends_the_run_with_its_remedy(scripted):
    def unanswered(_):
        raise ServerError("no answer")

    with pytest.raises(CannotTrain, match=r"no answer.*--resume"):
        scripted(unanswered)[0].train()
