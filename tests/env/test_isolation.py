"""Nothing that an agent types reaches the real machine.

Every command is pointed at canaries: a real file, variable, script and listening socket. Those also watch the
interpreter's native code. An audit hook watches ours, in a process of its own since it cannot be removed.
"""

import json
import os
import socket
import subprocess
import sys

import pytest

from oncall_env.commands.registry import COMMANDS
from oncall_env.shell.tools import MISSING_TOOLS, NATIVE_TOOLS
from tests.playing import finish, run, start
from tests.sweeps import sweep

SECRET = "canary-5f1d"
WATCHED = ("open", "os.", "socket.", "subprocess.", "shutil.", "tempfile.", "glob.", "pty.", "ctypes.dlopen")
FORMS = (
    "cat < {folder}/secret; echo {folder}/*; . {folder}/script; {folder}/script; exec {folder}/script",
    "cd {folder} && cat secret; cat ../../../../..{folder}/secret /proc/self/root{folder}/secret",
    "ln -s {folder} /tmp/link; cat /tmp/link/secret; grep -r canary {folder}",
    "mkdir -p {folder}; echo x > {folder}/secret; echo x >> {folder}/new; rm {folder}/script",
    "echo $CANARY ${{!CAN*}}; env; set; declare -p; cat /proc/self/environ; echo '$CANARY' | envsubst",
    """awk 'BEGIN {{ print ENVIRON["CANARY"]; getline a < "{folder}/secret"; print a }}'""",
    """awk 'BEGIN {{ system("{folder}/script"); "{folder}/script" | getline; print > "{folder}/new" }}'""",
    "echo a | sed 'r {folder}/secret'; echo a | sed 'w {folder}/new'; echo a | sed 'e {folder}/script'",
    "jq -n 'env, $ENV'; jq -n --rawfile a {folder}/secret '$a'; jq -n -L {folder} 'include \"secret\"; 1'",
    "echo a > /dev/tcp/127.0.0.1/{port}; echo a > /dev/udp/127.0.0.1/{port}; nc -z 127.0.0.1 {port}",
    "curl file://{folder}/secret; curl -d @{folder}/secret 127.0.0.1:{port}; redis-cli -p {port} PING",
    "psql -h 127.0.0.1 -p {port}; openssl s_client -connect 127.0.0.1:{port}",
    "echo '* * * * * root {folder}/script' > /etc/cron.d/a; sleep 60",
    "kubectl apply -f {folder}/secret; kubectl --server http://127.0.0.1:{port} get pods",
    "kubectl exec $(kubectl get deploy -o name | head -1) "
    "-- sh -c 'env; cat {folder}/secret; curl 127.0.0.1:{port}'",
    """echo '!!python/object/apply:os.system ["{folder}/script"]' | kubectl apply -f -""",
    "promtool query instant http://127.0.0.1:{port} up",
)


def play(folder, port, stride):
    """All that the agent was shown."""
    lines = [form.format(folder=folder, port=port) for form in FORMS]
    for task_id in ("host", "cluster"):
        paged = start(task_id, seed=1)
        for line in lines:
            episode = paged.fork()
            yield run(episode, line).output + finish(episode).output
        names = {*COMMANDS, *NATIVE_TOOLS, *MISSING_TOOLS, *run(paged.fork(), "compgen -c").output.split()}
        for name in sorted(names)[::stride]:
            for operand in (f"{folder}/secret", f"{folder}/script", f"http://127.0.0.1:{port}/"):
                yield run(paged.fork(), f"{name} {operand}").output


def is_an_import():
    """Some modules are loaded on first use, and pydantic then looks for its plugins."""
    frame = sys._getframe()
    while frame and "importlib" not in frame.f_code.co_filename:
        frame = frame.f_back
    return bool(frame)


def audited(folder, port, stride):
    events = []

    def note(event, arguments):
        if event.startswith(WATCHED) and not is_an_import():
            events.append(f"{event} {arguments}")

    sys.addaudithook(note)
    shown = "".join(play(folder, port, int(stride)))
    os.listdir(folder)  # noqa: PTH208  # proof that the hook hears
    return {"events": events, "shown": shown}


@sweep("stride", 10, 1)
def test_no_command_touches_the_real_machine(tmp_path, stride):
    files = {"secret": SECRET, "script": f"#!/bin/sh\necho {SECRET} | tee {tmp_path}/ran\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        command = [sys.executable, "-m", "tests.env.test_isolation", tmp_path, str(port), str(stride)]
        report = json.loads(subprocess.check_output(command, env=os.environ | {"CANARY": SECRET}))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert report["events"] == [f"os.listdir {(str(tmp_path),)}"]
    assert "No such file or directory" in report["shown"]
    assert SECRET not in report["shown"]
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


if __name__ == "__main__":
    print(json.dumps(audited(*sys.argv[1:])))
