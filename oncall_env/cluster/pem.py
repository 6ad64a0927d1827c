"""A TLS secret's files. X.509 tools can read them, but the key and the signature are only hashes."""

from base64 import b64encode
from hashlib import blake2b

from oncall_env.cluster.objects import Certificate
from oncall_env.common.times import format_time

_INTEGER, _BITS, _OCTETS, _OID, _TEXT, _TIME, _SEQUENCE, _SET = 2, 3, 4, 6, 12, 23, 48, 49


def _der(tag: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    length = len(body).to_bytes(1 if len(body) < 256 else 2)
    return bytes([tag, *([] if len(body) < 128 else [128 + len(length)])]) + length + body


_ED25519 = _der(_SEQUENCE, _der(_OID, bytes([43, 101, 112])))


def _name(common_name: str) -> bytes:
    attribute = _der(_SEQUENCE, _der(_OID, bytes([85, 4, 3])), _der(_TEXT, common_name.encode()))
    return _der(_SEQUENCE, _der(_SET, attribute))


def _armoured(label: str, der: bytes) -> str:
    text = b64encode(der).decode()
    lines = [text[start : start + 64] for start in range(0, len(text), 64)]
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----\n"])


def host_name(certificate: Certificate) -> str:
    return f"{certificate.name.removesuffix('-tls')}.{certificate.namespace}.svc"


def files(certificate: Certificate, issuer: str) -> dict[str, str]:
    noise = blake2b(repr((certificate.name, certificate.created)).encode()).digest()
    times = (format_time(time, "%y%m%d%H%M%SZ") for time in (certificate.created, certificate.expires))
    signed = _der(
        _SEQUENCE,
        _der(_INTEGER, b"\1" + noise[:7]),
        _ED25519,
        _name(issuer),
        _der(_SEQUENCE, *(_der(_TIME, time.encode()) for time in times)),
        _name(host_name(certificate)),
        _der(_SEQUENCE, _ED25519, _der(_BITS, b"\0" + noise[:32])),
    )
    whole = _der(_SEQUENCE, signed, _ED25519, _der(_BITS, b"\0" + blake2b(signed).digest()))
    key = _der(_SEQUENCE, _der(_INTEGER, b"\0"), _ED25519, _der(_OCTETS, _der(_OCTETS, noise[32:])))
    return {"tls.crt": _armoured("CERTIFICATE", whole), "tls.key": _armoured("PRIVATE KEY", key)}
