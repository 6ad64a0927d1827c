import json
import re
import subprocess
import sys
from unittest.mock import Mock

import pytest

from oncall_env.cli import main
from oncall_env.tasks.catalogue import catalogue
from oncall_env.tasks.listing import listing


def helps(capsys, *words):
    """Of a command, and of every command under it."""
    with pytest.raises(SystemExit) as end:
        main([*words, "--help"])
    text = capsys.readouterr().out
    assert (end.value.code, text.split()[: 2 + len(words)]) == (0, ["usage:", "oncall-env", *words])
    yield text
    if subcommands := re.search(r"\{([\w,]+)\}\s+\.\.\.", text):
        for name in subcommands[1].split(","):
            yield from helps(capsys, *words, name)


def test_every_command_has_its_help(capsys):
    first, *others = helps(capsys)
    assert "95% intervals" in first
    assert len(others) >= 14
    assert not any("%%" in text for text in (first, *others))


def test_tasks_are_listed_for_people_and_for_programs(capsys):
    main(["tasks"])
    table = capsys.readouterr().out
    assert all(task.task_id in table for task in catalogue())
    main(["tasks", "--json"])
    assert json.loads(capsys.readouterr().out) == listing()


@pytest.mark.parametrize("command", ["tasks", "play", "eval --agent expert --tasks host --seeds 0 --out run"])
def test_a_quick_command_imports_nothing_slow(command, scratch):
    program = [sys.executable, "-X", "importtime", "-m", "oncall_env", *command.split()]
    report = subprocess.run(program, input="", capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "pydantic" in imported
    assert not imported & {"openenv", "fastapi", "openai", "httpx", "torch"}


def test_serve_binds_loopback_unless_told_otherwise(scratch, monkeypatch):
    addresses = []
    monkeypatch.setenv("ONCALL_WEB", "false")
    monkeypatch.setattr(
        "uvicorn.Config.bind_socket", lambda own: addresses.append((own.host, own.port)) or Mock()
    )
    monkeypatch.setattr("uvicorn.Server.run", lambda own, sockets: None)
    main(["serve"])
    monkeypatch.setenv("ONCALL_PORT", "8001")
    main(["serve", "--host", "0.0.0.0"])
    main(["serve", "--port", "8002"])
    assert addresses == [("127.0.0.1", 7860), ("0.0.0.0", 8001), ("127.0.0.1", 8002)]
