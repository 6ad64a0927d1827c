"""No contents of a settings file or a manifest make a program, a command or the grader raise."""

import shlex
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzzing.strategies import damaged, seeded
from tests.playing import finish, run, start

SETTINGS = "find /etc /lib/systemd/system /run /srv/apps/*/current/package*.json -type f -size -4"
READERS = (
    "systemctl daemon-reload; systemctl reload nginx postgresql; nginx -t; logrotate -f /etc/logrotate.conf; "
    "mount -a; reboot; systemctl status '*'; curl -s localhost; certbot certificates; timedatectl; dig a; "
    "sudo -u postgres psql -c 'SHOW ALL'; redis-cli INFO; id root; cd /srv/apps/*/current; npm ls"
)
KINDS = ("deploy", "sts", "svc", "cm", "cronjob", "pvc", "node", "pod")


@cache
def settings_files():
    episode = start("host", seed=1)
    paths = run(episode.fork(), SETTINGS).output.split()
    return episode, {path: run(episode.fork(), f"cat {path}").output for path in paths}


@cache
def manifests():
    episode = start("cluster", seed=1)
    lines = [
        f"kubectl get $(kubectl get {kind} -o name | head -1) -o {form} | grep -v resourceVersion"
        for kind in KINDS
        for form in ("yaml", "json")
    ]
    return episode, [run(episode.fork(), line).output for line in [*lines, "cat ~/.kube/config"]]


@pytest.mark.long
@seeded(1)
@given(st.data())
def test_a_host_with_a_damaged_file_is_graded(data):
    paged, files = settings_files()
    path, episode = data.draw(st.sampled_from(sorted(files))), paged.fork()
    run(episode, f"printf %s {shlex.quote(data.draw(damaged(files[path])))} > {path}; {READERS}")
    assert 0 <= finish(episode).task_score <= 1


@pytest.mark.long
@seeded(0.5)
@given(st.data())
def test_a_cluster_with_a_damaged_manifest_is_graded(data):
    paged, texts = manifests()
    text, episode = data.draw(st.sampled_from(texts).flatmap(damaged)), paged.fork()
    run(episode, f"printf %s {shlex.quote(text)} > a; kubectl apply -f a; kubectl --kubeconfig a get pods")
    run(episode, "kubectl describe -f a; kubectl get all")
    assert 0 <= finish(episode).task_score <= 1
