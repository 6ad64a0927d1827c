"""java, the JDK's tools for looking into a running one, and mvn."""

import posixpath
from collections.abc import Callable

from oncall_env.commands.applications.by_hand import start_by_hand
from oncall_env.commands.applications.installing import put
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.units import KB, MB
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.runtimes.jvm import BUILD, JVM, VERSION, maven, options_of, thread_dump

_RELEASED = "2024-10-15"
_MACHINE = (
    f"OpenJDK Runtime Environment (build {BUILD})\n"
    f"OpenJDK 64-Bit Server VM (build {BUILD}, mixed mode, sharing)"
)
_UTILIZATION = (
    "  S0     S1     E      O      M     CCS    YGC     YGCT     FGC    FGCT     CGC    CGCT       GCT   "
)
_MOST_SAMPLES = 100


@command("java", None)
def java(run: Invocation) -> None:
    if run.call.argv == ["-version"]:
        run.warn(f'openjdk version "{VERSION}" {_RELEASED}\n{_MACHINE}')
    elif run.call.argv == ["--version"]:
        run.print(f"openjdk {VERSION} {_RELEASED}\n{_MACHINE}")
    else:
        start_by_hand(run, JVM, "java")


def _machines(host: Host) -> dict[str, Process]:
    return {str(each.pid): each for each in host.processes if each.exe == JVM.executable}


def _command_of(process: Process) -> list[str]:
    """The jar and its arguments."""
    return " ".join(process.argv).partition(" -jar ")[2].split() or [""]


@command("jps", "l m v q", reports=True)
def jps(run: Invocation) -> None:
    for pid, process in _machines(run.host).items():
        jar, *arguments = _command_of(process)
        words = [jar if "l" in run.options else posixpath.basename(jar), *arguments * ("m" in run.options)]
        words += options_of(process) * ("v" in run.options)
        run.print(" ".join([pid, *words * ("q" not in run.options)]))


def _heap(host: Host, process: Process) -> str:
    used, limit = process.rss(host.clock.now), process.heap_limit
    return (
        f" garbage-first heap   total {min(limit, used * 5 // 4) // MB * KB}K, used {used // KB}K "
        f"[0x{2**35 - limit:016x}, 0x{2**35:016x})"
    )


_DIAGNOSTICS: dict[str, Callable[[Host, Process], str]] = {
    "GC.heap_info": _heap,
    "GC.run": lambda host, process: "Command executed successfully",  # what it holds is all in use
    "Thread.print": lambda host, process: thread_dump(),
    "VM.command_line": lambda host, process: (
        f"VM Arguments:\njvm_args: {' '.join(options_of(process))} \n"
        f"java_command: {' '.join(_command_of(process))}\nLauncher Type: SUN_STANDARD"
    ),
    "VM.flags": lambda host, process: f"-XX:MaxHeapSize={process.heap_limit} -XX:+UseG1GC ",
    "VM.uptime": lambda host, process: f"{host.clock.now - process.started}.{process.pid % 1000:03} s",
    "VM.version": lambda host, process: f"OpenJDK 64-Bit Server VM version {BUILD}\nJDK {VERSION}",
}


@command("jcmd", "l", reports=True)
def jcmd(run: Invocation) -> None:
    machines = _machines(run.host)
    if not run.operands:
        for pid, process in machines.items():
            run.print(" ".join([pid, *_command_of(process)]))
        return
    pid, name, *_ = *run.operands, "help"
    if name != "help" and name not in _DIAGNOSTICS:
        raise UsageError(f"unsupported command '{name}'; there are {', '.join(_DIAGNOSTICS)}")
    if pid not in machines:
        run.warn("java.io.IOException: No such process")
        run.exit_code = 1
    elif machines[pid].stopped:
        run.wait(10)
        why = f"target process {pid} doesn't respond within 10500ms or HotSpot VM not loaded"
        run.warn(f"com.sun.tools.attach.AttachNotSupportedException: Unable to open socket file: {why}")
        run.exit_code = 1
    elif name == "help":
        run.print("\n".join([f"{pid}:", "The following commands are available:", *_DIAGNOSTICS]))
    else:
        run.print(f"{pid}:\n{_DIAGNOSTICS[name](run.host, machines[pid])}")


def _utilization(host: Host, process: Process) -> str:
    uptime = host.clock.now - process.started
    old, young = min(100, 100 * process.rss(host.clock.now) / process.heap_limit), uptime // 7
    spent = young * 0.011
    return (
        f"  0.00 100.00 {uptime % 7 * 14.2:6.2f} {old:6.2f}  98.61  94.07 {young:6} {spent:9.3f}"
        f"     0     0.000     0     0.000 {spent:9.3f}"
    )


@command("jstat", None, reports=True)
def jstat(run: Invocation) -> None:
    option, pid, interval, count, *_ = *run.call.argv, "", "", "", ""
    milliseconds = interval.removesuffix("ms").replace("s", "000") or "0"
    count = count or ("" if interval else "1")
    if option != "-gcutil" or not all(
        e.isascii() and e.isdigit() and len(e) < 9 for e in (milliseconds, count)
    ):
        raise UsageError("unsupported: anything but jstat -gcutil PID [INTERVAL COUNT]")
    for sample in range(min(int(count), _MOST_SAMPLES)):
        run.wait(int(milliseconds) // 1000 * bool(sample))
        if not (process := _machines(run.host).get(pid)) or not process.heap_limit:
            run.warn(f"{pid} not found")
            run.exit_code = 1
            return
        run.print(f"{_UTILIZATION}\n" * (not sample) + _utilization(run.host, process))


@command("mvn", "v|version q|quiet B|batch-mode U f|file= D|define=", as_caller=True)
def mvn(run: Invocation) -> None:
    if "v" in run.options:
        run.print(f"Apache Maven 3.8.7\nJava version: {VERSION}, vendor: Debian")
        return
    if run.operands not in (["dependency:copy-dependencies"], ["dependency:list"]):
        raise UsageError("unsupported: any goal but dependency:copy-dependencies or dependency:list")
    defined = dict(each.partition("=")[::2] for each in run.options.values("D"))
    if unknown := defined.keys() - {"outputDirectory", "includeScope"}:
        raise UsageError(f"unsupported property '{min(unknown)}'")
    pom = run.path(run.options.value("f", "."))
    pom = pom if pom.endswith(".xml") else f"{pom}/pom.xml"
    try:
        lines = _resolve(run, pom, defined.get("outputDirectory", "target/dependency"))
    except (OSError, LookupError) as error:
        run.print(f"[INFO] BUILD FAILURE\n[ERROR] {error.args[-1]}")
        run.exit_code = 1
    else:
        run.write("".join(f"[INFO] {line}\n" for line in [*lines, "BUILD SUCCESS"] if "q" not in run.options))


def _resolve(run: Invocation, pom: str, output: str) -> list[str]:
    if not run.host.fs.find(pom):
        raise LookupError("The goal you specified requires a project to execute but there is no POM here.")
    text = run.read_to_parse(pom)
    packages = list(dict.fromkeys(maven.declared_in(text)))
    for name, version in packages:
        if version not in JVM.packages.registry.get(name, ()):
            raise LookupError(f"Could not find artifact {name}:jar:{version} in central")
    run.wait(6)
    if run.operands == ["dependency:list"]:
        return [
            f"   {maven.ARTIFACTS[name].group}:{name}:jar:{version}:compile" for name, version in packages
        ]
    output = "lib" if "<outputDirectory>lib<" in text else output  # the project's own setting wins
    folder = posixpath.normpath(posixpath.join(posixpath.dirname(pom), output))
    jars = {maven.jar_name(each): maven.jar_of(each) for each in packages}
    put(run, folder, {name: jar for name, jar in jars.items() if not run.host.fs.find(f"{folder}/{name}")})
    return [f"Copying {name} to {folder}/{name}" for name in jars]
