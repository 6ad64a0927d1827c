import copy

import pytest

from oncall_env.commands.cluster.kubectl.api.patches import json_patch, merge_patch, strategic_patch
from oncall_env.commands.cluster.kubectl.errors import KubectlError

A, B = {"name": "A", "value": "1"}, {"name": "B", "value": "2"}
DOCUMENT = {"env": [A, B], "meta": {"a/b": 1, "c": 2}}


def test_a_merge_patch_replaces_lists_and_removes_nulls():
    assert merge_patch(DOCUMENT, {"env": [B], "meta": {"c": None}}) == {"env": [B], "meta": {"a/b": 1}}


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([{"name": "B", "value": "3"}], [A, {"name": "B", "value": "3"}]),
        ([{"name": "C"}], [A, B, {"name": "C"}]),
        ([{"name": "A", "$patch": "delete"}], [B]),
        ([{"$patch": "replace"}, B], [B]),
    ],
)
def test_a_strategic_patch_merges_lists_by_name(entries, expected):
    assert strategic_patch(DOCUMENT, {"env": entries})["env"] == expected


def test_a_json_patch_runs_its_steps_on_a_copy():
    before = copy.deepcopy(DOCUMENT)
    steps = [
        {"op": "test", "path": "/meta/c", "value": 2},
        {"op": "move", "from": "/env/0", "path": "/env/-"},
        {"op": "replace", "path": "/meta/a~1b", "value": 5},
        {"op": "remove", "path": "/meta/c"},
    ]
    assert json_patch(DOCUMENT, steps) == {"env": [B, A], "meta": {"a/b": 5}}
    assert before == DOCUMENT


@pytest.mark.parametrize(
    "step",
    [
        {"op": "test", "path": "/meta/c", "value": 3},
        {"op": "replace", "path": "/meta/missing", "value": 1},
        {"op": "add", "path": "/env/9", "value": A},
        {"op": "add", "path": "/meta/d"},
        {"op": "remove", "path": "meta"},
    ],
)
def test_a_step_that_does_not_apply_fails(step):
    with pytest.raises(KubectlError, match="does not apply"):
        json_patch(DOCUMENT, [step])
