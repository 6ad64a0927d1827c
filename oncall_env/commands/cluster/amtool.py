"""amtool: the alerts that are firing, and silences."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import quote, urlencode

from oncall_env.cluster.monitoring.patterns import Matcher
from oncall_env.cluster.monitoring.web import parse_duration, parse_time
from oncall_env.cluster.workstation import Workstation
from oncall_env.commands.cluster.api_client import CallFailed, call, quoted
from oncall_env.commands.options import UsageError, parse
from oncall_env.commands.registry import Invocation, cluster_command
from oncall_env.common.times import rfc3339

VERSION = "0.25.0"
_SERVER = "http://alertmanager:9093"
_GLOBAL = "h|help version alertmanager.url= o|output= timeout= no-version-check"
_USAGE = f"""\
usage: amtool [-o simple|extended|json] [--alertmanager.url={_SERVER}] <command> [<args> ...]

Commands:
  alert query [--active] [--silenced] [--receiver=REGEX] [<matcher>...]
  silence add --comment=TEXT [--duration=1h] [--author=NAME] [--start=TIME] [--end=TIME] <matcher>...
  silence query [--expired] [--quiet] [--created-by=NAME] [--within=DURATION] [<matcher>...]
  silence expire <silence-id>...

A matcher is label=value, label!=value, label=~regex or label!~regex. The first may be an alert's name.
"""


@cluster_command("amtool")
def amtool(run: Invocation, station: Workstation) -> None:
    leading = parse(_GLOBAL, run.call.argv, stop_at_operand=True)
    if "version" in leading:
        run.print(f"amtool, version {VERSION}")
        return
    if leading.operands[:1] in ([], ["help"]) or {"-h", "--help"} & set(run.call.argv):
        run.write(_USAGE)
        return
    noun, *rest = leading.operands
    verb = next((word for word in rest if word in _VERBS), "query")
    if (noun, verb) not in _COMMANDS:
        raise UsageError(
            f"unsupported command '{noun if noun not in ('alert', 'silence') else f'{noun} {verb}'}'"
        )
    spec, body = _COMMANDS[noun, verb]
    run.options = parse(f"{_GLOBAL} {spec}", run.call.argv)
    del run.operands[: 2 if run.operands[1:2] == [verb] else 1]
    try:
        if run.options.value("o", "simple") not in ("simple", "extended", "json"):
            raise ValueError(
                f"enum value must be one of simple,extended,json, got '{run.options.value('o')}'"
            )
        body(run)
    except (CallFailed, ValueError) as error:
        run.fail(f"error: {error}")


def _api(run: Invocation, method: str, path: str, body: str = "") -> Any:
    server = run.options.value("alertmanager.url", _SERVER).rstrip("/")
    reply = call(run, method, f"{server}/api/v2/{path}", body)
    is_alertmanagers = isinstance(reply.data, list) or method != "GET"
    if reply.status != 200 or not is_alertmanagers:
        raise CallFailed(f"[{method} /{path.partition('?')[0]}][{reply.status}] {reply.data or ''}".rstrip())
    run.reports = reply.is_report
    return reply.data


def _matchers(run: Invocation) -> list[Matcher]:
    words = list(run.operands)
    if words and not {"=", "~"} & set(words[0]):
        words[0] = f"alertname={words[0]}"
    return [Matcher.parse(word) for word in words]


def _date(stamp: str) -> str:
    return f"{stamp[:10]} {stamp[11:19]} UTC"


def _pairs(labels: Mapping[str, str]) -> str:
    return " ".join(f"{name}={quoted(value)}" for name, value in sorted(labels.items()))


def _show(
    run: Invocation, data: object, simple: Mapping[str, Sequence[str]], extended: Mapping[str, Sequence[str]]
) -> None:
    """Each table is given by its columns. Every cell is padded, even the last of a row."""
    if run.options.value("o") == "json":
        run.print(json.dumps(data, separators=(",", ":")))
        return
    table = extended if run.options.value("o") == "extended" else simple
    columns = [[title, *cells] for title, cells in table.items()]
    widths = [max(map(len, column)) + 2 for column in columns]
    for row in zip(*columns, strict=True):
        run.print("".join(map(str.ljust, row, widths)))


def _query_alerts(run: Invocation) -> None:
    options = run.options
    form = {
        "filter": list(map(str, _matchers(run))),
        "active": json.dumps("a" in options or not options.last_of("s", "i", "u")),
        "silenced": json.dumps("s" in options),
        **({"receiver": options.value("r")} if "r" in options else {}),
    }
    alerts = _api(run, "GET", f"alerts?{urlencode(form, doseq=True)}")
    alerts.sort(key=lambda alert: alert["startsAt"])
    starts, states = [_date(a["startsAt"]) for a in alerts], [a["status"]["state"] for a in alerts]
    simple = {
        "Alertname": [alert["labels"]["alertname"] for alert in alerts],
        "Starts At": starts,
        "Summary": [alert["annotations"]["summary"] for alert in alerts],
        "State": states,
    }
    extended = {
        "Labels": [_pairs(alert["labels"]) for alert in alerts],
        "Annotations": [_pairs(alert["annotations"]) for alert in alerts],
        "Starts At": starts,
        "Ends At": [_date(alert["endsAt"]) for alert in alerts],
        "Generator URL": [alert["generatorURL"] for alert in alerts],
        "State": states,
    }
    _show(run, alerts, simple, extended)


def _query_silences(run: Invocation) -> None:
    form = urlencode({"filter": list(map(str, _matchers(run)))}, doseq=True)
    within = parse_duration(run.options.value("within", "0")) or math.inf
    silences = [
        silence
        for silence in _api(run, "GET", f"silences?{form}")
        if (silence["status"]["state"] == "expired") == ("expired" in run.options)
        and run.options.value("created-by") in ("", silence["createdBy"])
        and abs(parse_time(silence["endsAt"]) - run.host.clock.now) <= within
    ]
    if "q" in run.options:
        run.write("".join(f"{silence['id']}\n" for silence in silences))
        return
    matchers = [[str(Matcher.from_json(one)) for one in silence["matchers"]] for silence in silences]
    extended = {
        "ID": [silence["id"] for silence in silences],
        "Matchers": ["{" + ",".join(each) + "}" for each in matchers],
        **{
            f"{at.title()} At": [_date(s[f"{at}At"]) for s in silences]
            for at in ("starts", "ends", "updated")
        },
        "Created By": [silence["createdBy"] for silence in silences],
        "Comment": [silence["comment"] for silence in silences],
    }
    simple = {title: cells for title, cells in extended.items() if title not in ("Starts At", "Updated At")}
    _show(run, silences, simple | {"Matchers": list(map(" ".join, matchers))}, extended)


def _add_silence(run: Invocation) -> None:
    options, matchers = run.options, _matchers(run)
    if not matchers:
        raise ValueError("no matchers specified")
    starts = parse_time(options.value("start")) if "start" in options else run.host.clock.now
    if not (seconds := parse_duration(options.value("d", "1h"))):
        raise ValueError("silence duration must be greater than 0")
    ends = parse_time(options.value("end") or str(starts + seconds))
    if ends < starts:
        raise ValueError("silence cannot start after it ends")
    if not options.value("c"):
        raise ValueError("comment required by config")
    silence = {
        "matchers": [matcher.as_json() for matcher in matchers],
        "startsAt": rfc3339(starts),
        "endsAt": rfc3339(ends),
        "createdBy": options.value("a", "root"),
        "comment": options.value("c"),
    }
    reply = _api(run, "POST", "silences", json.dumps(silence))
    if not isinstance(reply, dict):
        raise CallFailed("the server's reply is not Alertmanager's")
    run.print(reply["silenceID"])


def _expire_silences(run: Invocation) -> None:
    if not run.operands:
        raise ValueError("no silence IDs specified")
    for key in run.operands:
        _api(run, "DELETE", f"silence/{quote(key)}")


# The real one takes `ls` and `list` for an alert's name, and so shows nothing while alerts are firing.
_VERBS = ("query", "add", "expire", "update", "import", "ls", "list")
_COMMANDS: dict[tuple[str, str], tuple[str, Callable[[Invocation], None]]] = {
    ("alert", "query"): ("a|active s|silenced i|inhibited u|unprocessed r|receiver=", _query_alerts),
    ("silence", "query"): ("expired q|quiet created-by= within=", _query_silences),
    ("silence", "add"): ("a|author= c|comment= d|duration= start= end=", _add_silence),
    ("silence", "expire"): ("", _expire_silences),
}
