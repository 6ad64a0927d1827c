import pytest
from pydantic import ValidationError

from oncall_env.common.protocol import ACTIONS, Finish, Observation, ReadLog, RunCommand
from oncall_env.env.models import OncallAction, OncallObservation, plain_action


@pytest.mark.parametrize(
    ("fields", "action"),
    [
        ({"command": "df -h"}, RunCommand(command="df -h")),
        ({"tool": "run_command", "arguments": "df -h"}, RunCommand(command="df -h")),
        ({"action_type": "read_log", "service_name": "db"}, ReadLog(service_name="db")),
        ({"action_type": "finish", "verdict": "fixed", "metadata": {"by": "me"}}, Finish(verdict="fixed")),
    ],
)
def test_one_class_carries_every_action(fields, action):
    assert plain_action(OncallAction(**fields)) == action


@pytest.mark.parametrize(
    "fields", [{}, {"command": 1}, {"command": "ls", "sudo": True}, {"action_type": "fly"}]
)
def test_a_malformed_action_is_refused_without_being_echoed(fields):
    with pytest.raises(ValidationError) as refusal:
        OncallAction(**fields)
    assert [problem["input"] for problem in refusal.value.errors()] == [None]


def test_the_published_schema_is_the_protocols():
    assert OncallAction.model_json_schema()["oneOf"] == ACTIONS.json_schema()["oneOf"]


def test_the_wire_observation_has_the_protocols_fields():
    def types(model):
        return {name: field.annotation for name, field in model.model_fields.items()}

    wire = types(OncallObservation)
    del wire["reward"], wire["done"], wire["metadata"]
    assert wire == types(Observation)
