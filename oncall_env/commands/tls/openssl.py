"""openssl's command line."""

import base64
from collections.abc import Callable

from oncall_env.commands.options import UsageError, parse_with_one_dash
from oncall_env.commands.registry import Invocation, command
from oncall_env.commands.tls import digests, s_client, x509
from oncall_env.common.rng import stream

_VERSION = "OpenSSL 3.0.15 3 Sep 2024"
_MOST_RANDOM_BYTES = 4096


def _rand(run: Invocation) -> None:
    count = "".join(run.operands)
    if not (count.isascii() and count.isdigit() and len(count) < 5 and int(count) <= _MOST_RANDOM_BYTES):
        raise UsageError(f"unsupported number of bytes '{count}'")
    if not (encoding := run.options.last_of("hex", "base64")):
        raise UsageError("unsupported: raw bytes; use -hex or -base64")
    run.host.entropy += 1
    data = stream(run.host.seed, run.host.entropy, run.host.clock.now).randbytes(int(count))
    text = base64.b64encode(data).decode()
    lines = [data.hex()] if encoding == "hex" else [text[at : at + 64] for at in range(0, len(text), 64)]
    run.print("\n".join(lines))


_VERBS: dict[str, tuple[str, Callable[[Invocation], None]]] = {
    "x509": (x509.OPTIONS, x509.show),
    "verify": (x509.VERIFY_OPTIONS, x509.verify),
    "pkey": ("in= pubout check noout", x509.show_key),
    "rsa": ("in= pubout check noout modulus", x509.show_key),
    "req": (x509.REQUEST_OPTIONS, x509.sign_own),
    "s_client": (s_client.OPTIONS, s_client.connect),
    **dict.fromkeys(("dgst", *digests.NAMES), (digests.OPTIONS, digests.digest)),
    "rand": ("hex base64", _rand),
    "version": ("", lambda run: run.print(f"{_VERSION} (Library: {_VERSION})")),
}


@command("openssl", None, as_caller=True)
def openssl(run: Invocation) -> None:
    verb, *words = run.call.argv or ["help"]
    if verb.lstrip("-") == "help":
        run.warn(f"Standard commands\n{'  '.join(sorted(_VERBS))}")
        return
    if verb not in _VERBS:
        raise UsageError(f"unsupported command '{verb}': only {', '.join(sorted(_VERBS))} can be run here")
    spec, body = _VERBS[verb]
    run.options = parse_with_one_dash(spec, words)
    if run.operands and verb in ("x509", "req", "version"):
        raise UsageError(f"extra operand '{run.operands[0]}'")
    body(run)
