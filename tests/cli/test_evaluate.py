import json
import os
import subprocess
import sys
import threading

import pytest

from oncall_env.cli import main
from oncall_env.tasks.catalogue import catalogue

pytestmark = pytest.mark.usefixtures("scratch")

PROGRAM = [sys.executable, "-m", "oncall_env"]


def episodes(directory):
    return [json.loads(line) for line in (directory / "episodes.jsonl").read_bytes().splitlines()]


def test_each_task_and_seed_is_played_once_and_summed_up(scratch, capsys):
    flags = "--tasks T05,CASCADE,disk_full --seeds 7,1-2,2 --split test --difficulty 0"
    assert main(f"eval --agent expert {flags} --out run".split()) == 0
    played = [(e["task_id"], e["seed"], e["split"], e["difficulty"]) for e in episodes(scratch / "run")]
    assert played == [(task, seed, "test", 0) for task in ("disk_full", "cascade") for seed in (7, 1, 2)]
    assert capsys.readouterr().out.splitlines()[-1].split()[:4] == ["all", "6", "100%", "0%"]


def test_processes_with_different_hash_seeds_write_the_same_bytes(scratch):
    for hash_seed in "12":
        command = [*PROGRAM, *f"eval --agent expert --tasks all --seeds 0-1 --out {hash_seed}".split()]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": hash_seed}, check=True)
    assert len(episodes(scratch / "1")) == 2 * len(catalogue("train"))
    assert (scratch / "1/episodes.jsonl").read_bytes() == (scratch / "2/episodes.jsonl").read_bytes()


def test_a_server_gives_the_same_file_as_this_process(scratch, server_url):
    command = ["eval", "--agent", "expert", "--tasks", "host", "--seeds", "0-11"]
    assert main([*command, "--out", "here"]) == 0
    assert main([*command, "--out", "there", "--url", server_url]) == 0
    assert (scratch / "here/episodes.jsonl").read_bytes() == (scratch / "there/episodes.jsonl").read_bytes()


def test_a_killed_run_goes_on_where_it_stopped(scratch, model):
    command = [
        "eval",
        "--agent",
        "chat",
        "--tasks",
        "host",
        "--seeds",
        "0-4",
        "--concurrency",
        "1",
        "--out",
        "run",
    ]
    killed = threading.Event()
    model.script = ["finish escalate before", "finish escalate before", killed.wait]
    with subprocess.Popen([*PROGRAM, *command]) as process:
        path = scratch / "run/episodes.jsonl"
        while len(model.requests) < 3 or path.read_bytes().count(b"\n") < 2:
            assert process.poll() is None
            killed.wait(0.02)
        process.kill()
    killed.set()
    assert main(command) == 0
    summaries = [
        (e["seed"], e["steps"][0]["action"]["summary"] == "before") for e in episodes(scratch / "run")
    ]
    assert summaries == [(0, True), (1, True), (2, False), (3, False), (4, False)]


def test_an_endpoints_failure_fails_the_run_and_stays_out_of_the_means(scratch, model, capsys):
    model.script = [401]
    command = "eval --agent chat --model other --tasks disk_full --seeds 0-1 --concurrency 1 --out run"
    assert main(command.split()) == 1
    failed, scored = episodes(scratch / "run")
    assert (failed["task_score"], failed["agent"], model.requests[0]["model"]) == (
        None,
        "chat:other",
        "other",
    )
    table, notices = capsys.readouterr()
    assert table.split()[-3:] == [f"{scored['task_score']:.3f}", "1.0", "1"]
    assert "401" in notices


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--agent expert --tasks disk_ful", "disk_full"),
        ("--agent expert --model gpt", "--agent chat"),
        ("--agent expert --repeats 99999999999", "at most 1,000 repeats"),
        ("--agent chat", "MODEL_NAME"),
        ("--agent chat --model gpt", "API_BASE_URL"),
        ("--agent expert --url {dead_url}", "no answer from"),
        ("--agent expert --seeds 99999999999999999999", "seed"),
    ],
)
def test_a_run_that_cannot_start_says_why_and_writes_nothing(scratch, capsys, dead_url, flags, message):
    assert main(["eval", *flags.format(dead_url=dead_url).split(), "--out", "run"]) == 2
    assert message in capsys.readouterr().err
    assert not (scratch / "run").exists()


@pytest.mark.parametrize(
    "flag", ["--seeds=5-1", "--seeds=a", "--seeds=", "--concurrency=0", "--repeats=0", "--difficulty=4"]
)
def test_a_bad_flag_is_named(flag, capsys):
    with pytest.raises(SystemExit):
        main(["eval", "--agent", "expert", "--out", "run", flag])
    assert f"argument {flag.partition('=')[0]}" in capsys.readouterr().err


@pytest.mark.parametrize("seeds", ["0-99999999999999999999", "0-9999999999", "0-60000,70000-130000"])
def test_too_many_seeds_are_refused_at_once(seeds, capsys):
    with pytest.raises(SystemExit):
        main(["eval", "--agent", "expert", "--out", "run", "--seeds", seeds])
    assert "at most 100,000 seeds" in capsys.readouterr().err


CHAT = ["eval", "--agent", "chat", "--tasks", "disk_full", "--out", "run"]


def test_the_table_tells_how_many_replies_held_no_action_and_why(model, capsys):
    model.script = [{"content": None, "finish_reason": "length"}] * 2 + ["Hello!"]
    assert main([*CHAT, "--seeds", "0"]) == 0
    heading, _, total, *summary = capsys.readouterr().out.splitlines()
    assert ("no action" in heading, total.split()[4]) == (True, "75%")
    assert summary[0] == "3 of 4 replies held no action:"
    assert summary[1].startswith("  2 cut off at the token limit")


@pytest.mark.parametrize(
    ("variable", "value", "named"),
    [
        ("ONCALL_MAX_TOKENS", "99", "max_tokens unset, which is now 99"),
        ("ONCALL_CONTEXT_CHARS", "9000", "context_chars unset"),
        ("API_BASE_URL", "{url}/other", "endpoint"),
        ("API_BASE_URL", "{dead_url}/v1", "endpoint"),
    ],
)
def test_scores_from_other_settings_are_not_reused(
    scratch, model, capsys, monkeypatch, dead_url, variable, value, named
):
    assert main([*CHAT, "--seeds", "0"]) == 0
    before = episodes(scratch / "run")
    monkeypatch.setenv(variable, value.format(url=model.url, dead_url=dead_url))
    assert main([*CHAT, "--seeds", "0"]) == 2
    assert named in capsys.readouterr().err
    assert episodes(scratch / "run") == before


def test_a_run_says_what_it_reused_and_records_no_secret(scratch, model, capsys, monkeypatch):
    monkeypatch.setenv("API_BASE_URL", model.url.replace("//", "//me:SECRET@") + "/SECRET")
    monkeypatch.setenv("OPENAI_API_KEY", "SECRET")
    assert main([*CHAT, "--seeds", "0-1"]) == 0
    assert "Reused" not in capsys.readouterr().err
    monkeypatch.setenv("OPENAI_API_KEY", "ANOTHER SECRET")
    assert main([*CHAT, "--seeds", "0-2"]) == 0
    assert "Reused 2 of 3 episodes" in capsys.readouterr().err
    assert "SECRET" not in (scratch / "run/episodes.jsonl").read_text()
