"""The files of a container: its image, and what the kubelet mounts in it."""

from functools import cache

from oncall_env.cluster.dns import CLUSTER_ZONE
from oncall_env.cluster.kubelet import memory_at
from oncall_env.cluster.objects import Pod
from oncall_env.cluster.world import Cluster
from oncall_env.common.rng import stable_hash
from oncall_env.common.units import GB, MB
from oncall_env.host.certificates import Certificate
from oncall_env.host.change_log import ChangeLog
from oncall_env.host.clock import Clock
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.inodes import Volume
from oncall_env.host.layout import Device, File, Layout, Symlink, plant
from oncall_env.host.provision.image import INSTALLED
from oncall_env.shell.tools import NATIVE_TOOLS, launcher

API_SERVICE, NAME_SERVER = "10.96.0.1", "10.96.0.10"
_ROOT = "overlay"
_NODE_DISK, _NODE_DISK_USED = 100 * GB, 23 * GB
_CPU_PERIOD = 100_000  # microseconds


@cache
def image(tools: frozenset[str]) -> Filesystem:
    fs = Filesystem(Clock(INSTALLED), ChangeLog())
    fs.add_volume(Volume(_ROOT, "overlay", "overlay", "/", _NODE_DISK, 6_553_600))
    fs.add_volume(Volume("dev", "tmpfs", "tmpfs", "/dev", 64 * MB, 4_096_000))
    files: dict[str, Layout] = {
        "/bin": Symlink("usr/bin"),
        "/root": {},
        "/tmp": {},
        "/etc/os-release": 'PRETTY_NAME="Debian GNU/Linux 12 (bookworm)"\nID=debian\nVERSION_ID="12"\n',
        "/usr/bin": {name: File(launcher(name), mode=0o755) for name in sorted(tools | NATIVE_TOOLS)},
        **{f"/dev/{name}": Device() for name in ("null", "zero", "random", "urandom")},
    }
    for path, layout in files.items():
        plant(fs, path, layout)
    fs.bytes_used[_ROOT] += _NODE_DISK_USED
    return fs


def certificate_of(cluster: Cluster, workload: str) -> Certificate | None:
    """What its TLS secret holds, in the form that openssl reads."""
    if not (secret := cluster.certificates.get(f"{workload}-tls")):
        return None
    name, issuer = f"{workload}.{secret.namespace}.svc", f"{cluster.plan.company} internal CA"
    return Certificate(name, issuer, secret.created, secret.expires, stable_hash(cluster.plan.seed, *secret))


def _last_change(cluster: Cluster, name: str) -> int:
    """When a ConfigMap came to hold what it does, or 0 if it always has."""
    since = 0
    for frame in reversed(cluster.frames):
        if frame.state.config(name) != cluster.config(name):
            return since
        since = frame.state.now
    return 0


def furnish(fs: Filesystem, cluster: Cluster, pod: Pod) -> None:
    namespace, resources = cluster.workloads[pod.workload].namespace, pod.template.resources
    zones = f"{namespace}.svc.{CLUSTER_ZONE} svc.{CLUSTER_ZONE} {CLUSTER_ZONE}"
    files: dict[str, Layout] = {
        "/etc/hostname": f"{pod.name}\n",
        "/etc/hosts": f"# Kubernetes-managed hosts file.\n127.0.0.1\tlocalhost\n{pod.address}\t{pod.name}\n",
        "/etc/resolv.conf": f"search {zones}\nnameserver {NAME_SERVER}\noptions ndots:5\n",
        "/sys/fs/cgroup": {
            "cpu.max": f"{resources.cpu_limit * _CPU_PERIOD // 1000 or 'max'} {_CPU_PERIOD}\n",
            "memory.current": f"{memory_at(pod, cluster.now)}\n",
            "memory.max": f"{resources.memory_limit or 'max'}\n",
        },
    }
    for path, layout in files.items():
        plant(fs, path, layout, mtime=pod.started)
    for name in cluster.programs[pod.workload].config_maps:
        entries: dict[str, Layout] = {**cluster.config(name)}
        plant(fs, f"/etc/{name}", entries, mtime=max(pod.started, _last_change(cluster, name)))
    if certificate := certificate_of(cluster, pod.workload):
        plant(fs, "/etc/tls/tls.crt", certificate.pem(), mtime=max(pod.started, certificate.starts))


def seal(fs: Filesystem) -> None:
    """Nothing that is written outside the volume would last, so nothing may be."""
    fs.volumes[_ROOT] = fs.volumes[_ROOT]._replace(options="ro,relatime")
