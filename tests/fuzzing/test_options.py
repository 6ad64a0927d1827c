"""No arguments make a command raise. An exception would cost the episode its score."""

import re
import shlex
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncall_env.cluster.provision.shop import ShopRole, build_shop
from oncall_env.commands.registry import COMMANDS
from oncall_env.common.protocol import DEFAULT_DIFFICULTY
from oncall_env.common.rng import Streams
from tests.fuzzing.strategies import damaged, seeded, words
from tests.playing import run, start

OPERANDS = ("/etc/hosts", "/etc", "/tmp/new", "/dev/zero", "/proc/1/status", "nginx", "localhost", "root")
# Lines that work, for the commands whose grammar goes beyond options.
ON_A_HOST = (
    *(f"systemctl {verb} nginx" for verb in ("status", "show", "kill", "restart", "cat", "list-units")),
    "systemctl set-property nginx MemoryMax=1G",
    "journalctl -u nginx --since '1 hour ago' -p 0..3 -b -1 -n 5 -o json -g 'a+'",
    "find /etc -maxdepth 2 -size +1k -perm -644 -mmin -5 -regex '.*' -printf '%5s %TY' -exec id {} +",
    "iptables -I INPUT 1 -p tcp -s 10.0.0.0/8 -m multiport --dports 80,1:9 -j REJECT",
    "ps -eo pid:5,rss=R --sort -rss -p 1,2",
    "ss -tn 'sport = :80 or ( dst 10.0.0.1 )'",
    "dig @127.0.0.1 -p 53 localhost A +time=1",
    "lsof -i tcp@localhost:1-80 -p 1 -d 0-2",
    "kill -s 15 1",
    "date -d '2025-01-02 03:04:05 +1 day' +%5N%F",
    "dd if=/dev/zero of=/tmp/a bs=1M count=2 seek=1 skip=1",
    "chmod u+x,g=r /etc/hosts",
    "tar -czf /tmp/a.tgz -C /etc --exclude 'a*' hosts",
    "curl -m 5 -H 'A: b' -w '%{http_code}' --resolve a:80:127.0.0.1 'http://a:80/x?[1-2]'",
    "openssl req -x509 -days 30 -subj /CN=a -keyout /tmp/k -out /tmp/c",
    "openssl s_client -connect localhost:443",
    "redis-cli -p 6379 CONFIG GET maxmemory",
    "sudo -u postgres psql -c 'SELECT pid, count(*) FROM pg_stat_activity WHERE pid > 1 GROUP BY 1 LIMIT 2'",
    "npm install pg@8.1.0",
)
SHOP = build_shop(Streams(1, "train"), DEFAULT_DIFFICULTY)
WEB, AUTH, CACHE, DATABASE = (SHOP[ShopRole[name]] for name in ("WEB", "AUTH", "CACHE", "DATABASE"))
ON_A_CLUSTER = (
    *(f"kubectl {verb} deploy/{WEB}" for verb in ("get", "describe", "logs", "delete", "rollout undo")),
    f"kubectl get pods -l 'app in ({WEB}),a!=b' -o 'jsonpath={{range .items[:2]}}{{.spec[?(@.a>1)]}}{{end}}'",
    "kubectl get pods --sort-by .metadata.name -o custom-columns=A:.spec.containers[0].name",
    f"kubectl logs deploy/{WEB} --since=5m --tail=3",
    f"kubectl scale deploy/{WEB} --replicas=2",
    f"kubectl set env deploy/{WEB} A=1",
    f"kubectl set resources deploy/{WEB} --limits=cpu=500m,memory=1Gi",
    f"""kubectl patch deploy {WEB} -p '{{"spec": {{"replicas": 2, "strategy": {{"type": "Recreate"}}}}}}'""",
    f"""kubectl patch deploy/{WEB} --type=json -p '[{{"op": "add", "path": "/spec/replicas", "value":1}}]'""",
    f"kubectl wait deploy/{WEB} --for=condition=Available --timeout=5s",
    "kubectl create configmap a --from-literal=a=b",
    f"kubectl exec deploy/{WEB} -- curl -m 2 http://{AUTH}:8080/health",
    f"kubectl exec sts/{CACHE} -- redis-cli CONFIG SET maxmemory 100mb",
    f"kubectl exec sts/{DATABASE} -- psql -c 'SELECT pid FROM pg_stat_activity WHERE pid > 1 LIMIT 2'",
    f"argocd app rollback {WEB} 1",
    "amtool silence add --comment=a --duration=1h --start=2025-01-01T00:00:00Z 'a=~b'",
    "promtool query range --start=1 --end=100 --step=10s http://prometheus:9090 up",
    f"curl 'http://jaeger:16686/api/traces?service={WEB}&limit=2&lookback=1h&minDuration=1ms&start=1'",
    """curl http://alertmanager:9093/api/v2/silences -d '{"matchers": [{"name": "a"}], "endsAt": "1"}'""",
)


@cache
def paged(task_id):
    return start(task_id, seed=1)


@cache
def flags(task_id, name):
    return re.findall(r"(?<!\S)--?\w[\w-]*", run(paged(task_id).fork(), f"{name} --help").output) or ["-a"]


def arguments(task_id, name):
    flag, value = st.sampled_from(flags(task_id, name)), words | st.sampled_from(OPERANDS)
    groups = st.lists(st.tuples(flag) | st.tuples(flag, value) | st.tuples(value), max_size=4)
    return groups.map(lambda drawn: shlex.join(word for group in drawn for word in group))


@pytest.mark.long
@seeded(4)
@given(st.data(), st.sampled_from(sorted(COMMANDS)))
def test_any_options_are_answered(data, name):
    task_id = "cluster" if COMMANDS[name].needs_cluster else "host"
    run(paged(task_id).fork(), f"{name} {data.draw(arguments(task_id, name))}")


def test_the_lines_name_workloads_that_exist():
    assert not [line for line in ON_A_CLUSTER if "NotFound" in run(paged("cluster").fork(), line).output]


@pytest.mark.long
@seeded(4)
@given(st.data(), st.sampled_from(ON_A_HOST + ON_A_CLUSTER))
def test_a_damaged_command_line_is_answered(data, line):
    task_id, argv = "host" if line in ON_A_HOST else "cluster", shlex.split(line)
    if data.draw(st.booleans()):
        line += " " + data.draw(arguments(task_id, shlex.join(argv[:2])))
    else:
        place = data.draw(st.integers(1, len(argv) - 1))
        line = shlex.join([*argv[:place], data.draw(damaged(argv[place])), *argv[place + 1 :]])
    run(paged(task_id).fork(), line)
