import re
import subprocess
import sys

from oncall_env.cli.inference import main
from oncall_env.tasks.catalogue import catalogue

EPISODE = re.compile(
    r"\[START\] task=(\w+) env=oncall_env model=\S+\n"
    r"(?:\[STEP\] step=\d+ action=.* reward=\d\.\d\d done=(?:true|false) error=.+\n)*"
    r"\[END\] success=(true|false) steps=\d+ score=\d\.\d\d rewards=[\d.,]*\n"
)


def test_without_a_model_the_script_says_so_and_the_expert_solves_every_task(scratch, pytestconfig):
    script = pytestconfig.rootpath / "inference.py"
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert "No model is configured" in result.stderr
    faults = [task.task_id for task in catalogue("train") if task.kind != "mix"]
    assert EPISODE.findall(result.stdout) == [(task_id, "true") for task_id in faults]
    assert EPISODE.sub("", result.stdout) == ""


def test_a_model_plays_on_the_server_that_dotenv_names(scratch, model, server_url, dead_url, capsys):
    (scratch / ".env").write_text(f"ENV_BASE_URL={dead_url}\n")
    assert main(["disk_full"]) == 2
    (scratch / ".env").write_text(f"ENV_BASE_URL={server_url}\n")
    model.script = ["```bash\ntrue\nfalse\n```"]
    assert main(["disk_full"]) == 0
    assert capsys.readouterr().out.splitlines()[:2] == [
        "[START] task=disk_full env=oncall_env model=scripted",
        "[STEP] step=1 action=true\\nfalse reward=0.00 done=false error=exit code 1",
    ]


def test_the_end_is_printed_even_after_an_error(model, capsys):
    model.script = ["uptime", 401]
    assert main(["disk_full"]) == 1
    events, notices = capsys.readouterr()
    assert events.endswith("[END] success=false steps=1 score=0.00 rewards=0.00\n")
    assert "401" in notices
