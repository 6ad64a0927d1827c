import warnings

import pytest

from tests.integrations.comparing import evaluated

gymnasium = pytest.importorskip("gymnasium")

ID = "oncall_env.integrations.gymnasium_env:Oncall-v0"


def test_it_passes_the_checker_without_a_warning():
    from gymnasium.utils.env_checker import check_env

    with gymnasium.make(ID) as env, warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)


def test_it_shows_and_pays_what_eval_does(model):
    reference, requests = evaluated(model, "text")
    with gymnasium.make(ID, task_id="disk_full") as env:
        page, info = env.reset(seed=0)
        *steps, last = [env.step(reply.text) for reply in reference.replies]
    told = [message["content"] for message in requests[-1]["messages"] if message["role"] != "assistant"]
    assert [info["system_prompt"], page, *(step[0] for step in steps)] == told
    assert sum(step[1] for step in [*steps, last]) == last[4]["score"] == reference.task_score
    assert last[2:4] == (True, False)
    assert not any(reason in last[0] for reason in last[4]["grade"]["reasons"])


def test_in_a_vector_running_out_of_steps_is_truncation_and_the_next_incident_is_another():
    envs = gymnasium.make_vec(ID, 2, task_id="host")
    pages, _ = envs.reset(seed=1, options={"task_id": "easy"})
    *_, (_, _, terminated, truncated, _) = [envs.step(("Grüße.", "")) for _ in range(10)]
    assert (terminated.tolist(), truncated.tolist()) == ([False] * 2, [True] * 2)
    assert len({*pages, *envs.step(("", ""))[0]}) == 4
    envs.close()


def test_an_asynchronous_vector_says_how_to_carry_long_texts():
    with pytest.raises(Exception, match=r"shared.memory"):
        gymnasium.make_vec(ID, 2, vectorization_mode="async")
    envs = gymnasium.make_vec(ID, 2, vectorization_mode="async", vector_kwargs={"shared_memory": False})
    assert all("[FIRING]" in page for page in envs.reset(seed=1)[0])
    envs.close()
