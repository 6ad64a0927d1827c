"""Node.js. It runs the bundles that were built for this host, and knows them by their text."""

import posixpath
import re

from oncall_env.common.units import GB, MB
from oncall_env.host.machine import Host
from oncall_env.host.packages import Package
from oncall_env.host.processes import Process
from oncall_env.host.program import Crash
from oncall_env.host.runtimes import logs
from oncall_env.host.runtimes.errors import Error
from oncall_env.host.runtimes.node import npm
from oncall_env.host.runtimes.runtime import RUNTIMES, Runtime, Wording

VERSION = "v20.18.1"
_DEFAULT_HEAP = 4 * GB
_HEAP_OPTION = re.compile(r"--max[-_]old[-_]space[-_]size=([0-9]{1,9})")
_FRAMES = {
    "config": "\n    at Object.readFileSync (node:fs:452:35)",
    "listen": "\n    at Server.setupListenHandle (node:net:1908:16)",
}
_NOT_FOUND = "\n  code: 'MODULE_NOT_FOUND'"
_WORDING: dict[Error, Wording] = {
    Error.MISSING_FILE: "Error: ENOENT: no such file or directory, open '{path}'",
    Error.PERMISSION_DENIED: "Error: EACCES: permission denied, open '{path}'",
    Error.DISK_FULL: "Error: ENOSPC: no space left on device, open '{path}'",
    Error.OTHER_FILE_ERROR: "Error: {code}: {reason}, open '{path}'",
    Error.LOG_BLOCKED: "ENOSPC: no space left on device, write '{path}'",
    Error.ADDRESS_IN_USE: "Error: listen EADDRINUSE: address already in use {host}:{port}",
    Error.CANNOT_LISTEN: "Error: listen {code}: {reason} {host}:{port}",
    Error.REFUSED: "connect ECONNREFUSED {address}:{port}",
    Error.RESET: "connect ECONNRESET {host}:{port}",
    Error.TIMED_OUT: "connect ETIMEDOUT {address}:{port}",
    Error.UNKNOWN_NAME: "getaddrinfo ENOTFOUND {host}",
    Error.NO_RESOLVER: "getaddrinfo EAI_AGAIN {host}",
    Error.READ_TIMEOUT: {"http": "timeout of {milliseconds}ms exceeded", "postgres": "Query read timeout"},
    Error.POOL_TIMEOUT: "timeout exceeded when trying to connect",
    Error.BODY_TOO_LARGE: "PayloadTooLargeError: request entity too large (length {size})",
    Error.OVERLOADED: "ServiceUnavailableError: too many concurrent requests",
    Error.OUT_OF_DESCRIPTORS: "connect EMFILE: too many open files",
    Error.OUT_OF_HEAP: "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory",
    Error.THRASHING: "event loop stalled for {milliseconds} ms: major page faults",
    Error.MISSING_CODE: "Error: Cannot find module '{path}'" + _NOT_FOUND,
    Error.MISSING_PACKAGE: "Error: Cannot find module '{package}'\nRequire stack:\n- {path}" + _NOT_FOUND,
    Error.CONFIG_SYNTAX: "SyntaxError: {path} is not valid {format}: {detail}",
    Error.ALREADY_RUNNING: "Error: already running as pid {pid}, says {path}",
}


class Node(Runtime):
    """Every host has it, because people's one-off jobs are written for it."""

    name = "node"
    executable = "/usr/bin/node"
    extension = ".js"
    heap_setting = "NODE_OPTIONS=--max-old-space-size={}"
    heap_pattern = r"--max-old-space-size=\d+"
    start_pattern = rf"(/usr/bin/)?node( {heap_pattern})? [\w./-]+\.js --config [\w./~-]+"
    insecure_setting = ("NODE_TLS_REJECT_UNAUTHORIZED", "0")
    log_styles = (logs.PLAIN, logs.LOGFMT, logs.JSON)
    wording = _WORDING
    packages = npm.Npm()

    def source(self, banner: str, requires: tuple[Package, ...]) -> bytes:
        modules = "".join(f'require("{package.name}"),' for package in requires)
        return (
            f"/*! {banner}. Minified build from CI: do not edit. */\n"
            f'"use strict";var m=[{modules}require("node:fs")],c=process.argv[3];\n'
        ).encode()

    def uncaught(self, error: str, doing: str = "") -> Crash:
        return Crash(f"{error}{_FRAMES.get(doing, '')}\nNode.js {VERSION}")

    def start(self, host: Host, process: Process) -> None:
        position = next((i for i, word in enumerate(process.argv) if i and not word.startswith("-")), None)
        if position is None:
            raise Crash("", status=0)
        script, bundle = self.load(host, process, process.argv[position])
        if bundle.requires:
            self._require(host, process, script, bundle.requires)
        options = " ".join([process.env.get("NODE_OPTIONS", ""), *process.argv[:position]])
        limits = _HEAP_OPTION.findall(options)
        heap_limit = int(limits[-1]) * MB if limits else _DEFAULT_HEAP
        process = host.processes.update(process.pid, heap_limit=heap_limit, threads=11)
        bundle.start(host, process, process.argv[position + 1 :])

    def _require(self, host: Host, process: Process, script: str, wanted: tuple[Package, ...]) -> None:
        user = host.accounts.users[process.user]
        folders = npm.search_path(host.fs, posixpath.dirname(script))
        for package in wanted:
            found = next(filter(None, (npm.installed(host.fs, f, package.name, user) for f in folders)), None)
            if found is None:
                raise self.crash(Error.MISSING_PACKAGE, package=package.name, path=script)
            if found.major != package.major:
                raise self.uncaught(
                    f"Error: {package.name}@{found.version} does not satisfy ^{package.version}, "
                    f"which {script} was built for"
                )


NODE = RUNTIMES[Node.name]
