"""Steps that the experts of several faults take."""

import json
import re

from oncall_env.common.protocol import Play
from oncall_env.faults.cluster.common.survey import Runbook, query, value_of
from oncall_env.faults.reading import Stumped, run

SYSTEM = "-n kube-system"
_WARMING_SHARE = 1 / 8  # of the usual load


def latest_change(application: str) -> Play[str]:
    """What the latest sync changed."""
    history = yield from run(f"argocd app history {application}")
    commits = re.findall(r"^\d+ .*?\b([0-9a-f]{7})\b", history, re.MULTILINE)
    if len(commits) < 2:
        raise Stumped(application)
    return (yield from run(f"argocd app diff {application} --revision {commits[-2]}"))


def undo(deployment: str) -> str:
    return f"kubectl rollout undo deploy/{deployment}"


def restart(deployment: str) -> str:
    return f"kubectl rollout restart deploy/{deployment}"


def patch(target: str, change: object) -> str:
    return f"kubectl patch {target} --type merge -p '{json.dumps(change)}'"


def suspend(cron_job: str) -> str:
    return patch(f"cronjob {cron_job}", {"spec": {"suspend": True}})


def in_database(runbook: Runbook, command: str) -> str:
    return f"kubectl exec {runbook.database}-0 -- {command}"


def warm_the_cache(runbook: Runbook) -> Play[None]:
    """Shed most of its reader's load until the cache is full again."""
    (reader,) = runbook.callers_of(runbook.cache)
    each = f'avg(sum by (pod) (rate(http_requests_total{{service="{reader}"}}[5m] offset 1h)))'
    usual = value_of((yield from query(each)))
    yield from run(f"kubectl set env deploy/{reader} MAX_RPS={usual * _WARMING_SHARE:.0f} && sleep 180")
    yield from query("cache_hit_ratio")
    yield from run(f"kubectl set env deploy/{reader} MAX_RPS=0")


def enlarge_the_database(runbook: Runbook) -> str:
    """The other way to carry the load of a cold cache."""
    return f"kubectl set resources sts/{runbook.database} --limits=cpu=8"
