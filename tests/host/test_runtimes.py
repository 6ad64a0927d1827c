"""What every runtime must do, and what is particular to Python and the JVM."""

import re
from collections import Counter
from functools import cache

import pytest

from oncall_env.commands import open_shell
from oncall_env.common.difficulty import difficulty_of
from oncall_env.common.rng import Streams
from oncall_env.faults.host.common.errors import find_error, has_error
from oncall_env.host.provision.blueprint import Needs, draw_blueprint
from oncall_env.host.runtimes import RUNTIMES, Error
from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import healthy_host

FIELDS = {"path": "/etc/a-b/c.conf", "host": "db.example", "address": "db.example", "port": 5433, "pid": 77}
PROMISED = {
    "path": (Error.MISSING_FILE, Error.DISK_FULL, Error.CONFIG_SYNTAX, Error.ALREADY_RUNNING),
    "port": (Error.ADDRESS_IN_USE, Error.REFUSED, Error.TIMED_OUT),
    "host": (Error.TIMED_OUT, Error.NO_RESOLVER),
    "pid": (Error.ALREADY_RUNNING,),
}


@cache
def _host(runtime):
    return healthy_host(0, "test", 1, Needs((runtime,), plain=True))


def shell_on(runtime):
    """In the current release, with the application's name in $APP and its config in $CONFIG."""
    host = _host(runtime).fork()
    app = host.site[Role.APP]
    shell = open_shell(host, cwd=f"{host.site.app_root}/current", env={"APP": app.name, "CONFIG": app.config})
    return host, lambda command: shell.run(command).output


@pytest.mark.parametrize("runtime", RUNTIMES.values(), ids=RUNTIMES)
def test_an_errors_fields_are_found_again_in_any_style_of_log(runtime):
    for field, kinds in PROMISED.items():
        for kind in kinds:
            for client in runtime.templates(kind):
                for style in runtime.log_styles:
                    line = style.line(0, "error", f"x: {runtime.say(kind, client, **FIELDS)}", {"ms": 1})
                    assert find_error(kind, line)[field] == str(FIELDS[field]), line
                    assert has_error(kind, line, **{field: FIELDS[field]})
                    assert not has_error(kind, line, **{field: str(FIELDS[field])[:-1]})


@pytest.mark.parametrize("runtime", RUNTIMES.values(), ids=RUNTIMES)
def test_no_error_passes_for_one_of_another_kind(runtime):
    general = (Error.OTHER_FILE_ERROR, Error.CANNOT_LISTEN, Error.LOG_BLOCKED, Error.MISSING_CODE)
    for kind in Error:
        for client in runtime.templates(kind):
            text = runtime.say(kind, client, **FIELDS, package="six", size=9)
            assert {each for each in Error if has_error(each, text)} - {*general} == {kind} - {*general}


def test_hosts_mix_runtimes_and_only_the_test_split_has_the_jvm():
    drawn = {
        split: [draw_blueprint(Streams(seed, split), difficulty_of(2)).runtimes for seed in range(200)]
        for split in ("train", "validation", "test")
    }
    for split, hosts in drawn.items():
        counts = Counter(each[Role.APP] for each in hosts)
        assert counts.keys() == {"node", "python", *["jvm"] * (split == "test")}
        assert min(counts.values()) > 40
        assert sum(len(set(each.values())) > 1 for each in hosts) > 80


@pytest.mark.parametrize(
    ("runtime", "own", "other"), [("python", "python3", "java"), ("jvm", "mvn", "python3")]
)
def test_a_host_has_the_tools_of_its_own_runtimes_alone(runtime, own, other):
    _, sh = shell_on(runtime)
    assert sh(f"which {own} {other} node") == f"/usr/bin/{own}\n/usr/bin/node\n"
    assert "command not found" in sh(other)


@pytest.mark.parametrize("runtime", RUNTIMES.values(), ids=RUNTIMES)
def test_a_release_without_its_packages_starts_once_they_are_installed(runtime):
    host, sh = shell_on(runtime.name)
    sh(f"rm -r {runtime.packages.store}/*; systemctl restart $APP")
    assert has_error(Error.MISSING_PACKAGE, sh("journalctl -u $APP -n 15"))
    sh(f"{runtime.packages.install_command}; systemctl restart $APP")
    assert host.serves_everyone()


def test_a_reload_replaces_gunicorns_workers_and_keeps_the_preloaded_config():
    host, sh = shell_on("python")
    workers = "pgrep -P $(systemctl show -P MainPID $APP)"
    before = sh(workers).split()
    sh("echo broken >> $CONFIG; systemctl reload $APP")
    after = sh(workers).split()
    assert len(after) == len(before) > 1
    assert not {*after} & {*before}
    assert host.serves_users()
    assert f"pid {after[0]} was terminated due to signal 9" in sh(
        f"kill -9 {after[0]}; journalctl -u $APP -n 2"
    )
    assert len(sh(workers).split()) == len(before)


def test_gunicorn_ends_only_the_requests_that_outlast_its_timeout():
    host, sh = shell_on("python")
    sh("sed -i -E 's/--timeout [0-9]+/--timeout 1/' /etc/systemd/system/$APP.service")
    sh("systemctl daemon-reload; systemctl restart $APP; sleep 90")
    assert host.serves_users()
    assert not host.serves_everyone()
    assert "[CRITICAL] WORKER TIMEOUT" in sh("journalctl -u $APP -n 30")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("venv/bin/pip freeze", r"flask==2\.2\.5\ngunicorn==20\.1\.0\n"),
        (". venv/bin/activate; pip show psycopg2", "Location: /usr/lib/python3/dist-packages"),
        (". venv/bin/activate; deactivate; pip list", "command not found"),
        ("python3 -m pip list", "No module named pip"),
        ("venv/bin/pip install yaml", "No matching distribution found for yaml"),
        ("venv/bin/pip install 'pyyaml<6'", r"Successfully installed pyyaml-5\.4\.1"),
        ("venv/bin/pip install -r gone.txt", "Could not open requirements file"),
        ("venv/bin/pip install git+https://example.com/x", "unsupported requirement"),
        ("sudo -u nobody venv/bin/pip install -U flask", "Permission denied"),
        ("venv/bin/pip install -qU flask; systemctl restart $APP; journalctl -u $APP -n 5", "ImportError"),
        ("python3 -m venv /tmp/v; /tmp/v/bin/pip list", r"-\npip +23\.0\.1\n$"),
        ("python3 -c 'print(1)'", "unsupported"),
        ("echo '{' | python3 -m json.tool", "Expecting property name"),
        ("echo x >> gunicorn.conf.py; systemctl restart $APP; journalctl -u $APP -n 5", "integrity check"),
        ("venv/bin/python -m app.worker", "KeyError: 'APP_CONFIG'"),
        ("APP_CONFIG=$CONFIG venv/bin/python -m gunicorn --preload 'app.server:create_app()'", "in use"),
        ("venv/bin/python -m gunicorn --preload -w x", "invalid int value"),
    ],
)
def test_pythons_tools(command, expected):
    assert re.search(expected, shell_on("python")[1](command))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("java -version", r'^openjdk version "17\.'),
        ("jps -l", r"\d+ dist/server\.jar\n"),
        ("jcmd $PID GC.heap_info", r"garbage-first heap +total \d+K, used \d+K"),
        ("jcmd $PID GC.class_histogram", "unsupported command"),
        ("jcmd 1 VM.flags", "No such process"),
        ("jstat -gcutil $PID 1s 2 | wc -l", "^3\n"),
        ("jstat -gcutil $PID 1s", "unsupported"),
        ("kill -3 $PID; journalctl -u $APP -n 9; systemctl is-active $APP", "(?s)Full thread dump.*\nactive"),
        ("java -Xmx1x -jar dist/server.jar", "^Invalid maximum heap size: -Xmx1x"),
        ("java -jar gone.jar", "^Error: Unable to access jarfile"),
        ("cd /; mvn dependency:list", "there is no POM"),
        ("mvn package", "unsupported"),
    ],
)
def test_the_jvms_tools(command, expected):
    assert re.search(expected, shell_on("jvm")[1](f"PID=$(systemctl show -P MainPID $APP); {command}"))


def test_a_heap_limit_on_the_command_line_wins_over_the_variable():
    _, sh = shell_on("jvm")
    unit = "/etc/systemd/system/$APP.service"
    sh(f"sed -i 's/ -jar/ -Xmx320m&/; s/^Restart=.*/Environment=JAVA_TOOL_OPTIONS=-Xmx2g/' {unit}")
    sh("systemctl daemon-reload; systemctl restart $APP; sleep 200")
    assert "java.lang.OutOfMemoryError: Java heap space" in sh("journalctl -u $APP -n 9")
