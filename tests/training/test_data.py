from collections import Counter

import pytest

from oncall_env.agents.replies import parse_reply, write_reply
from oncall_env.common.protocol import Diagnose, Finish, RunCommand, SearchLogs
from oncall_env.common.rng import Streams
from oncall_env.evaluation.transports import IN_PROCESS
from oncall_env.tasks.catalogue import draw_scenario, find_task
from oncall_env.training import CannotTrain, curriculum
from oncall_env.training.demonstrations import as_chat, expert_episodes
from oncall_env.training.recipe import Limits, Recipe, Sft, load_recipe
from oncall_env.training.rollouts import Player
from oncall_env.training.sft import IGNORED, tokenised
from tests.training.scripted import saying


def episodes(count, detours, tasks=("host", "cluster", "triage")):
    sft = Sft(episodes=count, detours=detours)
    return list(expert_episodes(Recipe(model="tiny", tasks=tasks, difficulties=[0, 1], sft=sft)))


def replies(chat):
    return [message for message in chat["messages"] if message["role"] == "assistant"]


def test_a_demonstration_has_the_very_tokens_and_mask_of_a_rollout(template):
    for episode in episodes(3, detours=0):
        chat = as_chat(episode)
        script = [reply["content"] for reply in replies(chat)]
        player = Player("test", template, Limits(episode_tokens=10**6), IN_PROCESS)
        [(dialogue, transcript)] = player.play([episode.setup], saying(script))
        row = tokenised(chat["messages"], template.tokenizer)
        assert transcript.steps == episode.steps
        assert row["input_ids"] == dialogue.ids
        assert [int(label != IGNORED) for label in row["labels"]] == dialogue.mask


def test_a_detour_fails_harmlessly_and_is_not_learnt(template):
    for episode in episodes(30, detours=1):
        chat = as_chat(episode)
        assert episode.solved
        assert episode.steps[0].exit_code != 0
        labels = [
            label for label in tokenised(chat["messages"], template.tokenizer)["labels"] if label != IGNORED
        ]
        assert template.decode(labels) == "".join(reply["content"] for reply in replies(chat)[1:])


def test_an_expert_that_reads_few_lines_has_shorter_episodes_and_solves_them():
    recipe = load_recipe("cpu")
    brief, whole = (
        list(expert_episodes(recipe.model_copy(update={"sft": Sft(episodes=5, detours=0, log_lines=lines)})))
        for lines in (recipe.sft.log_lines, None)
    )
    assert all(episode.solved for episode in brief)
    sizes = [sum(len(step.output) for each in run for step in each.steps) for run in (brief, whole)]
    assert sizes[0] < 0.7 * sizes[1]


def test_an_episode_of_another_world_is_refused():
    [episode] = episodes(1, detours=0)
    with pytest.raises(CannotTrain, match="another incident"):
        as_chat(episode.model_copy(update={"task_description": "An older page."}))


def test_an_episode_whose_rules_were_worded_otherwise_is_taken():
    [episode] = episodes(1, detours=0)
    alert = episode.task_description.partition("\n\n")[0]
    assert as_chat(episode.model_copy(update={"task_description": f"{alert}\n\nMend it."})) == as_chat(
        episode
    )


@pytest.mark.parametrize(
    "action",
    [
        RunCommand(command="cat <<E\n```\nfinish fixed\nE"),
        RunCommand(command="echo '</think>'"),
        RunCommand(command="# only a comment"),
        RunCommand(command=""),
        SearchLogs(keyword="'quoted'"),
        Diagnose(root_cause_service="a b", error_type="disk_full", explanation="One.\nTwo."),
        Finish(verdict="fixed", summary="- it began with a dash"),
    ],
)
def test_any_action_is_written_as_a_reply_that_reads_back_the_same(action):
    assert parse_reply(write_reply(action)) == action


def test_the_curriculum_prefers_what_is_solved_only_sometimes_and_forgets_nothing():
    recipe = Recipe(model="tiny", tasks=["easy", "cascade", "disk_full"], difficulties=[0])
    history = [{"solved/easy/0": 1, "solved/cascade/0": 0, "solved/disk_full/0": 0.5}] * 20
    setups = [curriculum.draw(recipe, history, str(group)) for group in range(500)]
    drawn = Counter(setup.task_id for setup in setups)
    assert drawn["disk_full"] > 375
    assert min(drawn["easy"], drawn["cascade"]) > 15
    assert len({setup.seed for setup in setups}) == 500
    assert setups[7] == curriculum.draw(recipe, history, "7")


def test_the_members_of_a_mix_are_weighed_one_by_one():
    [episode] = episodes(1, detours=0, tasks=["host"])
    member, difficulty = episode.grade.task_id, episode.difficulty
    step = curriculum.task_metrics([episode])
    assert (step["score/host"], step[f"score_in_mix/{member}"]) == (1, 1)

    def times_drawn(history):
        recipe = Recipe(model="tiny", tasks=["host"], difficulties=[difficulty])
        seeds = (curriculum.draw(recipe, history, str(group)).seed for group in range(400))
        drawn = (draw_scenario(find_task("host"), Streams(seed, "train"), difficulty) for seed in seeds)
        return sum(each.task_id == member for each in drawn)

    assert times_drawn([step] * 20) < times_drawn([]) / 3
