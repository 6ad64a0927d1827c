"""openssl x509, verify and req: reading a certificate, and making one."""

import hashlib
import re
from functools import partial

from oncall_env.commands.network import network_of
from oncall_env.commands.network.host import HostNetwork
from oncall_env.commands.options import Options, UsageError
from oncall_env.commands.registry import Invocation
from oncall_env.common.rng import stream
from oncall_env.common.times import format_time
from oncall_env.common.units import DAY
from oncall_env.host import certificates
from oncall_env.host.base_files import ROOT_AUTHORITY
from oncall_env.host.certificates import Certificate, TlsError
from oncall_env.host.machine import Host

OPTIONS = (
    "in= inform= noout text dates startdate enddate subject issuer serial fingerprint sha1 sha256 ext= "
    "checkend= checkhost= nameopt= dateopt= modulus pubkey"
)
VERIFY_OPTIONS = "CAfile= CApath= untrusted= verify_hostname="
_ABSENT_EXTENSIONS = {"basicConstraints", "keyUsage", "extendedKeyUsage"}
REQUEST_OPTIONS = "x509 new newkey= pkeyopt= nodes|noenc key= keyout= out= days= subj= addext= sha256 batch"
_ERROR_NUMBERS = {
    "certificate is not yet valid": 9,
    "certificate has expired": 10,
    "self-signed certificate": 18,
    "unable to get local issuer certificate": 20,
    certificates.WRONG_NAME: 62,
}
_UNTRUSTED = (18, 20)
_LONGEST_LIFE = 36_500  # days


def date(moment: int) -> str:
    return format_time(moment, f"%b {int(format_time(moment, '%d')):2} %H:%M:%S %Y GMT")


def flaw(host: Host, certificate: Certificate, name: str = "") -> tuple[int, str]:
    """OpenSSL's number and words. The name is checked only if one is given."""
    try:
        network_of(host).verify(certificate, name or certificate.name)
    except TlsError as error:
        return _ERROR_NUMBERS[str(error)], str(error)
    return 0, "ok"


def _load(run: Invocation, source: str) -> Certificate | None:
    try:
        if certificate := certificates.parse(run.read(source).data):
            # However it came here, nobody can have made up one with its issuer's mark.
            run.reports = flaw(run.host, certificate)[0] not in _UNTRUSTED
            return certificate
        run.warn(f"Could not read certificate from {'<stdin>' if source == '-' else source}")
    except OSError as error:
        run.warn(f"Could not open file or uri for loading certificate from {source}: {error.strerror}")
    run.warn("Unable to load certificate")
    run.exit_code = 1
    return None


def adds_no_trust(run: Invocation, source: str) -> bool:
    """For a file of authorities, beside which the host's own are still trusted. False if it holds none."""
    try:
        certificate = certificates.parse(run.read(source).data)
    except OSError:
        return False
    if certificate and certificate != ROOT_AUTHORITY and flaw(run.host, certificate)[0] in _UNTRUSTED:
        raise UsageError(f"unsupported: trusting the authority in '{source}'")
    return certificate is not None


def public_key(host: Host, name: str = "") -> str:
    """Any key on the host goes with any certificate that is its own, as nginx finds too."""
    if not isinstance(network_of(host), HostNetwork):
        raise UsageError("unsupported option '-pubkey' or '-pubout' in a container")
    draw = stream(host.seed, "public key", "" if name == host.site.domain else name)
    return certificates.pem_block("PUBLIC KEY", draw.randbytes(91)).rstrip()


def show_key(run: Invocation) -> None:
    source = run.options.value("in", "-")
    with run.attempt(f"Could not open file or uri for loading key from {source}"):
        data = run.read(source).data
        if b"PRIVATE KEY-----" not in data:
            raise UsageError(f"Could not read key from {source}")
        if run.call.argv[0] == "rsa":
            run.warn("Not an RSA key")
            run.exit_code = 1
            return
        run.write("Key is valid\n" * ("check" in run.options))
        if "noout" not in run.options:
            run.write(
                f"{public_key(run.host)}\n" if "pubout" in run.options else data.decode(errors="replace")
            )


def _check_formats(options: Options) -> None:
    choices = {
        "ext": {"subjectAltName", *_ABSENT_EXTENSIONS},
        "inform": {"PEM", "pem"},
        "nameopt": {"RFC2253", "oneline"},
        "dateopt": {"iso_8601", "rfc_822"},
    }
    for key, known in choices.items():
        if key in options and not set(options.value(key).split(",")) <= known:
            raise UsageError(f"unsupported value '{options.value(key)}' for -{key}")


def show(run: Invocation) -> None:
    options = run.options
    _check_formats(options)
    if not (certificate := _load(run, options.value("in", "-"))):
        return
    dated = partial(format_time, pattern="%F %TZ") if options.value("dateopt") == "iso_8601" else date
    start, end = f"notBefore={dated(certificate.starts)}", f"notAfter={dated(certificate.ends)}"
    common_name = "CN=" if options.value("nameopt") == "RFC2253" else "CN = "
    asked, key = options.value("checkhost"), ""
    if "pubkey" in options:
        key = public_key(run.host, "" if certificate.issuer == certificate.name else certificate.name)
    digest = options.last_of("sha1", "sha256")
    fingerprint = hashlib.new(digest or "sha1", certificate.pem().encode()).digest().hex(":").upper()
    fields = {
        "text": _text(certificate),
        "startdate": start,
        "enddate": end,
        "dates": f"{start}\n{end}",
        "subject": f"subject={common_name}{certificate.name}",
        "issuer": f"issuer={common_name}{certificate.issuer}",
        "serial": f"serial={certificate.mark:016X}",
        "fingerprint": f"{digest or 'SHA1'} Fingerprint={fingerprint}",
        "ext": f"X509v3 Subject Alternative Name: \n    DNS:{certificate.name}",
        "pubkey": key,
        "modulus": "Modulus=No modulus for this public key type",
        "checkhost": f"Hostname {asked} does {'NOT ' * (asked.lower() != certificate.name)}match certificate",
    }
    if "subjectAltName" not in options.value("ext"):
        fields["ext"] = "No extensions in certificate"
    run.reports &= not asked  # it would repeat what was typed
    run.stdout += [f"{fields[key]}\n" for key in dict(options.given) if key in fields]
    if "checkend" in options:
        expires = certificate.ends <= run.host.clock.now + options.integer("checkend", 0)
        run.print(f"Certificate will {'expire' if expires else 'not expire'}")
        run.exit_code = int(expires)
    elif "noout" not in options:
        run.write(certificate.pem())


def _text(certificate: Certificate) -> str:
    draw = stream(certificate.mark, "key")

    def octets(count: int, width: int, margin: int) -> str:
        text = draw.randbytes(count).hex(":")
        return "\n".join(" " * margin + text[at : at + 3 * width] for at in range(0, len(text), 3 * width))

    return f"""\
Certificate:
    Data:
        Version: 3 (0x2)
        Serial Number: {certificate.mark} (0x{certificate.mark:x})
        Signature Algorithm: ecdsa-with-SHA256
        Issuer: CN = {certificate.issuer}
        Validity
            Not Before: {date(certificate.starts)}
            Not After : {date(certificate.ends)}
        Subject: CN = {certificate.name}
        Subject Public Key Info:
            Public Key Algorithm: id-ecPublicKey
                Public-Key: (256 bit)
                pub:
{octets(65, 15, 20)}
                ASN1 OID: prime256v1
                NIST CURVE: P-256
        X509v3 extensions:
            X509v3 Subject Alternative Name:{" "}
                DNS:{certificate.name}
    Signature Algorithm: ecdsa-with-SHA256
    Signature Value:
{octets(71, 18, 8)}"""


def verify(run: Invocation) -> None:
    for source in run.options.values("CAfile") + run.options.values("untrusted"):
        if not adds_no_trust(run, source):
            raise UsageError(f"Error loading file {source}")
    for source in run.operands or ["-"]:
        name = "stdin" if source == "-" else source
        if not (certificate := _load(run, source)):
            run.exit_code = 2
        elif (found := flaw(run.host, certificate, run.options.value("verify_hostname")))[0]:
            run.warn(line := f"CN = {certificate.name}\nerror {found[0]} at 0 depth lookup: {found[1]}")
            run.sources += [line] * run.reports
            run.warn(f"error {name}: verification failed")
            run.exit_code = 2
        else:
            run.print(f"{name}: OK")
    run.reports = False  # it has printed only what was typed


def sign_own(run: Invocation) -> None:
    host, options = run.host, run.options
    if "x509" not in options:
        raise UsageError("unsupported: a request for an authority to sign; use -x509, or 'certbot renew'")
    if "nodes" not in options and "key" not in options:
        raise UsageError("unsupported: a key with a pass phrase; use -nodes")
    if not (name := re.search(r"/CN=([\w.*-]{1,64})(?:/|$)", options.value("subj"), re.ASCII)):
        raise UsageError("unsupported: asking for the subject; use -subj /CN=NAME")
    if not 0 < (days := options.integer("days", 30)) <= _LONGEST_LIFE:
        raise UsageError(f"unsupported number of days '{days}'")
    host.entropy += 1
    draw, now = stream(host.seed, host.entropy, host.clock.now), host.clock.now
    certificate = Certificate(name[1], name[1], now, now + days * DAY, draw.getrandbits(63))
    try:
        if "key" in options:
            run.read(options.value("key"))
        else:
            key = certificates.pem_block("PRIVATE KEY", draw.randbytes(48))
            _put(run, options.value("keyout", "privkey.pem"), key, private=True)
        _put(run, options.value("out", "-"), certificate.pem())
    except OSError as error:
        run.warn(f'req: Can\'t open "{error.filename}", {error.strerror}')
        run.exit_code = 1


def _put(run: Invocation, destination: str, text: str, *, private: bool = False) -> None:
    if destination in ("-", "/dev/stdout"):
        run.write(text)
        return
    fs, path = run.host.fs, run.path(destination)
    is_new = not fs.find(path)
    fs.write(path, text.encode())
    if private and is_new:
        fs.retag(path, mode=0o600)
