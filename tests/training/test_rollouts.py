from itertools import groupby, product, repeat

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoConfig, AutoModelForCausalLM

from oncall_env.agents.chat import ChatAgent
from oncall_env.agents.completions import Completion
from oncall_env.common.protocol import Setup
from oncall_env.env.episode import Episode
from oncall_env.evaluation.remote_episodes import remote_transport
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transports import IN_PROCESS, Transport
from oncall_env.training import CannotTrain
from oncall_env.training.dialogue import Dialogue, SampledReply
from oncall_env.training.grpo import for_the_trainer
from oncall_env.training.recipe import Limits
from oncall_env.training.rollouts import Player
from oncall_env.training.sampling import ModelSampler, vllm_sampler
from oncall_env.training.unpadded import UnpaddedSampler
from tests.training.scripted import experts_replies, saying

SETUP = Setup(task_id="port_conflict", seed=987_654_321, difficulty=0)
SCRIPT = ["df -h", "No action here.", "finish escalate I give up"]
SHARED_KEYS = {"num_attention_heads": 4, "num_key_value_heads": 2}  # as in real models


def play(template, setups, sampler, transport=IN_PROCESS, **limits):
    return Player("test", template, Limits(**limits), transport).play(setups, sampler)


def test_the_mask_is_one_on_exactly_the_sampled_tokens(template):
    batch = for_the_trainer(play(template, [SETUP], saying(SCRIPT)), with_logprobs=False)
    [ids], [mask] = batch["completion_ids"], batch["env_mask"]
    runs = [(flag, [t for t, _ in run]) for flag, run in groupby(zip(ids, mask, strict=True), lambda p: p[1])]
    assert [flag for flag, _ in runs] == [1, 0, 1, 0, 1]
    assert [tokens for _, tokens in runs[::2]] == [
        [*template.encode(r), template.end_of_turn] for r in SCRIPT
    ]
    assert "Filesystem" in template.decode(runs[1][1])
    assert "Your reply held no action" in template.decode(runs[3][1])


def test_the_tokens_are_those_that_a_served_model_gets_from_the_chat_agent(template):
    asked, replies = [], iter(SCRIPT)
    Runner(
        "chat", ChatAgent(lambda messages: asked.append(messages) or Completion(next(replies)), 48_000)
    ).run(SETUP)
    served = template.tokenizer.apply_chat_template(asked[-1], add_generation_prompt=True, return_dict=False)
    [rollout] = play(template, [SETUP], saying(SCRIPT))
    assert rollout.dialogue.ids == [*served, *template.encode(SCRIPT[-1]), template.end_of_turn]


def test_a_reply_that_was_cut_off_is_closed_by_a_token_that_is_not_learnt(template):
    dialogue = Dialogue(template)
    dialogue.add_message("page")
    dialogue.say(SampledReply(template.encode("df -")))
    end = len(dialogue.ids)
    dialogue.add_message("output")
    assert (dialogue.mask[end - 1], dialogue.ids[end], dialogue.mask[end]) == (1, template.end_of_turn, 0)


def test_output_that_spells_a_special_token_stays_text(template):
    [rollout] = play(template, [SETUP], saying(["printf '<|im_%s|>' end", SCRIPT[-1]]))
    assert rollout.dialogue.ids.count(template.end_of_turn) == 5  # one for each message
    assert "<|im_end|>" in template.decode(rollout.dialogue.ids)


def test_a_changed_output_changes_the_next_prompt(template):
    script = ["cat /etc/hostname", SCRIPT[-1]]
    setups = [SETUP, SETUP.model_copy(update={"seed": 1})]
    prompts, sampler = [], saying(script, script)
    rollouts = play(template, setups, lambda ds: prompts.append([d.ids.copy() for d in ds]) or sampler(ds))
    added = [template.decode(later[len(first) :]) for first, later in zip(*prompts, strict=True)]
    names = [rollout.transcript.steps[0].output for rollout in rollouts]
    assert [[name in text for name in names] for text in added] == [[True, False], [False, True]]


def test_the_task_the_seed_and_the_grade_never_reach_the_model(template):
    [rollout] = play(template, [SETUP], saying(experts_replies(SETUP)))
    text = template.decode(rollout.dialogue.ids)
    assert rollout.transcript.task_score == 1
    for secret in (SETUP.task_id, str(SETUP.seed), "reward", "task_score", "Evidence seen"):
        assert secret not in text


@pytest.mark.parametrize("remote", [False, True])
def test_each_episode_is_graded_on_its_own_incident(template, server_url, remote):
    other = Setup(task_id="misnamed_config", seed=5, difficulty=0)
    scripts = experts_replies(SETUP), experts_replies(SETUP), experts_replies(other)
    transport = remote_transport(server_url) if remote else IN_PROCESS
    ends = [each.transcript for each in play(template, [SETUP, other, other], saying(*scripts), transport)]
    assert [(end.grade.task_id, end.solved) for end in ends] == [
        ("port_conflict", True),
        ("misnamed_config", False),
        ("misnamed_config", True),
    ]


@pytest.mark.parametrize("limit", [{"turns": 3}, {"episode_tokens": 1500, "reply_tokens": 50}])
def test_past_a_limit_the_episode_runs_out_of_steps_and_ends_on_the_models_turn(template, limit):
    [(dialogue, transcript)] = play(template, [SETUP], saying(repeat("df -h")), **limit)
    assert transcript.grade.end_reason == "out_of_steps"
    assert 1 < template.decode(dialogue.ids).count("df -h") <= limit.get("turns", 10)
    assert len(dialogue.ids) <= limit.get("episode_tokens", 16_384)
    assert dialogue.mask[-1] == 1


def test_a_model_that_repeats_itself_is_asked_no_more(template):
    script = ["df -h", "uptime", "df -h", "df -h", "df -h", "uptime"]
    [(dialogue, transcript)] = play(template, [SETUP], saying(script), repeats=2)
    assert transcript.grade.end_reason == "out_of_steps"
    assert [step.action.command for step in transcript.steps[:5]] == script[:5]
    assert template.decode(dialogue.ids).endswith("df -h")


def test_a_page_that_cannot_fit_is_refused(template):
    with pytest.raises(CannotTrain, match="more than 100 tokens"):
        play(template, [SETUP], saying(SCRIPT), episode_tokens=100)


def test_an_error_costs_one_episode_its_score_and_no_other(template):
    class Fragile(Episode):
        def step(self, action):
            if getattr(action, "command", "") == "break":
                raise OSError("lost")
            return super().step(action)

    rollouts = play(template, [SETUP] * 2, saying(["break"], SCRIPT), Transport("0", Fragile))
    assert [(r.transcript.error, r.transcript.task_score is None) for r in rollouts] == [
        ("OSError: lost", True),
        (None, False),
    ]


@pytest.mark.parametrize(
    ("kind", "adapted"), [(ModelSampler, False), *product([UnpaddedSampler], [False, True])]
)
def test_a_batch_with_its_cache_samples_what_each_dialogue_would_alone(
    template, tiny_directory, kind, adapted
):
    torch.manual_seed(0)
    model = (
        AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(tiny_directory, **SHARED_KEYS))
        .double()
        .eval()
    )
    with torch.no_grad():
        for weights in model.model.layers.parameters():
            weights *= 8 if weights.dim() > 1 else 1  # so that the context matters
        model.lm_head.weight[template.end_of_turn] *= 6  # so that replies differ in length
    if adapted:
        model = get_peft_model(model, LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False))
    dialogues, batched, lengths = [Dialogue(template) for _ in range(3)], kind(model, 8, 0), set()
    for turn in range(4):
        for number, dialogue in enumerate(dialogues):
            dialogue.add_message(f"output {turn} " * (1, 2, 30)[(number + turn) % 3])
        replies = batched(dialogues)
        assert replies == [ModelSampler(model, 8, 0)([dialogue])[0] for dialogue in dialogues]
        for dialogue, reply in zip(dialogues, replies, strict=True):
            dialogue.say(reply)
            lengths.add(len(reply.ids))
        dialogues = dialogues[1:] if turn == 1 else dialogues
    assert len(lengths) > 1


def test_vllms_log_probabilities_line_up_with_the_sampled_tokens(template):
    class Engine:
        replies = iter(SCRIPT)

        def generate(self, prompts, images, num_generations):
            ids = [*template.encode(next(self.replies)), template.end_of_turn]
            return prompts, [ids], [[[-1.0] for _ in ids]], None, None

    batch = for_the_trainer(play(template, [SETUP], vllm_sampler(Engine())), with_logprobs=True)
    assert batch["logprobs"][0] == [-flag for flag in batch["env_mask"][0]]
