"""openssl s_client, as far as the handshake."""

import re

from oncall_env.commands.applications.transfer import PATIENCE
from oncall_env.commands.network import network_of
from oncall_env.commands.options import UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.commands.sockets.names import name_error
from oncall_env.commands.tls.x509 import adds_no_trust, date, flaw
from oncall_env.host.certificates import Certificate
from oncall_env.host.network import NOT_TLS, UnknownName, Unreachable

# Each port has one certificate and no chain, so -servername and -showcerts have nothing to change.
OPTIONS = (
    "connect= servername= showcerts brief verify_hostname= verify_return_error 4 tls1_2 tls1_3 CAfile= "
    "alpn= status"
)
_CIPHERS = {"TLSv1.2": "ECDHE-ECDSA-AES256-GCM-SHA384", "TLSv1.3": "TLS_AES_256_GCM_SHA384"}


def _ending(protocol: str, number: int, words: str, offered: str = "") -> str:
    agreed = "ALPN protocol: http/1.1" if "http/1.1" in offered.split(",") else "No ALPN negotiated"
    negotiated = f"Compression: NONE\nExpansion: NONE\n{agreed}"
    verdict = f"Verify return code: {number} ({words})"
    if protocol != "TLSv1.2":
        return f"Secure Renegotiation IS NOT supported\n{negotiated}\nEarly data was not sent\n{verdict}\n---"
    session = [
        f"Protocol  : {protocol}",
        f"Cipher    : {_CIPHERS[protocol]}",
        "Timeout   : 7200 (sec)",
        verdict,
    ]
    return (
        f"Secure Renegotiation IS supported\n{negotiated}\n"
        + "\n    ".join(["SSL-Session:", *session])
        + "\n---"
    )


def _fail(run: Invocation, error: str, last_words: str = "") -> None:
    run.warn(f"40872879BB7F0000:error:{error}")
    run.stderr += [f"{last_words}\n"] * bool(last_words)
    run.exit_code = 1


def connect(run: Invocation) -> None:
    target = run.options.value("connect", " ".join(run.operands) or "localhost")
    if not (parts := re.fullmatch(r"([\w.-]*)(?::([0-9]{1,5}))?", target)):
        raise UsageError("s_client: -connect argument or target parameter malformed or ambiguous")
    if (run.call.stdin or "").strip() not in ("", "Q", "q", "QUIT"):
        raise UsageError("unsupported: sending data; use curl")
    if "CAfile" in run.options and not adds_no_trust(run, run.options.value("CAfile")):
        raise UsageError(f"Error loading file {run.options.value('CAfile')}")
    failure = "system library:BIO_connect:{}:../crypto/bio/bio_sock2.c:114:calling connect()"
    network = network_of(run.host)
    try:
        address = network.resolve(parts[1] or "localhost")
        certificate = network.handshake(address, int(parts[2] or 4433))
    except UnknownName as error:
        where = "BIO routines:BIO_lookup_ex:system lib:../crypto/bio/bio_addr.c:738"
        _fail(run, f"10080002:{where}:{name_error(error)}", "connect:errno=0")
    except ConnectionRefusedError:
        _fail(run, f"8000006F:{failure.format('Connection refused')}", "connect:errno=111")
    except Unreachable:
        run.wait(int(PATIENCE))
        _fail(run, f"8000006E:{failure.format('Connection timed out')}", "connect:errno=110")
    except TimeoutError:
        run.wait(int(PATIENCE))
        run.print("CONNECTED(00000003)")
        run.warn("write:errno=110")
        run.exit_code = 1
    else:
        run.reports = True
        if certificate:
            _handshake(run, certificate)
        else:
            _fail(
                run,
                f"0A00010B:SSL routines:ssl3_get_record:{NOT_TLS}:../ssl/record/ssl3_record.c:354:",
            )
            run.print("CONNECTED(00000003)\n---\nno peer certificate available\n---")
            run.print(f"New, (NONE), Cipher is (NONE)\n{_ending('', 0, 'ok')}")


def _handshake(run: Invocation, certificate: Certificate) -> None:
    number, words = flaw(run.host, certificate, run.options.value("verify_hostname"))
    protocol = "TLSv1.2" if "tls1_2" in run.options else "TLSv1.3"
    subject, issuer = f"CN = {certificate.name}", f"CN = {certificate.issuer}"
    verification = f"Verification error: {words}" if number else "Verification: OK"
    dates = {9: f"notBefore={date(certificate.starts)}\n", 10: f"notAfter={date(certificate.ends)}\n"}
    notes = f"depth=0 {subject}\nverify error:num={number}:{words}\n{dates.get(number, '')}" * bool(number)
    if number and "verify_return_error" in run.options:
        run.stderr.append(notes)
        _fail(run, "0A000086:SSL routines:tls_post_process_server_certificate:certificate verify failed")
    elif "brief" in run.options:
        notes += f"CONNECTION ESTABLISHED\nProtocol version: {protocol}\nCiphersuite: {_CIPHERS[protocol]}\n"
        notes += f"Peer certificate: {subject}\nHash used: SHA256\nSignature type: ECDSA\n{verification}\n"
        run.warn(f"{notes}Server Temp Key: X25519, 253 bits\nDONE")
    else:
        run.stderr += [
            notes or f"depth=1 {issuer}\nverify return:1\ndepth=0 {subject}\n",
            "verify return:1\nDONE\n",
        ]
        stapled = "OCSP response: no response sent\n" * ("status" in run.options)
        run.print(f"""\
CONNECTED(00000003)
{stapled}---
Certificate chain
 0 s:{subject}
   i:{issuer}
   a:PKEY: id-ecPublicKey, 256 (bit); sigalg: ecdsa-with-SHA256
   v:NotBefore: {date(certificate.starts)}; NotAfter: {date(certificate.ends)}
---
Server certificate
{certificate.pem()}subject={subject}
issuer={issuer}
---
No client certificate CA names sent
Peer signing digest: SHA256
Peer signature type: ECDSA
Server Temp Key: X25519, 253 bits
---
SSL handshake has read 1284 bytes and written 401 bytes
{verification}
---
New, {protocol}, Cipher is {_CIPHERS[protocol]}
Server public key is 256 bit
{_ending(protocol, number, words, run.options.value("alpn"))}""")
    run.sources.append(notes)
