"""The numbers by which the kernel knows devices."""

from oncall_env.host.inodes import Volume

_VIRTIO_MAJOR = 254
_MINORS_PER_DISK = 16
_CHARACTER_DEVICES = {
    "/dev/null": (1, 3),
    "/dev/zero": (1, 5),
    "/dev/random": (1, 8),
    "/dev/urandom": (1, 9),
    "/dev/tty": (5, 0),
    "/dev/pts/0": (136, 0),
}
_VIRTUAL_MINORS = {"dev": 5, "sys": 19, "proc": 20, "cgroup": 26, "run": 22, "shm": 24}


def disk_of(device: str) -> str:
    """The disk that holds a partition: /dev/vda for /dev/vda1, and for /dev/vda itself."""
    return device.rstrip("0123456789")


def device_number(device: str) -> tuple[int, int]:
    """The major and minor number of the device at a path; (0, 0) for an unknown one."""
    if not device.startswith("/dev/vd"):
        return _CHARACTER_DEVICES.get(device, (0, 0))
    disk = disk_of(device)
    return _VIRTIO_MAJOR, (ord(disk[-1]) - ord("a")) * _MINORS_PER_DISK + int(device.removeprefix(disk) or 0)


def volume_number(volume: Volume) -> tuple[int, int]:
    """The major and minor number of the device that a volume is on."""
    if volume.survives_reboot:
        return device_number(volume.source)
    return 0, _VIRTUAL_MINORS.get(volume.name, 30)
