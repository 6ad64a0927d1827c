"""A disk full of WAL, and the tools that work while the server is down."""

import pytest

from oncall_env.commands.databases.postgres.tools import BINARIES
from oncall_env.host.programs.postgres import wal
from oncall_env.tasks.catalogue import healthy_host, stage_incident


@pytest.fixture
def host():
    return stage_incident("stuck_wal", seed=0, split="train", difficulty=1).world.fork()


def test_the_server_starts_only_with_room_and_frees_more_only_at_a_checkpoint(host, sh):
    folder, psql = f"{host.site.data_directory}/pg_wal", "sudo -u postgres psql -tAc"
    checkpoint = wal.segment_at(wal.redo(host))
    assert sh("systemctl start postgresql@15-main").exit_code == 1
    assert " down " in sh("pg_lsclusters").output
    assert f"REDO WAL file:    {checkpoint}\n" in sh(f"{BINARIES}/pg_controldata {folder}/..").output
    names = sh(f"ls {folder}").output.split()
    assert sh(f"pg_archivecleanup -n {folder} {names[2]}").output.split() == [
        f"{folder}/{n}" for n in names[:2]
    ]
    assert sh(f"pg_archivecleanup {folder} {names[2]} && pg_ctlcluster 15 main start").exit_code == 0
    sh(f"{psql} 'select pg_drop_replication_slot(slot_name) from pg_replication_slots'; sleep 240")
    assert sh(f"ls {folder}").output.split() == names[2:]
    assert sh(f"sleep 60; ls {folder}").output.split() == [checkpoint]


def test_without_the_segment_of_its_checkpoint_it_never_starts(host, sh):
    sh(f"pg_archivecleanup {host.site.data_directory}/pg_wal {'F' * 24}; systemctl start postgresql@15-main")
    assert "could not locate a valid checkpoint record" in sh("tail -n 1 /var/log/postgresql/*.log").output


def test_the_servers_own_tools_are_not_on_the_path(sh):
    assert sh("pg_controldata -V").exit_code == 127
    assert sh(f"export PATH=$PATH:{BINARIES}; pg_controldata -V").output.startswith(
        "pg_controldata (PostgreSQL)"
    )


def test_the_checkpoint_of_another_host_lies_in_another_segment():
    assert len({wal.redo_file(healthy_host(seed)) for seed in range(3)}) == 3
