import pytest

from oncall_env.agents.prompt import SYSTEM_PROMPT, Turn, conversation

OUTPUTS = [f"<{name * 998}>" for name in "abc"]
TURNS = [
    Turn({"role": "assistant", "content": f"cat {name}"}, [{"role": "user", "content": output}])
    for name, output in zip("abc", OUTPUTS, strict=True)
]


def history(room):
    system, page, *rest = conversation(SYSTEM_PROMPT, "page", TURNS, len(SYSTEM_PROMPT) + len("page") + room)
    assert (system["content"], page["content"]) == (SYSTEM_PROMPT, "page")
    return [message["content"] for message in rest]


def test_a_conversation_that_fits_is_whole():
    assert history(4000) == ["cat a", OUTPUTS[0], "cat b", OUTPUTS[1], "cat c", OUTPUTS[2]]


def test_the_oldest_output_goes_first():
    assert history(2500) == ["cat a", "[output trimmed]", "cat b", OUTPUTS[1], "cat c", OUTPUTS[2]]


def test_the_latest_output_keeps_both_its_ends():
    reply, result = history(100)
    assert reply == "cat c"
    assert result.startswith("<c") and "[output trimmed]" in result and result.endswith("c>")


@pytest.mark.parametrize("room", [50, 500, 1010, 1030, 2000])
def test_a_conversation_never_outgrows_its_room(room):
    assert sum(map(len, history(room))) <= room
