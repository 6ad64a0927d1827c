"""Releases, backups and secrets are outdated in ways that no fixed rule sees through."""

import re
from collections import Counter

from oncall_env.commands import open_shell
from oncall_env.host.programs.service.config import read_values
from oncall_env.host.programs.service.dialects import form_of
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import healthy_host, stage_incident

HOSTS = [healthy_host(seed, needs=ANY_HOST) for seed in range(12)]


def test_an_older_release_starts_exactly_if_its_schema_asks_for_no_more_than_the_config_has():
    seen = set()
    for host in HOSTS[:4]:
        root, app = host.site.app_root, host.site[Role.APP]
        assert 3 <= len(host.history.releases) <= 6
        keys = read_values(form_of(app), host.fs.text(app.config))
        sections = {form_of(app).spelling(key.partition(".")[0]) for key in keys}
        for release in host.history.releases:
            shell = open_shell(host.fork())
            schema = shell.run(
                f"git -C {root}/repo show v$(cat {release.directory}/VERSION):config.schema"
            ).output
            start = shell.run(f"ln -sfn {release.directory} {root}/current; systemctl restart {app.name}")
            assert (start.exit_code == 0) == (set(re.findall(r"required: (\S+)", schema)) <= sections)
            seen.add(start.exit_code)
    assert len(seen) == 2


def test_the_last_good_release_is_seldom_the_one_before():
    distances = Counter()
    for seed in range(16):
        host = stage_incident("descriptor_leak", seed, "test", 2).world
        shipped = host.history.releases
        current = next(
            n
            for n, each in enumerate(shipped)
            if host.fs.realpath(f"{host.site.app_root}/current") == each.directory
        )
        good = [
            n
            for n, each in enumerate(shipped)
            if not each.leaks and each.sections == shipped[current].sections
        ]
        distances[max([n for n in good if n < current] or good) - current] += 1
    assert distances[-1] < 6
    assert min(distances) < -2 < 0 < max(distances)


def test_backups_are_absent_or_several_and_stale_in_more_than_secrets():
    counts, stale = set(), set()
    for host in HOSTS:
        config, form = host.site[Role.APP].config, form_of(host.site[Role.APP])
        copies = [
            node for path, node in host.fs.walk(config.rpartition("/")[0]) if path.startswith(f"{config}.")
        ]
        counts.add(len(copies))
        now = read_values(form, host.fs.text(config))
        for copy in copies:
            then = read_values(form, copy.data.decode())
            stale |= {key.partition(".")[2] for key in then if then[key] != now.get(key)}
    assert counts > {0, 1}
    assert stale > {"port", "url", "password"}


def test_secrets_are_kept_in_three_ways():
    credentials = [(host, host.site.credentials[Role.DATABASE]) for host in HOSTS]
    assert all(each.secret in host.fs.text(each.path) for host, each in credentials)
    assert {re.search(r"(\.env|\.v|password)\d*$", each.path)[1] for _, each in credentials} == {
        ".env",
        ".v",
        "password",
    }
