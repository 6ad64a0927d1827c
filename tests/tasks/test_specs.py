import re

import httpx
import pytest

from oncall_env.cli import main
from oncall_env.common.protocol import RunCommand, Setup
from oncall_env.env.episode import Episode
from oncall_env.evaluation.transcripts import read_transcripts
from oncall_env.tasks.specs import BadSpec, parse_spec, read_specs

CLEAN = """\
name: telltale
faults: [cascade, wrong_upstream]
red_herrings: [busy_job]
causal_chain: [A telltale sentence.]
"""
SPEC = parse_spec(CLEAN.encode())


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"# A title\n---\n\n{CLEAN}".encode(),
        CLEAN.replace("wrong_upstream", "Wrong-Upstream").replace("[busy_job]", "Busy job").encode(),
    ],
)
def test_a_spec_is_read_however_it_was_saved(text):
    assert parse_spec(text) == SPEC


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("cascade", "cascde", "Did you mean cascade"),
        ("cascade", "loopback_only", "both of the layer proxy"),
        ("cascade", "false_alarm", "not a fault of a host that can be repaired"),
        ("cascade", "inodes_exhausted", "held out"),
        ("cascade, ", "", "faults: Tuple should have at least 2"),
        ("[busy_job]", "[]", "red_herrings"),
        ("telltale\n", "../x\n", "name"),
        ("telltale\n", "!!python/object/apply:os.getcwd []\n", "not YAML"),
        ("telltale\n", "x\nformat: 3\n", "format"),
        ("telltale\n", "x\nformat: 1\ndials: {noise: 0}\n", "with dials is format 2"),
        ("telltale\n", "x\ndials: {proxies: caddy}\n", "Unknown proxy"),
        ("telltale\n", f"x\n#{' ' * 20_000}\n", "at most 20,000 bytes"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_spec_is_refused_with_its_file_and_the_cause(tmp_path, old, new, cause):
    (tmp_path / "mine.YML").write_text(CLEAN.replace(old, new))
    with pytest.raises(BadSpec, match=f"mine.YML: .*{cause}"):
        read_specs(tmp_path, "train")


@pytest.mark.parametrize(
    ("herring", "look"),
    [
        ("recent_changes", "git -C /etc log --oneline; git -C /etc diff"),
        ("loud_errors", "journalctl -p err"),
        ("busy_job", "pgrep -c node"),
    ],
)
def test_each_red_herring_shows(herring, look):
    def seen(*herrings):
        spec = SPEC.model_copy(update={"red_herrings": herrings})
        return Episode(Setup(spec=spec, seed=0)).step(RunCommand(command=look)).output

    assert seen(herring) != seen()


def test_a_sentence_may_have_a_colon():
    assert parse_spec(CLEAN.replace("A telltale", "First: a").encode()).causal_chain == (
        "First: a sentence.",
    )


def test_a_server_plays_a_spec_and_gives_nothing_of_it_away(server_url):
    with httpx.Client(base_url=server_url, headers={"X-Session-Id": "designed"}) as http:
        spec = SPEC.model_dump()
        shown = http.post("/reset", json={"spec": spec}).raise_for_status().text + http.get("/state").text
        assert not {"telltale", "cascade", "wrong_upstream", "busy_job"} & set(re.findall(r"\w+", shown))
        for body in ({"spec": spec, "task_id": "easy"}, {"spec": spec | {"faults": ["easy", "hard"]}}):
            assert http.post("/reset", json=body).status_code == 422
        assert http.get("/state").json()["task_id"] == "host"


def test_eval_takes_a_folder_of_specs_and_a_transcript_replays_without_it(scratch, server_url):
    (scratch / "a.yaml").write_text(CLEAN)
    for out, where in [("here", []), ("there", ["--url", server_url])]:
        assert (
            main(["eval", "--agent", "expert", "--specs", ".", "--seeds", "0-1", "--out", out, *where]) == 0
        )
    (scratch / "a.yaml").unlink()
    episodes = read_transcripts(scratch / "there/episodes.jsonl")
    assert episodes == read_transcripts(scratch / "here/episodes.jsonl")
    assert [(each.spec, each.solved, len(each.grade.truth)) for each in episodes] == [(SPEC, True, 2)] * 2
    assert main(["replay", "there/episodes.jsonl"]) == 0
