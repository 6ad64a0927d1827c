import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.records import read_records
from oncall_env.faults.host.common.staging import disk_fact, fill, let_dependants_give_up, units_of
from oncall_env.faults.host.common.steps import read_notes, recent_changes
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, require, run
from oncall_env.host.layout import File, plant
from oncall_env.host.machine import Host
from oncall_env.host.programs import postgres
from oncall_env.host.programs.postgres import wal
from oncall_env.host.provision import releases
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.provision.etckeeper.notes import note_change
from oncall_env.host.provision.innocent_twins.replicas import create_slot
from oncall_env.host.provision.stack import DATA_VOLUME
from oncall_env.host.site import Role

_CONTROL_DATA = "/usr/lib/postgresql/15/bin/pg_controldata"
_CONFIG = "/etc/postgresql/15/main/postgresql.conf"


class StuckWal(PlannedFault):
    """The replication slot of a retired replica holds back all WAL, which has filled the data volume."""

    task_id = "stuck_wal"
    cause = Cause.DISK_FULL
    needs = ANY_HOST
    commands = 36
    weight = 5

    def inject(self, scene: Scene) -> Injection:
        host, site = scene.host, scene.host.site
        data, now, database = site.data_directory, host.clock.now, site[Role.DATABASE]
        ages = range(1, host.fs.available(DATA_VOLUME) // wal.SEGMENT_SIZE + 1)
        segments = {age: wal.segment_at(wal.redo(host) - age * wal.SEGMENT_SIZE) for age in ages}
        slot = create_slot(host, scene.draw, wal.slot_state(segments[ages[-1]]), is_live=False)
        if site.plain:
            note_change(host, f"inventory: the database replica {slot} was retired", always=True)
        releases.restart(host, Role.DATABASE)
        host.tick(1)
        for age, name in segments.items():
            if host.fs.available(DATA_VOLUME) >= wal.SEGMENT_SIZE:
                segment = File("\0", wal.SEGMENT_SIZE, 0o600, "postgres", mtime=now - age * 17 * MINUTE)
                plant(host.fs, f"{data}/pg_wal/{name}", segment)
        fill(host, f"{data}/{wal.NEXT_SEGMENT}")
        let_dependants_give_up(host)

        def wal_is_let_go(now: Host) -> bool:
            process = now.systemd.main_process(database.unit)
            return bool(
                process and isinstance(process.program, postgres.Postgres) and not process.program.keeps_wal
            )

        facts = (
            disk_fact(site.data_mount),
            Fact("that WAL had filled it", rf"\d\w?\s+\S*pg_wal$|{segments[3]}"),
            Fact("which slot held it back", rf"\b{slot}\b"),
        )
        return Injection(database.name, facts, (wal_is_let_go,), units_of(host, Role.APP, Role.DATABASE))

    def suspected(self, survey: Survey) -> bool:
        return bool(survey.full_disks) and "postgresql" in survey.down

    def investigate(self, survey: Survey) -> Play[Plan]:
        disk = survey.full_disks[0]
        sizes = yield from run(f"df -m {disk}; du -xh --max-depth=2 {disk}")
        megabytes, data = int(find(r"^\S+ +(\d+) .* 100% ", sizes)), find(r"[MG]\s+(\S+)/pg_wal$", sizes)
        slots = re.findall(r"^\w+$", (yield from run(f"ls {data}/pg_replslot")), re.MULTILINE)
        require(slots)
        records = yield from read_records((yield from read_notes(survey)), slots)
        if records.text:
            slot = find(r"(\w+)", " ".join(each for each in slots if each not in records.kept))
        else:
            slot = find(rf"({'|'.join(slots)}) was retired", (yield from recent_changes(survey)))
        # The server needs room to recover, and needs no WAL from before its last checkpoint.
        control = yield from run(f"{_CONTROL_DATA} {data} | grep -E 'state|REDO'")
        make_room = f"pg_archivecleanup {data}/pg_wal {find(r'REDO WAL file: +([0-9A-F]{24})', control)}"
        drop = f"sudo -u postgres psql -c \"select pg_drop_replication_slot('{slot}')\" -c checkpoint"
        cap = f"echo 'max_slot_wal_keep_size = {{}}MB' >> {_CONFIG}".format
        return Plan(
            "postgresql",
            f"The slot of the retired replica {slot} held back all WAL, which filled the disk.",
            repair=f"{make_room} && {survey.start_all} && {drop}",
            other_repair=f"{cap(megabytes // 10)} && {make_room} && {survey.start_all}",
            wrong_repairs={
                "restarting": survey.start_all,
                "dropping the slot without making room": f"{survey.start_all} && {drop}",
                "a cap without making room": f"{cap(megabytes // 10)}; {survey.start_all}",
                "a cap above the disk's size": f"{cap(megabytes * 10)}; {make_room}; {survey.start_all}",
                "deleting the WAL": f"rm {data}/pg_wal/0*; {survey.start_all}",
                "only making room": f"{make_room}; {survey.start_all}",
            },
        )
