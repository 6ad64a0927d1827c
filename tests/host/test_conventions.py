"""A host that is not plain names things in its own way, and works."""

import re

from oncall_env.host.site import Role
from oncall_env.tasks.specs import incident_of
from tests.playing import PLAIN, run, start

NOT_PLAIN = PLAIN.model_copy(update={"twins": 0.5})


def test_the_database_and_its_owner_are_not_named_after_the_table():
    episode = start("false_alarm", 1, dials=NOT_PLAIN)
    site = incident_of(episode.setup).world.site
    user = site.credentials[Role.DATABASE].user
    assert site.resource not in (site.database, user)
    shown = run(episode, f"cd /; sudo -u postgres psql -At {site.database} -c '\\dt'").output
    assert shown == f"public|{site.resource}|table|{user}\n"


def test_the_first_port_in_a_log_is_right_on_some_hosts_only():
    def begins_on_its_port(seed):
        host = incident_of(start("false_alarm", seed, dials=NOT_PLAIN).setup).world
        cache = host.site[Role.CACHE]
        return re.search(r"port=(\d+)", host.fs.text(cache.log))[1] == str(cache.port)

    assert {begins_on_its_port(seed) for seed in range(5)} == {True, False}
