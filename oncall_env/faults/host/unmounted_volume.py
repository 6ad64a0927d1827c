import posixpath
import re

from oncall_env.causes import Cause
from oncall_env.common.protocol import Play
from oncall_env.faults.fault import Fact, Injection
from oncall_env.faults.host.common.fault import Plan, PlannedFault, Scene
from oncall_env.faults.host.common.staging import edit, let_dependants_give_up, units_of
from oncall_env.faults.host.common.steps import database_failure
from oncall_env.faults.host.common.survey import Survey
from oncall_env.faults.reading import find, run
from oncall_env.host.fstab import FSTAB, uuid_of
from oncall_env.host.provision.blueprint import ANY_HOST
from oncall_env.host.provision.etckeeper.notes import note_change
from oncall_env.host.provision.stack import DATA_VOLUME
from oncall_env.host.site import Role


class UnmountedVolume(PlannedFault):
    """After maintenance, the data volume is not mounted and its line in fstab is wrong."""

    task_id = "unmounted_volume"
    cause = Cause.BAD_CONFIG
    needs = ANY_HOST
    commands = 12
    not_on_twin = "a guest has no disks to mount"

    def inject(self, scene: Scene) -> Injection:
        host, database, mount = scene.host, scene.host.site[Role.DATABASE], scene.host.site.data_mount
        draw, disk = scene.draw, host.fs.volumes[DATA_VOLUME]
        line = next(each for each in host.fs.text(FSTAB).splitlines() if f"\t{mount}\t" in each)
        source, _, fstype, options, *rest = line.split("\t")
        other = f"/dev/vd{draw.choice('bcdef'.replace(disk.source[-1], ''))}"
        if source.startswith("UUID="):
            other = f"UUID={uuid_of(host, disk._replace(name=draw.token(4)))}"
        source, options = draw.choice(
            [(f"#{source}", options), (other, options), (other, options), (source, f"{options},noauto")]
        )
        note_change(host, "maintenance: storage")
        host.systemd.stop(database.unit)
        host.fs.unmount(DATA_VOLUME, lazily=True)
        edit(host, FSTAB, line, "\t".join([source, mount, fstype, options, *rest]))
        host.systemd.try_start(database.unit)
        let_dependants_give_up(host)
        facts = (
            Fact("that the database found no data", "is not accessible or does not exist"),
            Fact(
                "what fstab said",
                rf"{source}\s+{re.escape(mount)}\s+ext4|{source} does not exist|find {source}",
            ),
        )
        causes = (lambda now: now.fs.volumes[DATA_VOLUME] in now.fs.mounts(),)
        also = frozenset({Cause.MISSING_CONFIG, Cause.SERVICE_STOPPED})
        accomplices = frozenset({"fstab", posixpath.basename(disk.source), posixpath.basename(mount)})
        return Injection(
            database.name, facts, causes, units_of(host, Role.APP, Role.DATABASE), accomplices, also
        )

    def suspected(self, survey: Survey) -> bool:
        return "postgresql" in survey.down and not survey.full_disks

    def investigate(self, survey: Survey) -> Play[Plan]:
        data = find(r"(\S+) is not accessible or does not exist", (yield from database_failure(survey)))
        mount = posixpath.dirname(data)
        disks = yield from run("lsblk; cat /etc/fstab")
        device, listed = "/dev/" + find(r"^(vd[b-z]) .*disk *$", disks), find(rf"^(\S+\s+{mount}\s.*)", disks)
        mend = f"s|^{listed.split()[0]}|{device}|; s|,noauto||"
        by_hand = f"mount {device} {mount}; {survey.start_all}"
        return Plan(
            "postgresql",
            f"{mount}, on {device}, was not mounted: /etc/fstab had `{' '.join(listed.split())}`.",
            repair=f"sed -i '{mend}' /etc/fstab && mount -a && {survey.start_all}",
            other_repair=f"sed -i '$c {device} {mount} auto rw 0 2' /etc/fstab; {by_hand}",
            wrong_repairs={
                "mounting it by hand": by_hand,
                "read-only at boot": f"echo '{device} {mount} ext4 ro 0 2' >> /etc/fstab; {by_hand}",
                "an fstab of one line": f"echo '{device} {mount} ext4 defaults 0 2' > /etc/fstab; {by_hand}",
                "an empty directory": f"install -d -o postgres -m 700 {data}; {survey.start_all}",
            },
        )
