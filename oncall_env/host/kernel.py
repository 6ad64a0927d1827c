"""The kernel that every host runs."""

KERNEL_RELEASE = "6.1.0-28-amd64"
KERNEL_VERSION = "#1 SMP PREEMPT_DYNAMIC Debian 6.1.119-1 (2024-11-22)"
KERNEL_BANNER = f"Linux version {KERNEL_RELEASE} (debian-kernel@lists.debian.org) {KERNEL_VERSION}"
KERNEL_ARGUMENTS = f"BOOT_IMAGE=/boot/vmlinuz-{KERNEL_RELEASE} root=/dev/vda1 ro console=ttyS0"
DEFAULT_FD_LIMIT = 524_288  # the hard limit on the open files of a process
