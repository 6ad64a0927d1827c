import inspect
import json
import re

import pytest
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import get_json_schema
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen2_5_chat_template

from oncall_env import OncallTools, Setup, tool_schemas
from oncall_env.agents.expert import expert
from oncall_env.evaluation.runner import Runner

ROW = {"task_id": "false_alarm", "seed": 3, "difficulty": 0}


def experts_calls(row):
    actions = [step.action for step in Runner("expert", expert).run(Setup(**row)).steps]
    return [(action.action_type, action.model_dump(exclude={"action_type"})) for action in actions]


@pytest.mark.parametrize("task_id", ["cascade", "medium"])
def test_the_tools_play_an_episode_which_then_stands_still(task_id):
    tools, row = OncallTools(), ROW | {"task_id": task_id}
    assert task_id not in tools.reset(**row, prompt=[], split=None)
    assert "verdict: " in tools.finish("done")
    outputs = [getattr(tools, name)(**arguments) for name, arguments in experts_calls(row)]
    assert outputs[-1] == tools.run_command("rm -rf /*") == "The episode is over. Call no more tools."
    assert tools.get_reward() == 1
    tools.reset(**row)
    assert tools.get_reward() == 0


def test_a_row_without_a_seed_is_refused():
    with pytest.raises(ValueError, match="column `seed`"):
        OncallTools().reset(task_id="cascade")


def test_trls_trainer_calls_the_tools_and_is_paid_the_score(tiny_directory, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(tiny_directory, chat_template=qwen2_5_chat_template)
    calls = [json.dumps({"name": name, "arguments": arguments}) for name, arguments in experts_calls(ROW)]
    replies = iter([*(f"<tool_call>\n{call}\n</tool_call>" for call in calls), "Done."])

    class Scripted(GRPOTrainer):
        def _generate_single_turn(self, prompt_ids, *_, **__):
            """The first of the group is the expert, and the other says nothing of use."""
            texts = [next(replies), "No."][: len(prompt_ids)]
            return [tokenizer.encode(f"{text}<|im_end|>") for text in texts], None, None

    options = {"use_cpu": True, "bf16": False, "gradient_checkpointing": False, "save_strategy": "no"}
    options |= {"num_generations": 2, "per_device_train_batch_size": 1, "gradient_accumulation_steps": 2}
    trainer = Scripted(
        AutoModelForCausalLM.from_pretrained(tiny_directory, max_position_embeddings=16_384),
        args=GRPOConfig(str(tmp_path), max_steps=1, logging_steps=1, max_completion_length=8192, **options),
        train_dataset=Dataset.from_list([ROW | {"prompt": [{"role": "user", "content": ""}]}]),
        processing_class=tokenizer,
        environment_factory=OncallTools,
    )
    trainer.train()
    step = trainer.state.log_history[0]
    assert (step["reward"], step["tools/failure_frequency"]) == (0.5, 0)
    assert step["grad_norm"] > 0
    assert len(trainer.tools) == 6


def test_trl_finds_the_tools_of_tool_schemas_and_no_other():
    methods = dict(inspect.getmembers(OncallTools(), inspect.ismethod))
    found = [
        get_json_schema(methods[name])["function"] for name in methods if not re.match("_|reset|get_", name)
    ]
    expected = sorted((tool["function"] for tool in tool_schemas()), key=lambda tool: tool["name"])
    assert [{key: tool[key] for key in expected[0]} for tool in found] == expected


def test_an_unfinished_episode_is_truncated_and_recorded(tmp_path):
    tools = OncallTools(out=tmp_path)
    tools.reset(**ROW)
    tools.run_command("uptime")
    assert (tools.done, tools.grade) == (False, None)
    reward = tools.get_reward()
    tools.close()
    assert (tools.done, tools.truncated, tools.transcript.task_score) == (True, True, reward)
    assert (tmp_path / "episodes.jsonl").read_bytes() == tools.transcript.line()
