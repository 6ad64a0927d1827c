"""python3, for the host's own services and for the modules that look after them."""

import json
import posixpath

from oncall_env.commands.applications import pip as pip_command
from oncall_env.commands.applications.by_hand import start_by_hand
from oncall_env.commands.applications.installing import put
from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation, command
from oncall_env.host.runtimes.python import PYTHON, pip, venv_of
from oncall_env.shell.tools import STARTED_AS

_SUPPORTED = "python3 runs only -m with pip, venv, json.tool, gunicorn or one of the host's services"


@command("python3", None, usage_status=2)
def python(run: Invocation) -> None:
    env = dict(run.call.env)
    program = env.pop(STARTED_AS, run.call.name)
    run.call = run.call._replace(env=env)
    words = [word for word in run.call.argv if word not in ("-u", "-B")]
    if words in (["-V"], ["--version"]):
        run.print(f"Python {pip.VERSION}")
    elif words[:1] != ["-m"] or len(words) < 2:
        raise UsageError(f"unsupported: {_SUPPORTED}")
    elif words[1] in _MODULES:
        with run.host.fs.acting_as(run.call.user):
            _MODULES[words[1]](run, program, words[2:])
    elif words[1] == "gunicorn" or words[1].startswith("app."):
        start_by_hand(run, PYTHON, program)
    else:
        raise UsageError(f"unsupported: {_SUPPORTED}")


def _pip(run: Invocation, program: str, words: list[str]) -> None:
    if venv := venv_of(run.host.fs, program, run.path("."), run.call.env.get("PATH", "")):
        pip_command.main(run, venv, words)
    else:
        run.warn(f"{pip.INTERPRETER}: No module named pip")
        run.exit_code = 1


def _create_venv(run: Invocation, _: str, words: list[str]) -> None:
    options, fs = parse("system-site-packages clear upgrade", words), run.host.fs
    if not options.operands:
        raise UsageError("the following arguments are required: ENV_DIR")
    layout = pip.environment([], sees_the_system="system-site-packages" in options)
    for path in (posixpath.normpath(run.path(each)) for each in options.operands):
        with run.attempt(path):
            if "clear" in options and fs.find(path):
                for name in list(fs.stat(path).entries):
                    fs.remove_tree(f"{path}/{name}")
            kept = ("lib",) * bool(fs.find(f"{path}/{pip.SITE_PACKAGES}"))
            put(run, path, {name: each for name, each in layout.items() if name not in kept})
    run.wait(2)


def _json_tool(run: Invocation, _: str, words: list[str]) -> None:
    options = parse("sort-keys", words)
    if options.operands[1:]:
        raise UsageError("unsupported: json.tool with a file to write")
    name = next(iter(options.operands), "-")
    with run.attempt(f"can't open '{name}'", 2):
        try:
            document = json.loads(run.read_to_parse(name))
        except ValueError as error:
            run.warn(str(error))
            run.exit_code = 1
        else:
            run.write(json.dumps(document, indent=4, sort_keys="sort-keys" in options) + "\n")


_MODULES = {"pip": _pip, "venv": _create_venv, "json.tool": _json_tool}
