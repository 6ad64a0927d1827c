import json
from pathlib import Path

import pytest

from oncall_env.common.protocol import Finish, RunCommand, Setup
from oncall_env.evaluation.runner import Runner
from oncall_env.evaluation.transcripts import BadTranscript, read_transcripts


@pytest.fixture(scope="module")
def transcript():
    def agent(observation):
        yield RunCommand(command="echo 'café\u2028\x85'")
        yield Finish(verdict="escalate")

    return Runner("agent", agent).run(Setup(seed=1))


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "episodes.jsonl").write_bytes(content)
        return read_transcripts(tmp_path / "episodes.jsonl", **options)

    return read


@pytest.mark.parametrize(
    "layout", [b"%b\n%b\n", b"%b\n%b", b"%b\r\n%b\r\n", b"\xef\xbb\xbf%b\n%b\n", b"\n%b\n  \n\n%b\n\n"]
)
def test_a_file_reads_the_same_however_an_editor_saved_it(read, transcript, layout):
    line = transcript.line().strip()
    assert read(layout % (line, line)) == [transcript, transcript]


def test_unknown_keys_are_ignored_at_every_depth(read, transcript):
    line = json.loads(transcript.line())
    for part in line, line["grade"], line["steps"][0], line["steps"][0]["action"]:
        part["added_later"] = 1
    assert read(json.dumps(line).encode()) == [transcript]


@pytest.mark.parametrize("run", ["base", "sft", "grpo"])
def test_a_stored_run_loses_nothing_when_it_is_read(run):
    path = Path(__file__).parents[2] / "train/results" / run / "episodes.jsonl"
    read = [each.model_dump(mode="json", exclude_unset=True) for each in read_transcripts(path)]
    assert read == list(map(json.loads, path.read_bytes().splitlines()))


def test_a_later_format_is_refused_by_line_and_field(read, transcript):
    with pytest.raises(BadTranscript, match="line 2: format"):
        read(transcript.line() + transcript.line().replace(b'"format":1', b'"format":3'))


def test_only_the_last_line_may_be_torn_and_only_when_that_is_allowed(read, transcript):
    whole, torn = transcript.line(), transcript.line()[:50]
    assert read(whole + torn, skip_torn_end=True) == [transcript]
    with pytest.raises(BadTranscript, match="line 2"):
        read(whole + torn)
    with pytest.raises(BadTranscript, match="line 1"):
        read(torn + b"\n" + whole, skip_torn_end=True)
