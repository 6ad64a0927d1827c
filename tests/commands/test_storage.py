import pytest

from oncall_env.host.change_log import Verb


@pytest.fixture
def data(host, sh):
    """The mount point of the data volume, which nothing uses any more."""
    sh(f"systemctl stop postgresql; fuser -km {host.site.data_mount}")
    return host.site.data_mount


def test_mount_findmnt_and_proc_list_the_same_mounts(host, sh):
    targets = [volume.mountpoint for volume in host.fs.mounts()]
    assert sh("mount | cut -d' ' -f3").output.split() == targets
    assert sh("findmnt -lno TARGET").output.split() == targets
    assert sh("cut -d' ' -f2 /proc/mounts").output.split() == targets


def test_findmnt_finds_the_mount_that_holds_a_path(sh):
    assert sh("findmnt -no SOURCE -T /var/log").output == "/dev/vda1\n"
    assert sh("findmnt /var/log")[:2] == ("", 1)


def test_a_volume_in_use_can_be_neither_unmounted_nor_made_read_only(host, sh):
    data = host.site.data_mount
    assert sh(f"umount {data}")[:2] == (f"umount: {data}: target is busy.\n", 32)
    assert sh(f"mount -o remount,ro {data}")[:2] == (f"mount: {data}: mount point is busy.\n", 32)


@pytest.mark.parametrize("line", ["mount -a", "mount {}", "mount /dev/vdb", "mount -t ext4 /dev/vdb {}"])
def test_files_go_with_an_unmount_and_come_back_with_a_mount(host, sh, data, line):
    assert sh(f"umount {data}; lsblk -no MOUNTPOINTS /dev/vdb").output == "\n"
    assert not host.fs.find(host.site.data_directory)
    assert sh(line.format(data))[:2] == ("", 0)
    assert host.fs.find(host.site.data_directory)


def test_the_shell_keeps_its_own_directory_busy(sh, data):
    assert sh(f"cd {data} && umount {data}").exit_code == 32


def test_a_remount_changes_whether_files_can_be_written(host, sh, data):
    assert "Read-only file system" in sh(f"mount -o remount,ro {data}; touch {data}/new").output
    assert host.changes.entries[-1][:2] == (Verb.MOUNT, data)
    assert sh(f"mount -o remount,rw {data}; touch {data}/new")[:2] == ("", 0)


@pytest.mark.parametrize(
    ("line", "complaint", "status"),
    [
        ("mount /mnt", "mount: /mnt: can't find in /etc/fstab.", 1),
        ("mount /dev/vdz /mnt", "mount: /mnt: special device /dev/vdz does not exist.", 32),
        ("mount /dev/vdb /ghost", "mount: /ghost: mount point does not exist.", 32),
        ("umount /mnt", "umount: /mnt: not mounted.", 32),
        ("mountpoint /mnt", "/mnt is not a mountpoint", 32),
    ],
)
def test_mistakes_get_the_real_complaints(sh, line, complaint, status):
    assert sh(line)[:2] == (f"{complaint}\n", status)


@pytest.mark.parametrize(
    "script", ["dd if=/dev/zero of=/dev/vdb bs=1M count=1", "echo >/dev/vda", "echo >>/dev/vda1"]
)
def test_a_disk_cannot_be_overwritten(sh, script):
    result = sh(script)
    assert result.exit_code == 1
    assert result.output.endswith(": Device or resource busy\n")


def test_a_volume_unmounted_under_its_users_can_be_found_and_mounted_again(host, sh):
    mountpoint, users = host.site.data_mount, sh("fuser -m /dev/vdb").output
    assert sh(f"umount {mountpoint}").exit_code == 32
    assert sh(f"umount -l {mountpoint}; ls {mountpoint}; lsof +L1; findmnt {mountpoint}").output == ""
    assert sh("fuser -m /dev/vdb").output == users
    assert sh("lsblk -no UUID /dev/vdb").output == sh("blkid -s UUID -o value /dev/vdb").output
    assert sh(f"mount {mountpoint} && mountpoint -q {mountpoint}").exit_code == 0


def test_fstab_can_name_a_disk_by_its_uuid(host, sh):
    sh('sed -i "s,/dev/vdb,UUID=$(blkid -s UUID -o value /dev/vdb)," /etc/fstab')
    assert sh("findmnt --verify")[:2] == ("Success, no errors or warnings detected\n", 0)
    is_mounted = f"mountpoint -q {host.site.data_mount}"
    assert sh(f"umount -l /dev/vdb; mount -a; {is_mounted}").exit_code == 0
    sh("reboot")
    assert sh(is_mounted).exit_code == 0
    broken = sh("sed -i s/UUID=/UUID=0/ /etc/fstab; findmnt --verify")
    assert ("[E] unreachable on boot required source" in broken.output, broken.exit_code) == (True, 1)
    sh("reboot")
    assert sh(is_mounted).exit_code == 32
