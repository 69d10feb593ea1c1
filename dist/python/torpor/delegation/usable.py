"""Which certificates and revocation lists the gateway's Mbed TLS can use."""

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import CertificatePoliciesOID, ExtensionOID, SignatureAlgorithmOID

MALFORMED = (ValueError, UnsupportedAlgorithm, x509.DuplicateExtension)
NETSCAPE_TYPE = x509.ObjectIdentifier("2.16.840.1.113730.1.1")
UNDERSTOOD = {
    ExtensionOID.BASIC_CONSTRAINTS,
    ExtensionOID.KEY_USAGE,
    ExtensionOID.EXTENDED_KEY_USAGE,
    ExtensionOID.SUBJECT_ALTERNATIVE_NAME,
    NETSCAPE_TYPE,
}
STRONG_HASHES = {"sha256", "sha384", "sha512"}
# Nobody checks the signature on a trusted certificate, so it only has to be readable.
READABLE_HASHES = STRONG_HASHES | {"md5", "sha1", "sha224"}
DSA = {
    SignatureAlgorithmOID.DSA_WITH_SHA1,
    SignatureAlgorithmOID.DSA_WITH_SHA224,
    SignatureAlgorithmOID.DSA_WITH_SHA256,
}
CURVE_BITS_MIN = 255
RSA_BITS_MIN = 2048


def _is_understood(extension: x509.Extension[x509.ExtensionType]) -> bool:
    if isinstance(extension.value, x509.CertificatePolicies):
        policies = {each.policy_identifier for each in extension.value}
        return policies == {CertificatePoliciesOID.ANY_POLICY}
    return extension.oid in UNDERSTOOD


def _critical(extension: x509.Extension[x509.ExtensionType]) -> str:
    unnamed = isinstance(extension.value, x509.UnrecognizedExtension)
    name = extension.oid.dotted_string if unnamed else type(extension.value).__name__
    return f"Mbed TLS does not support its critical extension {name}"


def _is_signed_with(
    item: x509.Certificate | x509.CertificateRevocationList, hashes: set[str]
) -> bool:
    used = item.signature_hash_algorithm
    return used is not None and used.name in hashes and item.signature_algorithm_oid not in DSA


def _has_strong_key(certificate: x509.Certificate) -> bool:
    key = certificate.public_key()
    if isinstance(key, ec.EllipticCurvePublicKey):
        return key.key_size >= CURVE_BITS_MIN
    return isinstance(key, rsa.RSAPublicKey) and key.key_size >= RSA_BITS_MIN


def certificate_flaw(certificate: x509.Certificate) -> str | None:
    try:
        if not _has_strong_key(certificate):
            return "its key is neither ECDSA of 256 bits or more nor RSA of 2,048 bits or more"
        if not _is_signed_with(certificate, READABLE_HASHES):
            return "its signature is neither ECDSA nor RSA with SHA-2"
        unknown = [e for e in certificate.extensions if e.critical and not _is_understood(e)]
    except MALFORMED as error:
        return f"it is malformed or of an unknown kind ({error})"
    return _critical(unknown[0]) if unknown else None


def list_flaw(crl: x509.CertificateRevocationList) -> str | None:
    try:
        if not _is_signed_with(crl, STRONG_HASHES):
            return "its signature is neither ECDSA nor RSA with SHA-256, SHA-384 or SHA-512"
        unknown = [each for each in crl.extensions if each.critical]
    except MALFORMED as error:
        return f"it is malformed or of an unknown kind ({error})"
    return _critical(unknown[0]) if unknown else None
