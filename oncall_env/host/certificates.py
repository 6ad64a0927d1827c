"""TLS certificates. A file holds one's fields in PEM's wrapping, and a mark that only its issuer can make."""

import base64
import re
import textwrap
from functools import lru_cache
from typing import NamedTuple

from oncall_env.common.rng import stable_hash
from oncall_env.common.units import DAY

LIFE = 90 * DAY
RENEWED_WITHIN = 30 * DAY  # of its end
WRONG_NAME = "hostname mismatch"
_DER_START = b"0\x82\x04\x1f0\x82"
_BLOCK = re.compile(rb"-----BEGIN CERTIFICATE-----(.*?)-----END CERTIFICATE-----", re.DOTALL)
_FIELDS = re.compile(rb"\|([\w.*-]+)\|([\w .*-]+)\|(\d{1,12})\|(\d{1,12})\|(\d{1,20})\|")


class TlsError(OSError):
    """Its message is OpenSSL's."""


class Certificate(NamedTuple):
    """A certificate for one name, valid from `starts` until `ends`. `mark` stands for the signature."""

    name: str
    issuer: str
    starts: int
    ends: int
    mark: int = 0

    def pem(self) -> str:
        fields = "|".join(map(str, self))
        return pem_block("CERTIFICATE", _DER_START + f"|{fields}|".encode())

    def check(self, seed: int, name: str, time: int) -> None:
        """As a client that asked for `name` does. Raises TlsError."""
        if self != issue(seed, *self[:3]):
            untrusted = (
                "self-signed certificate"
                if self.issuer == self.name
                else "unable to get local issuer certificate"
            )
            raise TlsError(untrusted)
        if not self.starts <= time < self.ends:
            raise TlsError("certificate has expired" if time >= self.ends else "certificate is not yet valid")
        if self.name not in (name.lower(), f"*.{name.lower().partition('.')[2]}"):
            raise TlsError(WRONG_NAME)


@lru_cache(maxsize=64)
def issue(seed: int, name: str, issuer: str, starts: int) -> Certificate:
    """A trusted one, for the host with this seed."""
    return Certificate(name, issuer, starts, starts + LIFE, stable_hash(seed, name, issuer, starts))


def pem_block(label: str, data: bytes) -> str:
    """`data` in base64, between the BEGIN and END lines of `label`."""
    body = "\n".join(textwrap.wrap(base64.b64encode(data).decode(), 64))
    return f"-----BEGIN {label}-----\n{body}\n-----END {label}-----\n"


def parse(data: bytes) -> Certificate | None:
    """The first certificate in a PEM file, or None where there is none that can be read."""
    block = _BLOCK.search(data)
    try:
        fields = _FIELDS.search(base64.b64decode(block[1])) if block else None
    except ValueError:
        return None
    if not fields:
        return None
    return Certificate(fields[1].decode(), fields[2].decode(), *map(int, fields.groups()[2:]))


def live_directory(domain: str) -> str:
    """Where certbot keeps `fullchain.pem` and `privkey.pem`."""
    return f"/etc/letsencrypt/live/{domain}"
