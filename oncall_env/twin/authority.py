"""The certificate authority of one guest. Real certificates take the place of the simulator's."""

import ssl
from datetime import UTC, datetime, timedelta
from tempfile import NamedTemporaryFile

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from oncall_env.host.certificates import LIFE

_MOST_REMEMBERED = 100


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])


class Authority:
    """Every certificate that it issues is for the one key `private_key`."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.issued: dict[bytes, float] = {}  # the latest certificates, each with the time that it starts
        self._own_key, self._key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        self.private_key = self._key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        long_ago = datetime.now(UTC) - timedelta(days=1000)
        root = (
            self._draft(name, self._own_key, long_ago, timedelta(days=3650))
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .add_extension(x509.KeyUsage(*[False] * 5, True, True, False, False), critical=True)  # type: ignore[call-arg]
            .add_extension(
                x509.SubjectKeyIdentifier.from_public_key(self._own_key.public_key()), critical=False
            )
        )
        self.certificate = root.sign(self._own_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    def issue(self, name: str, starts: float) -> bytes:
        """In PEM, valid from that real time for as long as the simulator's are."""
        signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._own_key.public_key())
        draft = (
            self._draft(name, self._key, datetime.fromtimestamp(starts, UTC), timedelta(seconds=LIFE))
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
            .add_extension(signer, critical=False)
        )
        pem = draft.sign(self._own_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
        self.issued = dict(list(self.issued.items())[-_MOST_REMEMBERED:]) | {pem: starts}
        return pem

    def server_context(self, name: str, starts: float) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with NamedTemporaryFile() as file:  # `ssl` reads a key from nothing else
            file.write(self.issue(name, starts) + self.private_key)
            file.flush()
            context.load_cert_chain(file.name)
        return context

    def _draft(
        self, name: str, key: ec.EllipticCurvePrivateKey, starts: datetime, life: timedelta
    ) -> x509.CertificateBuilder:
        serial = x509.random_serial_number()
        return x509.CertificateBuilder(
            _named(self._name), _named(name), key.public_key(), serial, starts, starts + life
        )
