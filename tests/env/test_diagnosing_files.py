"""A diagnosis may name a file in place of the service that reads it."""

import posixpath

import pytest

from oncall_env.env.backends.host_files import readers
from oncall_env.host.crontabs import crontab_paths
from oncall_env.host.programs import config_agent
from oncall_env.host.site import Role
from oncall_env.tasks.catalogue import stage_incident
from tests.playing import diagnose, finish, start


def _incident(task):
    return stage_incident(task, 0, "train", 2, None)


def _is_right(task, name):
    episode = start(task, 0, split="train", difficulty=2, dials=None)
    answer = diagnose(episode, name, _incident(task).injected_faults[0].cause)
    assert answer.output.startswith(f"Diagnosis recorded: {name},")
    return finish(episode).grade.parts["comms"] > 0


def test_a_file_is_right_only_where_its_reader_is():
    site = _incident("failing_tenant").world.site
    assert _is_right("failing_tenant", site.operations.flags)
    assert _is_right("failing_tenant", posixpath.basename(site.operations.flags))
    assert not _is_right("failing_tenant", site[Role.CACHE].config)


@pytest.mark.parametrize("path", ["/etc/systemd/system/x.service.d/override.conf", "/usr/lib/os-release"])
def test_whether_a_file_exists_does_not_show(path):
    assert diagnose(start("cascade"), path, "bad_config").exit_code == 0


def test_each_service_and_job_reads_its_own_files():
    incident = _incident("failing_tenant")
    host, site = incident.world, incident.world.site
    for service in site.services.values():
        units = (path for path, _ in host.systemd.unit(service.unit).sources)
        for path in (service.config, service.log, *units):
            assert service.unit in readers(incident, path), path
    job, proxy = site.operations.jobs[0], site[Role.PROXY]
    assert set(readers(incident, job.config)) >= {job.unit}
    assert site[Role.DATABASE].unit in readers(incident, f"{site.data_directory}/postgresql.auto.conf")
    assert proxy.unit not in readers(incident, site[Role.APP].config)


def test_a_layer_stands_for_the_agent_and_for_the_reader_of_what_it_spoiled():
    incident = _incident("undone_edit")
    host = incident.world
    found = {each for layer in config_agent.layers(host) for each in readers(incident, layer)}
    assert {config_agent.NAME, host.site[Role.APP].unit} <= found
    assert host.site[Role.DATABASE].unit not in found


def test_a_crontab_stands_for_the_job_that_the_fault_put_in_it():
    incident = _incident("cron_hog")
    host, job = incident.world, incident.injected_faults[0].injection.culprit
    path = next(each for each in crontab_paths(host.fs) if job in host.fs.text(each))
    assert _is_right("cron_hog", path) and not _is_right("cron_hog", "/etc/crontab")
