"""How much smaller a guest is than the host that it stands for."""

from oncall_env.common.units import MB

SIZE = 256  # disks, and the files that fill them
TIME = 15  # a disk fills so many times sooner
BULK = 64 * MB  # a simulated file of this size is scaled down, and a smaller one has just what it stores
LARGE = BULK // SIZE  # and so a real file of this size stands for a larger one


def rate(bytes_per_second: int) -> int:
    return max(1, bytes_per_second * TIME // SIZE)
