"""A claim, mounted in a container. It keeps its files' names, sizes and times, but not what is in them."""

from oncall_env.cluster import operations
from oncall_env.cluster.objects import Claim, StoredFile
from oncall_env.cluster.world import Cluster
from oncall_env.common.units import KB
from oncall_env.host.change_log import Verb
from oncall_env.host.filesystem import Filesystem
from oncall_env.host.inodes import FileType, Volume
from oncall_env.host.layout import File, plant

_VOLUME = "claim"
_OPAQUE = b"\0\0\0\0\x18\xd1\x05\0" + bytes(56)


class MountedClaim:
    def __init__(self, fs: Filesystem, claim: Claim, mountpoint: str) -> None:
        self._fs, self._name, self._root = fs, claim.name, f"{mountpoint}/"
        self._changes_saved = 0
        # XFS holds nothing back for root, so df and the kubelet's metrics agree on when it is full.
        inodes = claim.capacity // (2 * KB)
        fs.add_volume(Volume(_VOLUME, "/dev/nvme1n1", "xfs", mountpoint, claim.capacity, inodes))
        for file in claim.files:
            content = File(_OPAQUE[: file.size], file.size, 0o600)
            plant(fs, self._root + file.path, content, mtime=file.modified)

    def sync(self, cluster: Cluster) -> None:
        if self._name not in cluster.claims:
            return
        changes = self._fs.changes.entries[self._changes_saved :]
        self._changes_saved += len(changes)
        touched = {
            change.target.removeprefix(self._root)
            for change in changes
            if change.target.startswith(self._root)
        }
        deleted = {change.target.removeprefix(self._root) for change in changes if change.verb is Verb.DELETE}
        written = {change.target.removeprefix(self._root) for change in changes if change.verb is Verb.WRITE}
        if touched:
            claim = cluster.claims[self._name].at(cluster.now)
            files = self._files(claim, touched, deleted, written)
            if files != claim.files:
                operations.put(cluster, claim._replace(files=files))
        self._show_growth(cluster.claims[self._name].at(cluster.now))

    def _files(
        self, claim: Claim, touched: set[str], deleted: set[str], written: set[str]
    ) -> tuple[StoredFile, ...]:
        """The old ones keep their order, since it is the first that grows."""
        files = {file.path: file for file in claim.files if file.path not in deleted}
        for path in sorted(touched):
            node = self._fs.find(self._root + path, follow=False)
            if node and node.kind is FileType.FILE:
                old = files.get(path, StoredFile(path, 0, 0, precious=False))
                is_intact = old.precious and path not in written
                files[path] = StoredFile(path, node.size - node.holes, node.mtime, is_intact)
        return tuple(files.values())

    def _show_growth(self, claim: Claim) -> None:
        for file in claim.files[:1]:
            if (node := self._fs.find(self._root + file.path)) and node.size - node.holes != file.size:
                self._fs.store(node._replace(size=file.size + node.holes, mtime=file.modified))
        self._fs.bytes_used[_VOLUME] = claim.used(claim.measured)
