"""Each service has its own names and units for its settings."""

import re

import pytest

from oncall_env.commands import open_shell
from oncall_env.faults.host.common.configs import ConfigFile
from oncall_env.host.programs.service.config import TABLE, read_values
from oncall_env.host.programs.service.dialects import KEYS, Dialect, example_of, form_of
from oncall_env.host.programs.service.formats import FORMATS
from oncall_env.host.programs.service.names import NAMES, synonyms
from oncall_env.host.programs.service.phrases import figures_in, phrase_pattern
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.runtimes import Error, error_pattern
from oncall_env.host.runtimes.own_wording import OWN_WORDING
from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import healthy_host

HOSTS = [healthy_host(seed, "test" if seed % 2 else "train", needs=ANY_HOST) for seed in range(6)]
SERVICES = [(host, service) for host in HOSTS for service in host.site.own.values()]
_NAMES = {
    "database": "db",
    "database.pool": "db.max_conns",
    "database.query_timeout_ms": "db.read_deadline_s",
    "server": "http",
    "server.max_body_kb": "http.max_upload_bytes",
}


def test_every_setting_has_synonyms_and_none_of_them_has_two_meanings():
    assert set(TABLE) <= set(KEYS)
    every = [(name.rpartition(".")[0], word) for name in NAMES for word in synonyms(name)]
    assert len(every) == len(set(every))
    assert all(set(synonyms(name, "train")) < set(synonyms(name, "test")) for name in NAMES)


def test_no_section_begins_with_another_which_a_variables_name_could_not_tell_apart():
    sections = [word for name in NAMES if "." not in name for word in synonyms(name)]
    assert not [(one, other) for one in sections for other in sections if other.startswith(f"{one}_")]


@pytest.mark.parametrize("base", FORMATS, ids=lambda each: each.name)
def test_a_value_is_written_in_the_unit_that_its_key_names(base):
    form = Dialect(base, _NAMES)
    values = {"database.pool": 9, "database.query_timeout_ms": 2350, "server.max_body_kb": 2}
    text = form.dump(values)
    assert re.findall(r"[\d.]*\d", text) == ["9", "2.35", "2048"]
    assert read_values(form, text) == values


@pytest.mark.parametrize("base", FORMATS, ids=lambda each: each.name)
def test_another_services_name_for_a_key_sets_nothing_and_survives_an_edit(base):
    form, text = Dialect(base, _NAMES), base.dump({"db.pool": "x", "database.pool": "y"})
    assert "database.pool" not in read_values(form, text)
    assert form.dump(read_values(form, text)) == text


def test_a_config_alone_shows_what_its_keys_mean():
    for host, service in SERVICES:
        text = host.fs.text(service.config)
        assert ConfigFile(service.config, text).values == read_values(form_of(service), text)


def test_the_example_that_a_unit_names_has_the_keys_that_the_config_leaves_out():
    for host in HOSTS:
        app = host.site[Role.APP]
        assert f"file:{example_of(app)}" in open_shell(host.fork()).run(f"systemctl status {app.name}").output
        shown = ConfigFile(app.config, host.fs.text(example_of(app))).form
        assert shown.spelling("server.idle_timeout_s") == form_of(app).spelling("server.idle_timeout_s")


def test_a_service_that_misses_a_key_calls_it_by_its_own_name():
    host = HOSTS[0].fork()
    app = host.site[Role.APP]
    values = dict(read_values(form_of(app), host.fs.text(app.config)))
    del values["database.password"]
    host.fs.write(app.config, form_of(app).dump(values).encode())
    log = open_shell(host).run(f"systemctl restart {app.name}; journalctl -u {app.name} -n 20").output
    assert f"missing required key {form_of(app).spelling('database.password')}" in log


def test_services_differ_in_their_names_except_on_a_plain_host():
    assert len({form_of(service).spelling("database.pool") for _, service in SERVICES}) > len(SERVICES) // 2
    assert {form_of(each).spelling("database.pool") for each in healthy_host(0).site.own.values()} == {
        "database.pool"
    }


def test_a_services_own_words_for_an_error_are_taken_for_that_kind_alone():
    patterns = {kind: re.compile(error_pattern(kind)) for kind in Error}
    for kind, templates in OWN_WORDING.items():
        for template in templates:
            text = template.format(size=2048, milliseconds=250)
            assert [each for each, pattern in patterns.items() if pattern.search(text)] == [kind]


def test_the_load_can_be_read_from_the_stats_line_of_any_application():
    names = set()
    for host in HOSTS:
        app, workload = host.site[Role.APP], host.site.workload
        line = open_shell(host.fork()).run(f"grep -w stats {app.log} | tail -n 1").output
        figures = figures_in(line)
        assert figures["peak_in_flight"] == workload.peak_concurrency
        assert figures["mean_in_flight"] == workload.usual_concurrency
        names |= set(re.findall(phrase_pattern("peak_in_flight"), line))
    assert len(names) > 2
