"""Releases with a defect: how a fault ships them, and how the expert finds one without."""

import posixpath
import re
from collections import Counter
from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

from oncall_env.common.protocol import Play
from oncall_env.common.rng import Draw
from oncall_env.faults.host.common.configs import ConfigFile
from oncall_env.faults.reading import find, require, run
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.bundle import ServiceBundle
from oncall_env.host.provision import other_releases, releases
from oncall_env.host.provision.source import REPOSITORY, VERSION_FILE

_OF_INTEREST = r"^[0-9a-f]+ |^\+[0-9]|^[-+].*(Listener|connect|required)"
_TAKES, _GIVES_BACK = r"\.(addListener|connect)\(", r"\.(removeListener|disconnect)\("


def ship_defect(host: Host, draw: Draw, defective: ServiceBundle) -> bool:
    """Deploy a build, in up to three releases. Returns whether no older release starts any more."""
    healthy, is_outdated, count = releases.running_build(host), False, 1
    if not host.site.plain:
        count = draw.choice([1, 2, 2, 3])
        if draw.random() < 0.5:
            ahead = other_releases.ahead_of_its_config(other_releases.hotfix(host, healthy, draw))
            other_releases.leave_unpacked(host, ahead, draw)
        is_outdated = draw.random() < 0.25 and other_releases.outdate_all(host, draw, host.clock.now)
    for number in range(count):
        if number:
            host.tick(draw.randrange(70, 190))  # each deploy restarts it before the defect has told
        release = releases.next_release(defective, draw)
        releases.deploy(host, release)
        defective = release.app
    return is_outdated


def leave_a_hotfix(host: Host, draw: Draw, *, is_needed: bool) -> None:
    """One that is not needed may be absent, mend something else, or not start."""
    running = releases.running_build(host)
    sound = other_releases.hotfix(host, replace(running, leak=0, socket_leak=0), draw)
    others = [other_releases.hotfix(host, running, draw), other_releases.ahead_of_its_config(sound), None]
    if release := sound if is_needed else None if host.site.plain else draw.choice([sound, *others, *others]):
        other_releases.leave_unpacked(host, release, draw)


class Releases(NamedTuple):
    """The directories of a host's whole releases."""

    current: str  # where the link points, which may be nowhere
    sound: str
    unsound: list[str]


def sound_release(link: str, config: ConfigFile) -> Play[Releases]:
    """Find by the source's history the nearest release that leaks nothing and starts with the config."""
    root = posixpath.dirname(link)
    listing = yield from run(
        f"readlink {link}; ls {root}; grep -r --include={VERSION_FILE} . {root}/releases"
    )
    current, repository = find(r"\A(\S+)", listing), find(rf"^({REPOSITORY})$", listing)
    versions = dict(re.findall(rf"^(\S+/[\d-]+)/{VERSION_FILE}:(\S+)$", listing, re.MULTILINE))
    history = f"git -C {root}/{repository} log --reverse --oneline -p -U0"
    sections = {config.form.spelling(key.partition(".")[0]) for key in config.values}
    good = _sound_versions((yield from run(f"{history} | grep -E '{_OF_INTEREST}'")), sections)
    sound = sorted(directory for directory, version in versions.items() if version in good)
    require(sound)
    older = [directory for directory in sound if directory < current]
    return Releases(current, (older or sound)[-1], sorted(versions.keys() - sound))


def _sound_versions(history: str, sections: Container[str]) -> set[str]:
    good, held, required = set(), 0, Counter[str]()
    for commit in re.split(r"(?m)^[0-9a-f]+ .*", history):
        for line in commit.splitlines():
            sign = 1 if line.startswith("+") else -1
            held += sign * (bool(re.search(_TAKES, line)) - bool(re.search(_GIVES_BACK, line)))
            required.update(dict.fromkeys(re.findall(r"required: ([\w-]+)", line), sign))
        if not held and all(section in sections for section in +required):
            good.update(re.findall(r"(?m)^\+(\d\S*)", commit))
    return good


def switch_to(directory: str, link: str, app: str) -> str:
    return f"ln -sfn {directory} {link} && systemctl restart {app}"


def wrong_releases(found: Releases, link: str, app: str) -> dict[str, str]:
    """The newest two of those that would not do."""
    others = [each for each in found.unsound if each != found.current][-2:]
    return {f"the release {posixpath.basename(each)}": switch_to(each, link, app) for each in others}
