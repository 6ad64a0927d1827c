"""The history of a host's settings: edits are noted as it is staged, and become commits when git asks."""

import posixpath

from oncall_env.common.rng import Draw
from oncall_env.host import network
from oncall_env.host.firewall import SAVED_RULES
from oncall_env.host.git.repository import GIT_DIRECTORY, Checkout, git_directory
from oncall_env.host.git.worktree import IGNORE_FILE
from oncall_env.host.history import History, Paged
from oncall_env.host.inodes import Deferred
from oncall_env.host.layout import plant
from oncall_env.host.machine import Host
from oncall_env.host.provision import source
from oncall_env.host.provision.etckeeper import commits, edits, innocent
from oncall_env.host.unit_files import ADMIN_UNITS

_ALWAYS_IGNORED = ("*.dpkg-*", "*~", "*.swp", "/letsencrypt/")
_SHARE_IGNORED = 0.12


def new_history(draw: Draw, oldest_cause: int) -> History:
    return History(tuple(draw.sample(innocent.AUTHORS.of(draw.split), 4)), oldest_cause, draw.split)


def install(host: Host, draw: Draw, noise: int) -> None:
    """Put a finished, healthy host's settings under git. From now on every change to them is noticed."""
    installed, roots = host.fs.stat("/etc/hostname").mtime, edits.roots(host)
    # Tools write these, or they hold secrets, so some teams keep them out.
    doubtful = [network.RESOLV_CONF, network.HOSTS, SAVED_RULES, f"{ADMIN_UNITS}/*.service.d/"]
    doubtful += [service.config for service in host.site.own.values()]
    ignored = [path for path in doubtful if host.history.oldest_cause and draw.random() < _SHARE_IGNORED]
    for root in roots:
        rules = [*_ALWAYS_IGNORED, *(p.removeprefix(root) for p in ignored if p.startswith(f"{root}/"))]
        plant(host.fs, f"{root}/{IGNORE_FILE}", "".join(f"{rule}\n" for rule in rules), mtime=installed)
        plant(host.fs, f"{root}/{GIT_DIRECTORY}", git_directory(host.hostname, draw), mtime=installed)
    innocent.add_everyday_edits(host, draw, noise)
    host.history = host.history._replace(roots=tuple(roots), known=edits.snapshot(host))
    seal(host)


def seal(host: Host) -> None:
    """Have git tell the story of the files as they are now."""
    history, repositories = host.history, dict(host.history.repositories)
    files = host.fs.fork(host.clock, host.changes)
    paged = Paged(
        files, history._replace(repositories={}), host.site, host.hostname, host.seed, host.clock.now
    )
    for root in history.roots:
        if node := files.find(directory := posixpath.join(root, GIT_DIRECTORY)):
            repositories[node.number] = Checkout(directory, Deferred(commits.build, paged, root))
    if node := files.find(directory := f"{host.site.app_root}/{source.REPOSITORY}"):
        repositories[node.number] = Checkout(directory, Deferred(source.build, paged))
    host.history = history._replace(repositories=repositories)
