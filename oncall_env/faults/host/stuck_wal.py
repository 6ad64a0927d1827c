from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.common.rng import words
from oncall_env.common.units import MINUTE
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import disk_fact, fill, let_dependants_give_up, units_of
from oncall_env.faults.host.common.steps import recent_changes
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.layout import File, plant
from oncall_env.host.machine import Host
from oncall_env.host.programs import postgres
from oncall_env.host.provision import releases
from oncall_env.host.provision.stack import DATA_VOLUME
from oncall_env.host.site import Role

_REPLICAS = words("replica_2 reporting standby_b", "warehouse dr_site")
_PSQL = "sudo -u postgres psql -c"


class StuckWal(PlannedFault):
    """The replication slot of a retired replica holds back all WAL, which has filled the data volume."""

    task_id = "stuck_wal"
    cause = Cause.DISK_FULL
    commands = 16

    def inject(self, scene: Scene) -> Injection:
        host, site, slot = scene.host, scene.host.site, scene.draw.pick(_REPLICAS)
        data, now, database = site.data_directory, host.clock.now, site[Role.DATABASE]
        plant(host.fs, f"{data}/{postgres.SLOTS}/{slot}", {"state": File("\0", 200, 0o600)}, owner="postgres")
        newest = int(postgres.WAL_SEGMENT[-16:-8], 16) * 4 + int(postgres.WAL_SEGMENT[-8:], 16)
        for age in range(1, host.fs.available(DATA_VOLUME) // postgres.SEGMENT_SIZE):
            name = "00000001{:08X}{:08X}".format(*divmod(newest - age, 4))
            segment = File("\0", postgres.SEGMENT_SIZE, 0o600, "postgres", mtime=now - age * 17 * MINUTE)
            plant(host.fs, f"{data}/pg_wal/{name}", segment)
        releases.note_change(host, f"inventory: the database replica {slot} was retired")
        releases.restart(host, Role.DATABASE)
        host.tick(1)
        fill(host, f"{data}/{postgres.NEXT_SEGMENT}")
        let_dependants_give_up(host)

        def wal_is_let_go(now: Host) -> bool:
            process = now.systemd.main_process(database.unit)
            return bool(
                process and isinstance(process.program, postgres.Postgres) and not process.program.keeps_wal
            )

        facts = (
            disk_fact(site.data_mount),
            Fact("that WAL had filled it", r"\d\w?\s+\S*pg_wal$|00000001000000A200000003"),
            Fact("which slot held it back", rf"\b{slot}\b"),
        )
        return Injection(database.name, facts, (wal_is_let_go,), units_of(host, Role.APP, Role.DATABASE))

    def suspected(self, survey: Survey) -> bool:
        return bool(survey.full_disks) and "postgresql" in survey.down

    def investigate(self, survey: Survey) -> Play[Plan]:
        sizes = yield from run(f"du -xh --max-depth=2 {survey.full_disks[0]}")
        data = find(r"G\s+(\S+)/pg_wal$", sizes)
        slot = find(r"^(\w+)$", (yield from run(f"ls {data}/pg_replslot")))
        find(rf"({slot}) was retired", (yield from recent_changes(survey)))
        config = "/etc/postgresql/15/main/postgresql.conf"
        cap = f"echo 'max_slot_wal_keep_size = {{}}GB' >> {config}; {survey.start_all}"
        drop = f"{_PSQL} \"select pg_drop_replication_slot('{slot}')\""
        return Plan(
            "postgresql",
            f"The slot of the retired replica {slot} held back all WAL, which filled the disk.",
            repair=f"{survey.start_all} && {drop}",
            other_repair=cap.format(2),
            wrong_repairs={
                "restarting": survey.start_all,
                "a cap above the disk's size": cap.format(900),
                "deleting the WAL": f"rm {data}/pg_wal/0*; {survey.start_all}",
                "deleting the older WAL": f"rm {data}/pg_wal/*A2*; {survey.start_all}",
            },
        )
