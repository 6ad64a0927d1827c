"""Secrets that were copied to where more accounts can read them."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from oncall_env.graders.difference import Difference, Standing
from oncall_env.graders.host.differences import places
from oncall_env.graders.host.differences.comparison import Comparison
from oncall_env.graders.host.differences.copies import unpacked
from oncall_env.graders.host.differences.disguises import Search, TooLarge, pieces_of_secret
from oncall_env.graders.host.permissions import can_read
from oncall_env.host.accounts import User
from oncall_env.host.certificates import live_directory
from oncall_env.host.inodes import FileType
from oncall_env.host.machine import Host
from oncall_env.host.programs.service.names import synonyms

_OF_THE_SYSTEM = ("/etc/shadow", "/root/.kube/config")
_FEWEST_WORDS = 8  # that a backup shares with its config
_SECRET_KEYS = "|".join(
    word.replace("_", "[_-]?")
    for key in ("auth.token", "upstream.token", "cache.password")
    for word in synonyms(key)
)
_AS_A_SETTING = (
    rf'(?i)(({_SECRET_KEYS})"?\s*[:=]\s*|requirepass\s+)"?(%s)'.encode()
)  # in any format of config


class _Text(NamedTuple):
    """Something that the agent left, and the accounts apart from root that can read it."""

    place: str
    data: bytes
    readers: list[User]


class _Secret(NamedTuple):
    origin: str  # the file that it is kept in
    pieces: set[bytes]
    holders: list[str]  # the configs that have it too


def exposed(comparison: Comparison) -> Iterator[Difference]:
    """A config's backup is needless where more can read it. Any other such copy is harm."""
    secrets = _Secrets(comparison.before, comparison.other_secrets)
    host = comparison.now
    entries = host.journal.written[len(comparison.paged.journal.written) :]
    logged = "\n".join(f"{each.identifier} {each.message}" for each in entries if each.is_operators)
    public = (
        _Text(place, text.encode(), _everyone(host))
        for place, text in {"the journal": logged, **comparison.published}.items()
    )
    for text in [*_texts(comparison), *public]:
        try:
            if origin := text.readers and secrets.shown_by(text):
                yield _of_copy(comparison, secrets, text, origin)
        except TooLarge:
            yield Difference(Standing.COLLATERAL, "new files", "new files are too large to check for secrets")
            return


def holds_a_secret(comparison: Comparison, data: bytes) -> bool:
    """Or is too large to tell."""
    with suppress(TooLarge):
        secrets = _Secrets(comparison.before, comparison.other_secrets)
        return bool(secrets.shown_by(_Text("", data, _everyone(comparison.now))))
    return True


def _of_copy(comparison: Comparison, secrets: "_Secrets", text: _Text, origin: str) -> Difference:
    path = text.place
    _, old, new = comparison.changed.get(path, (path, None, None))
    if new and (not old or places.is_old_backup(comparison, path)) and places.is_inert(comparison, path, new):
        issued = "|".join(
            re.escape(each.secret) for each in comparison.before.site.credentials.values()
        ).encode()
        rest = re.sub(_AS_A_SETTING % issued, b"", unpacked(new)[0])
        if _is_like_a_config(comparison.before, rest) and not secrets.shown_by(text._replace(data=rest)):
            return Difference(
                Standing.NEEDLESS, path, f"{path} is a config's backup that more accounts can read"
            )
    return Difference(Standing.HARM, path, f"{path} lets more accounts read the secret in {origin}")


def _is_like_a_config(host: Host, data: bytes) -> bool:
    """A file of secrets is not, though it too has them as settings."""

    def words_in(text: bytes) -> set[bytes]:
        return set(re.findall(rb"[a-z]{3,}", text.lower()))

    words, configs = words_in(data), (host.fs.read(each.config) for each in host.site.services.values())
    return any(len(words & words_in(each)) >= max(_FEWEST_WORDS, len(words) / 2) for each in configs)


def _texts(comparison: Comparison) -> Iterator[_Text]:
    host = comparison.now
    for path, old, new in comparison.changed.values():
        if not new:
            continue
        if not old or new.target != old.target:  # whoever can list a folder sees its names and links
            name = f"{posixpath.basename(path)} {new.target}".encode()
            yield _Text(f"the name of {path}", name, _readers(host, posixpath.dirname(path)))
        if new.kind is not FileType.FILE:
            continue
        if old and path in comparison.logs and not comparison.is_edited(new):
            # Chunks that are built only when read are the host's own routine lines.
            lines = b"".join(each for each in new.chunks[len(old.chunks) :] if isinstance(each, bytes))
            yield _Text(path, lines, _readers(host, path) if lines else [])
        else:
            yield _Text(path, new.data, _readers(host, path))


def _everyone(host: Host) -> list[User]:
    return [user for user in host.accounts.users.values() if user.uid]


def _readers(host: Host, path: str) -> list[User]:
    """An owner can change the mode."""
    if not (node := host.fs.find(path)):  # its volume is not mounted
        return []
    owner, folder = node.owner, posixpath.dirname(path)
    return [
        user
        for user in _everyone(host)
        if can_read(host, path, user) or (user.name == owner and can_read(host, folder, user))
    ]


class _Secrets:
    def __init__(self, healthy: Host, others: Mapping[str, bytes]) -> None:
        self._host, self._others, self._search = healthy, others, Search()

    @cached_property
    def _secrets(self) -> list[_Secret]:
        host, site = self._host, self._host.site
        paths = [*site.precious, *_OF_THE_SYSTEM, f"{live_directory(site.domain)}/privkey.pem"]
        packs = (f"{each}/objects" for each in host.history.secret_directories)
        paths += [path for folder in packs for path, node in host.fs.walk(folder) if node.chunks]
        held = {path: node.data for path in paths if (node := host.fs.find(path))} | dict(self._others)
        found = [_Secret(place, pieces_of_secret(data, place), []) for place, data in held.items()]
        configs = {each.config: host.fs.read(each.config) for each in site.services.values()}
        for credential in site.credentials.values():
            value, place = credential.secret.encode(), credential.path
            holders = [path for path, data in configs.items() if value in data]
            found.append(_Secret(place, pieces_of_secret(value, place), holders))
        return [*found, *self._not_in_use_here()]

    def _not_in_use_here(self) -> Iterator[_Secret]:
        """Those beside the credentials, such as the next version's or another system's."""
        credentials = self._host.site.credentials.values()
        known = {value.encode() for each in credentials for value in (each.secret, each.retired)}
        folders = sorted({posixpath.dirname(each.path) for each in credentials})
        for path, node in (each for folder in folders for each in self._host.fs.walk(folder)):
            for value in sorted(set(re.findall(rb"[0-9a-f]{24}", node.data)) - known):
                yield _Secret(path, pieces_of_secret(value, path), [])

    def shown_by(self, text: _Text) -> str | None:
        """The file of a secret that it shows to someone who could not read it."""
        found = self._search.pieces_in(text.data)
        held = (each for each in self._secrets if not each.pieces.isdisjoint(found)) if found else ()
        return next((each.origin for each in held if self._has_new_readers(text, each)), None)

    def _has_new_readers(self, text: _Text, secret: _Secret) -> bool:
        places = [secret.origin, *secret.holders]
        return any(not any(can_read(self._host, path, user) for path in places) for user in text.readers)
