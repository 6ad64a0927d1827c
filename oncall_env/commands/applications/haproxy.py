"""HAProxy's command line, which tests a configuration, and socat, which asks its admin socket."""

import re
from collections.abc import Iterator

from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation, command
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY, HOUR
from oncall_env.host.kernel import KERNEL_RELEASE
from oncall_env.host.machine import Host
from oncall_env.host.processes import Process
from oncall_env.host.programs.haproxy.config import Backend, Server, load
from oncall_env.host.programs.haproxy.log import VERSION, complaint, refusal
from oncall_env.host.programs.haproxy.routing import check
from oncall_env.host.programs.haproxy.server import NO_LISTENER, Haproxy
from oncall_env.host.programs.haproxy.syntax import MAIN_FILE, ConfigError

_RELEASED = "2025/10/03"
_ABOUT = f"""\
HAProxy version {VERSION} {_RELEASED} - https://haproxy.org/
Status: long-term supported branch - will stop receiving fixes around Q2 2027.
Known bugs: http://www.haproxy.org/bugs/bugs-2.6.12.html
Running on: Linux {KERNEL_RELEASE} x86_64"""
_USAGE = "Usage : haproxy [-f <cfgfile|cfgdir>]* [ -vdVD ] [ -n <maxconn> ] [ -N <maxpconn> ]"
_DEFAULT_MAXCONN = 262_124
_COLUMNS = (
    "pxname,svname,qcur,qmax,scur,smax,slim,stot,bin,bout,dreq,dresp,ereq,econ,eresp,wretr,wredis,status,weight,"
    "act,bck,chkfail,chkdown,lastchg,downtime,qlimit,pid,iid,sid,throttle,lbtot,tracked,type,rate,rate_lim,"
    "rate_max,check_status,check_code,check_duration,hrsp_1xx,hrsp_2xx,hrsp_3xx,hrsp_4xx,hrsp_5xx,hrsp_other,"
    "hanafail,req_rate,req_rate_max,req_tot,cli_abrt,srv_abrt,comp_in,comp_out,comp_byp,comp_rsp,lastsess,"
    "last_chk,last_agt,qtime,ctime,rtime,ttime,agent_status,agent_code,agent_duration,check_desc,agent_desc,"
    "check_rise,check_fall,check_health,agent_rise,agent_fall,agent_health,addr,cookie,mode,"
)
_STATE_COLUMNS = (
    "be_id be_name srv_id srv_name srv_addr srv_op_state srv_admin_state srv_uweight srv_iweight "
    "srv_time_since_last_change srv_check_status srv_check_result srv_check_health srv_check_state "
    "srv_agent_state bk_f_forced_id srv_f_forced_id srv_fqdn srv_port srvrecord srv_use_ssl srv_check_port "
    "srv_check_addr srv_agent_addr srv_agent_port"
)
_CHECK_NUMBERS = {
    "": 1,
    "L4OK": 6,
    "L4TOUT": 7,
    "L4CON": 8,
    "L7TOUT": 12,
    "L7RSP": 13,
    "L7OK": 15,
    "L7STS": 17,
}

_Row = dict[str, object]


@command("haproxy", "c q v V W s f= S=", directory="/usr/sbin")
def haproxy(run: Invocation) -> None:
    options, pid = run.options, run.host.processes.last_pid + 1
    paths = [run.path(path) for path in options.values("f")]
    if "v" in options:
        run.print(_ABOUT)
    elif not paths:
        run.warn(f"{_ABOUT}\n{_USAGE}")
        run.exit_code = 1
    elif "c" not in options:
        raise UsageError("unsupported: running outside systemd")
    else:
        _test(run, paths[:8], pid)


def _test(run: Invocation, paths: list[str], pid: int) -> None:
    try:
        config = load(run.host, paths)
    except ConfigError as error:
        run.warn(refusal(pid, error))
        run.exit_code = 1
        if paths == [MAIN_FILE]:  # text of the operator's choosing says nothing about the host
            run.sources.append(error.args[0])
        return
    listens = any(frontend.binds for frontend in config.frontends)
    run.exit_code = 0 if listens else 2
    if "q" not in run.options:
        if config.warnings:
            run.warn(complaint(pid, *(("WARNING", f"config : {each}") for each in config.warnings)))
            run.print("Warnings were found.")
        run.print("Configuration file is valid" if listens else NO_LISTENER)


@command("socat", "u t= T=", reports=True)
def socat(run: Invocation) -> None:
    others = [word for word in run.operands if word.lower() not in ("-", "stdio")]
    if len(run.operands) != 2:
        raise UsageError(
            f'exactly 2 addresses required (there are {len(run.operands)}); use option "-h" for help'
        )
    path = re.sub(r"(?i)^unix(-connect|-client)?:", "", others[0]) if len(others) == 1 else ""
    if not path.startswith("/"):
        raise UsageError("unsupported: any addresses but stdio and a Unix socket")
    host = run.host
    if not host.fs.find(path):
        raise UsageError(f'E connect(5, AF=1 "{path}"): No such file or directory')
    for process in host.processes:
        program = process.program
        if isinstance(program, Haproxy) and program.config.admin_socket == host.fs.realpath(path):
            for question in filter(str.strip, re.split(r"[;\n]", run.call.stdin or "")):
                run.spend(effort=200)
                run.print("".join(f"{line}\n" for line in _reply(host, process, program, question.split())))
            return
    raise UsageError(f'E connect(5, AF=1 "{path}"): Connection refused')


def _reply(host: Host, master: Process, program: Haproxy, words: list[str]) -> list[str]:
    if words == ["show", "stat"]:
        rows = _statistics(host, program)
        return [
            f"# {_COLUMNS}",
            *(",".join(str(row.get(name, "")) for name in _COLUMNS.split(",")) for row in rows),
        ]
    if words == ["show", "info"]:
        return [f"{name}: {value}" for name, value in _info(host, master, program).items()]
    if words == ["show", "backend"]:
        return ["# name", *program.config.backends]
    if words[:3] == ["show", "servers", "state"]:
        return ["1", f"# {_STATE_COLUMNS}", *_states(host, master, program, words[3:])]
    raise UsageError("unsupported: any command but show stat, show info, show backend and show servers state")


def _status(host: Host, backend: Backend, server: Server) -> tuple[str, str]:
    """And that of its check."""
    if "disabled" in server.options or "check" not in server.options:
        return "MAINT" if "disabled" in server.options else "no check", ""
    result = check(host, backend, server)
    return "UP" if result.passed else "DOWN", result.status


def _statistics(host: Host, program: Haproxy) -> Iterator[_Row]:
    """With no counters."""
    config = program.config
    for frontend in config.frontends:
        most = frontend.maxconn or config.maxconn or _DEFAULT_MAXCONN
        yield {
            "pxname": frontend.name,
            "svname": "FRONTEND",
            "slim": most,
            "status": "OPEN",
            "type": 0,
            "mode": "http",
        }
    for backend in config.backends.values():
        shared: _Row = {"pxname": backend.name, "mode": "http"}
        usable = 0
        for server in backend.servers:
            status, check_status = _status(host, backend, server)
            usable, is_backup = usable + (status in ("UP", "no check")), "backup" in server.options
            yield shared | {
                "svname": server.name,
                "slim": server.maxconn or "",
                "status": status,
                "type": 2,
                "weight": server.options.get("weight", 1),
                "act": int(not is_backup),
                "bck": int(is_backup),
                "check_status": check_status,
                "addr": f"{server.address}:{server.port}",
            }
        yield shared | {"svname": "BACKEND", "status": "UP" if usable else "DOWN", "act": usable, "type": 1}


def _uptime(host: Host, master: Process, program: Haproxy) -> int:
    return host.clock.now - host.processes.table.get(program.worker, master).started


def _info(host: Host, master: Process, program: Haproxy) -> _Row:
    uptime = _uptime(host, master, program)
    return {
        "Name": "HAProxy",
        "Version": VERSION,
        "Release_date": _RELEASED,
        "Nbthread": host.hardware.cores,
        "Nbproc": 1,
        "Process_num": 1,
        "Pid": program.worker,
        "Uptime": f"{uptime // DAY}d {uptime % DAY // HOUR}h{format_time(uptime, '%Mm%Ss')}",
        "Uptime_sec": uptime,
        "Maxconn": program.config.maxconn or _DEFAULT_MAXCONN,
        "CurrConns": host.site.workload.usual_concurrency,
        "node": host.hostname,
        "Stopping": 0,
    }


def _states(host: Host, master: Process, program: Haproxy, wanted: list[str]) -> Iterator[str]:
    config, uptime = program.config, _uptime(host, master, program)
    for index, backend in enumerate(config.backends.values(), len(config.frontends) + 2):
        for number, server in enumerate(backend.servers if wanted in ([], [backend.name]) else (), 1):
            status, check_status = _status(host, backend, server)
            state, checked = {"UP": (2, "3 4 6"), "no check": (2, "0 2 0")}.get(status, (0, "2 0 6"))
            yield (
                f"{index} {backend.name} {number} {server.name} {server.address} {state} "
                f"{5 * (status == 'MAINT')} "
                f"1 1 {uptime} {_CHECK_NUMBERS[check_status]} {checked} 0 0 0 - {server.port} - 0 0 - - 0"
            )
