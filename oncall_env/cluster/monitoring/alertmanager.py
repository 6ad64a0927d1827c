"""Alertmanager's HTTP API. A silence hides alerts from it, and changes nothing else."""

import json
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from oncall_env.cluster.monitoring import alerts, web
from oncall_env.cluster.monitoring.alerts import Alert
from oncall_env.cluster.monitoring.patterns import Matcher
from oncall_env.cluster.monitoring.web import Answer, Ask
from oncall_env.cluster.objects import Silence
from oncall_env.cluster.world import Cluster
from oncall_env.common.rng import stable_hash, stream
from oncall_env.common.times import format_time
from oncall_env.common.units import MINUTE

RECEIVER = "oncall"
_SILENCE = "/api/v2/silence/"
_HOLDS_FOR = 4 * MINUTE  # unless Prometheus sends the alert again
_MOST_SILENCES, _MOST_MATCHERS = 200, 20


def answer(cluster: Cluster, ask: Ask) -> Answer:
    try:
        match ask.method, ask.path:
            case _, "/-/healthy" | "/-/ready":
                return Answer(200, "OK", web.TEXT)
            case "GET", "/api/v2/alerts":
                return web.as_json(_alerts(cluster, ask), is_report=True)
            case "GET", "/api/v2/silences":
                return web.as_json(_silences(cluster, ask))
            case "POST", "/api/v2/silences":
                return _add(cluster, ask.body)
            case "GET" | "DELETE", path if path.startswith(_SILENCE):
                return _one_silence(cluster, ask)
    except ValueError as error:
        return web.as_json(str(error), 400)
    if ask.path == "/" or ask.path.startswith("/api/"):
        return web.unsupported(f"{ask.method} {ask.path}; there are /api/v2/alerts and /api/v2/silences")
    return web.NOT_FOUND


def _stamp(time: float) -> str:
    return format_time(int(time), "%Y-%m-%dT%H:%M:%S.000Z")


def _state(silence: Silence, now: int) -> str:
    return "expired" if silence.ends <= now else "pending" if now < silence.starts else "active"


def _all_accept(matchers: list[Matcher], labels: dict[str, str]) -> bool:
    return all(matcher.accepts(labels.get(matcher.name, "")) for matcher in matchers)


def _matchers(silence: Silence) -> list[Matcher]:
    return [Matcher.parse(text) for text in silence.matchers]


def rules_muted_by(cluster: Cluster, silence: Silence) -> set[str]:
    """The names of the alerts that it would hide, for one workload at least."""
    matchers = _matchers(silence)
    places = [
        {"namespace": workload.namespace, label: name}
        for name, workload in cluster.workloads.items()
        for label in ("service", "container")
    ]
    return {
        rule.name
        for rule in alerts.RULES
        if any(_all_accept(matchers, {**place, **dict(rule.labels_for(()))}) for place in places)
    }


def _alerts(cluster: Cluster, ask: Ask) -> list[object]:
    ask.allow("filter receiver active silenced inhibited unprocessed")  # no alert is ever the last two
    filters = [Matcher.parse(text) for text in ask.values("filter")]
    if not Matcher("receiver", "=~", ask.value("receiver") or RECEIVER).accepts(RECEIVER):
        return []
    silences = {s.id: _matchers(s) for s in cluster.silences.values() if _state(s, cluster.now) == "active"}
    shown: list[object] = []
    for alert in alerts.active(cluster):
        labels = dict(alert.labels)
        silenced_by = [key for key, matchers in silences.items() if _all_accept(matchers, labels)]
        is_wanted = ask.value("silenced" if silenced_by else "active").lower() in ("", "true", "1")
        if alert.is_firing and is_wanted and _all_accept(filters, labels):
            shown.append(_alert(alert, silenced_by))
    return shown


def _alert(alert: Alert, silenced_by: list[str]) -> object:
    state = "suppressed" if silenced_by else "active"
    return {
        "annotations": alert.annotations,
        "endsAt": _stamp(alert.checked_at + _HOLDS_FOR),
        "fingerprint": f"{stable_hash(alert.labels):016x}",
        "receivers": [{"name": RECEIVER}],
        "startsAt": _stamp(alert.fires_at),
        "status": {"inhibitedBy": [], "silencedBy": silenced_by, "state": state},
        "updatedAt": _stamp(alert.checked_at),
        "generatorURL": f"http://prometheus:9090/graph?{urlencode({'g0.expr': alert.rule.query})}",
        "labels": dict(alert.labels),
    }


def _silence(silence: Silence, now: int) -> object:
    return {
        "id": silence.id,
        "status": {"state": _state(silence, now)},
        "updatedAt": _stamp(min(silence.starts, now)),
        "comment": silence.comment,
        "createdBy": silence.author,
        "endsAt": _stamp(silence.ends),
        "matchers": [matcher.as_json() for matcher in _matchers(silence)],
        "startsAt": _stamp(silence.starts),
    }


def _silences(cluster: Cluster, ask: Ask) -> list[object]:
    """A filter finds the silences that have that very matcher."""
    ask.allow("filter")
    filters = {Matcher.parse(text) for text in ask.values("filter")}
    found = [silence for silence in cluster.silences.values() if filters <= set(_matchers(silence))]
    return [_silence(silence, cluster.now) for silence in sorted(found, key=lambda silence: silence.ends)]


def _one_silence(cluster: Cluster, ask: Ask) -> Answer:
    silence, now = cluster.silences.get(ask.path.removeprefix(_SILENCE)), cluster.now
    if not silence:
        return web.as_json("silence not found", 404)
    if ask.method == "GET":
        return web.as_json(_silence(silence, now))
    cluster.silences[silence.id] = silence._replace(
        starts=min(silence.starts, now), ends=min(silence.ends, now)
    )
    return Answer(200, "")


def _text(posted: Any, name: str) -> str:
    if not isinstance(posted, dict) or not isinstance(text := posted.get(name), str):
        raise ValueError(f"{name} in body is required")
    return text.encode(errors="replace").decode()  # JSON can hold half a surrogate pair


def _posted_matchers(given: object) -> list[Matcher]:
    if not isinstance(given, list) or not 0 < len(given) <= _MOST_MATCHERS:
        raise ValueError(f"matchers in body should have from 1 to {_MOST_MATCHERS} items")
    matchers = [Matcher.from_json(one if isinstance(one, dict) else {}) for one in given]
    if _all_accept(matchers, {}):
        raise ValueError("silence invalid: at least one matcher must not match the empty string")
    return matchers


def _add(cluster: Cluster, body: str) -> Answer:
    try:
        posted = json.loads(body)
    except (ValueError, RecursionError):
        raise ValueError("parsing silence body failed, because it is not JSON") from None
    author, comment = _text(posted, "createdBy"), _text(posted, "comment")
    starts, ends = (int(web.parse_time(_text(posted, name))) for name in ("startsAt", "endsAt"))
    matchers = tuple(map(str, _posted_matchers(posted.get("matchers"))))
    if ends <= starts:
        raise ValueError("Failed to create silence: start time must be before end time")
    if ends <= cluster.now:
        raise ValueError("Failed to create silence: end time can't be in the past")
    if len(cluster.silences) >= _MOST_SILENCES:
        raise ValueError(f"exceeded maximum number of silences: {_MOST_SILENCES}")
    if posted.get("id") and _text(posted, "id") not in cluster.silences:
        return web.as_json("silence not found", 404)
    drawn = UUID(int=stream(cluster.plan.seed, "silence", len(cluster.silences)).getrandbits(128), version=4)
    key = posted.get("id") or str(drawn)
    cluster.silences[key] = Silence(key, matchers, max(starts, cluster.now), ends, author, comment)
    return web.as_json({"silenceID": key})
