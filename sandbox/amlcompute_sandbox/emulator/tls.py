"""Creates the emulator's TLS certificate, and the certificate authority (CA) that signs it. Each run has its own."""

import ssl
from datetime import datetime, timedelta, timezone
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import NameOID

_CA_NAME = "sandbox authority"
_CA_EXTENSIONS = (
    x509.BasicConstraints(ca=True, path_length=0),
    x509.KeyUsage(
        digital_signature=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=True,
        encipher_only=False,
        decipher_only=False,
    ),
)
_SERVER_NAMES = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1")), x509.DNSName("localhost")])


def create_server_context(folder: Path) -> tuple[ssl.SSLContext, Path]:
    """Return the server's TLS context, and the file in `folder` with the CA certificate that clients must trust."""
    ca_key = ec.generate_private_key(ec.SECP256R1())
    ca_file = folder / "authority.pem"
    ca_file.write_bytes(_issue_certificate(ca_key, _CA_NAME, ca_key.public_key(), *_CA_EXTENSIONS))

    server_key = ec.generate_private_key(ec.SECP256R1())
    certificate_pem = _issue_certificate(ca_key, "sandbox", server_key.public_key(), _SERVER_NAMES)
    key_pem = server_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())

    # The ssl module can load a key only from a file, so write one and delete it at once.
    server_file = folder / "server.pem"
    server_file.write_bytes(certificate_pem + key_pem)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(server_file)
    server_file.unlink()
    return context, ca_file


def _issue_certificate(
    ca_key: ec.EllipticCurvePrivateKey,
    subject: str,
    public_key: ec.EllipticCurvePublicKey,
    *extensions: x509.ExtensionType,
) -> bytes:
    """Return a certificate signed by the CA, in PEM format."""
    now = datetime.now(timezone.utc)
    builder = x509.CertificateBuilder(
        issuer_name=_common_name(_CA_NAME),
        subject_name=_common_name(subject),
        public_key=public_key,
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),
        not_valid_after=now + timedelta(days=30),
    )
    key_identifiers = (
        x509.SubjectKeyIdentifier.from_public_key(public_key),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
    )
    for extension in (*key_identifiers, *extensions):
        builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
    return builder.sign(ca_key, hashes.SHA256()).public_bytes(Encoding.PEM)


def _common_name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])
