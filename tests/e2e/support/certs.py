"""Certificates made at test time, and the TLS contexts that use them."""

import datetime
import ipaddress
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

DAY = datetime.timedelta(days=1)


@dataclass(frozen=True)
class Identity:
    cert: Path
    key: Path

    def server_context(
        self, alpn: Sequence[str] = (), clients: "Authority | None" = None
    ) -> ssl.SSLContext:
        """A server's context, which demands a certificate from `clients` if that is given."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.cert, self.key)
        context.set_alpn_protocols(alpn)
        if clients:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(clients.cert)
        return context


class Authority:
    def __init__(self, directory: Path, name: str) -> None:
        self._directory = directory
        self._name = _common_name(name)
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.cert = directory / "ca.pem"
        builder = self._builder(self._name, self._key, expired=False)
        self._sign(builder.add_extension(x509.BasicConstraints(True, None), True), self.cert)

    def issue(self, *names: str, expired: bool = False) -> Identity:
        """A certificate for clients and servers. Each name is a DNS name, IP address or URI."""
        key = ec.generate_private_key(ec.SECP256R1())
        stem = self._directory / f"{x509.random_serial_number():x}"
        identity = Identity(stem.with_suffix(".pem"), stem.with_suffix(".key"))
        alt_names = x509.SubjectAlternativeName([_alt_name(name) for name in names])
        builder = self._builder(_common_name("leaf"), key, expired)
        self._sign(builder.add_extension(alt_names, False), identity.cert)
        identity.key.write_bytes(
            key.private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.PKCS8,
                serialization.NoEncryption(),
            )
        )
        return identity

    def client_context(
        self, alpn: Sequence[str] = (), identity: Identity | None = None
    ) -> ssl.SSLContext:
        """A client's context. It checks the chain; tests check names with `peer_names`."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.load_verify_locations(self.cert)
        context.set_alpn_protocols(alpn)
        if identity:
            context.load_cert_chain(identity.cert, identity.key)
        return context

    def _builder(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, expired: bool
    ) -> x509.CertificateBuilder:
        now = datetime.datetime.now(datetime.UTC)
        return x509.CertificateBuilder(
            issuer_name=self._name,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - 2 * DAY,
            not_valid_after=now - DAY if expired else now + DAY,
        )

    def _sign(self, builder: x509.CertificateBuilder, path: Path) -> None:
        certificate = builder.sign(self._key, hashes.SHA256())
        path.write_bytes(certificate.public_bytes(serialization.Encoding.PEM))


def peer_names(sock: ssl.SSLSocket) -> list[str]:
    """The subject alternative names in the peer's certificate."""
    der = sock.getpeercert(binary_form=True)
    if not der:
        return []
    extensions = x509.load_der_x509_certificate(der).extensions
    names = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return [str(name.value) for name in names]


def _common_name(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])


def _alt_name(name: str) -> x509.GeneralName:
    if "://" in name:
        return x509.UniformResourceIdentifier(name)
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
