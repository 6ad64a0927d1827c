"""OpenJDK 17. A build is a jar, with its libraries in `lib`. Only hosts of the split `test` have it."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from oncall_env.common.units import GB, KB, MB
from oncall_env.host.machine import Host
from oncall_env.host.packages import Package
from oncall_env.host.processes import Process
from oncall_env.host.program import Crash, option_value
from oncall_env.host.runtimes.errors import Error
from oncall_env.host.runtimes.jvm import maven, wording
from oncall_env.host.runtimes.runtime import RUNTIMES, Runtime, Supervisor
from oncall_env.host.signals import Signal
from oncall_env.host.site import Service

VERSION, BUILD = "17.0.13", "17.0.13+11-Debian-2deb12u1"
TOOL_OPTIONS = "JAVA_TOOL_OPTIONS"
_CONFIG = "--spring.config.location"
_ABORTS = "-XX:+CrashOnOutOfMemoryError"
_NO_EFFECT = re.compile(rf"-server|-XX:\+UseG1GC|{re.escape(_ABORTS)}")
_SIZE = re.compile(r"-Xm([sx])([0-9]{1,15})([kKmMgG]?)")
_UNITS = {"": 1, "k": KB, "m": MB, "g": GB}
_NOT_CREATED = (
    "\nError: Could not create the Java Virtual Machine."
    "\nError: A fatal exception has occurred. Program will exit."
)


@dataclass(frozen=True)
class _Machine(Supervisor):
    def handle_signal(self, host: Host, process: Process, signal: int) -> bool:
        if signal == Signal.QUIT:
            host.stderr(process, thread_dump())
        return signal == Signal.QUIT


def thread_dump() -> str:
    """Of a service, whose requests take no time."""
    return (
        f"Full thread dump OpenJDK 64-Bit Server VM ({BUILD} mixed mode, sharing):\n\n"
        '"main" #1 prio=5 os_prio=0 waiting on condition\n   java.lang.Thread.State: WAITING (parking)\n'
        f"\tat jdk.internal.misc.Unsafe.park(java.base@{VERSION}/Native Method)\n\tat {wording.MAIN_FRAME}"
    )


def options_of(process: Process) -> list[str]:
    """Those for the virtual machine. The command line's come last, and so win."""
    own = process.argv[1 : process.argv.index("-jar") if "-jar" in process.argv else None]
    return [*process.env.get(TOOL_OPTIONS, "").split(), *own]


def _heap_limit(options: Sequence[str], memory: int) -> int:
    """Raises Crash for an option that the machine does not take."""
    sizes = {}
    for option in options:
        if size := _SIZE.fullmatch(option):
            sizes[size[1]] = int(size[2]) * _UNITS[size[3].lower()]
        elif option.startswith("-Xmx"):
            raise Crash(f"Invalid maximum heap size: {option}{_NOT_CREATED}")
        elif not _NO_EFFECT.fullmatch(option):
            raise Crash(f"java: unsupported option '{option}'{_NOT_CREATED}")
    limit = sizes.get("x", max(memory // 4, sizes.get("s", 0)))
    if limit < 2 * MB:
        raise Crash("Error occurred during initialization of VM\nToo small maximum heap")
    if sizes.get("s", 0) > limit:
        why = "Initial heap size set to a larger value than the maximum heap size"
        raise Crash(f"Error occurred during initialization of VM\n{why}")
    return limit


class Jvm(Runtime):
    name = "jvm"
    held_out = True
    executable = "/usr/bin/java"
    commands = ("java", "jps", "jcmd", "jstat", "mvn")
    extension = ".jar"
    config_suffixes = (".properties", ".yaml")
    config_option = f"{_CONFIG}="
    heap_setting = TOOL_OPTIONS + "=-Xmx{}m"
    heap_pattern = r"-Xmx\d+[mMgG]"
    start_pattern = (
        rf"(/usr/bin/)?java( {re.escape(_ABORTS)}| {heap_pattern})* -jar [\w./-]+\.jar {_CONFIG}=[\w./~-]+"
    )
    log_styles = wording.LOG_STYLES
    wording = wording.WORDING
    packages = maven.Maven()

    def source(self, banner: str, requires: tuple[Package, ...]) -> bytes:
        class_path = "".join(f" ../lib/{maven.jar_name(package)}" for package in requires)
        return (
            f"PK\3\4META-INF/MANIFEST.MF\nImplementation-Title: {banner}\nClass-Path:{class_path}\n".encode()
        )

    def unit_lines(self, service: Service, directory: str, entry: str) -> str:
        return f"ExecStart={self.executable} {_ABORTS} -jar {entry} {self.config_option}{service.config}"

    def uncaught(self, error: str, doing: str = "") -> Crash:
        if error.startswith("Error: "):  # the launcher's own
            return Crash(error)
        frames = "".join(f"\n\tat {each}" for each in (*wording.FRAMES.get(doing, ()), wording.MAIN_FRAME))
        return Crash(f'Exception in thread "main" {error}{frames}')

    def start(self, host: Host, process: Process) -> None:
        if picked_up := process.env.get(TOOL_OPTIONS):
            host.stderr(process, f"Picked up {TOOL_OPTIONS}: {picked_up}")
        if (jar := option_value(process.argv, "-jar")) is None:
            raise Crash("java: unsupported: anything but -jar FILE")
        heap_limit = _heap_limit(options_of(process), host.hardware.memory)
        script, bundle = self.load(host, process, jar)
        folder, user = f"{posixpath.dirname(script)}/../lib", host.accounts.users[process.user]
        for package in bundle.requires:
            if not maven.is_in(host.fs, folder, package, user):
                raise self.crash(Error.MISSING_PACKAGE, package=maven.ARTIFACTS[package.name].main_class)
        if (config := option_value(process.argv, _CONFIG)) is None:
            raise self.uncaught(f"java.lang.IllegalArgumentException: {_CONFIG} is not set")
        process = host.processes.update(process.pid, heap_limit=heap_limit, threads=38, program=_Machine())
        bundle.start(host, process, ("--config", config.removeprefix("file:")))


JVM = RUNTIMES[Jvm.name]
