"""Suite 0 and vouchers, which lakers lacks, against RFC 9528's steps written out here."""

import hashlib
import hmac
import io

import aiocoap
import cbor2
import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESCCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand

from support.oscore import EDHOC_PATH, Filter
from torpor.signed.keys import PublicKey

EAD_VOUCHER, EAD_WANTED, TYPE_VOUCHER = 65392, 65393, 16
PORT = 5683


def sequence(*items):
    return b"".join(map(cbor2.dumps, items))


def items(data):
    stream, found = io.BytesIO(data), []
    while stream.tell() < len(data):
        found.append(cbor2.load(stream))
    return found


def kdf(key, label, context, length):
    return HKDFExpand(hashes.SHA256(), length, sequence(label, context, length)).derive(key)


def extract(salt, key, point):
    return hmac.digest(salt, key.exchange(X25519PublicKey.from_public_bytes(point)), "sha256")


def digest(data):
    return hashlib.sha256(data).digest()


def cipher(key, label, transcript):
    """The cipher, its nonce and its associated data"""
    aead = AESCCM(kdf(key, label, transcript, 16), 8)
    return aead, kdf(key, label + 1, transcript, 13), cbor2.dumps(["Encrypt0", b"", transcript])


def vouched_text(credential):
    header = cbor2.dumps({1: -8, -65537: TYPE_VOUCHER, -65538: 0})
    return cbor2.dumps(["Signature1", header, b"", credential])


def post(station, payload):
    request = aiocoap.Message(code=aiocoap.POST, uri_path=EDHOC_PATH, payload=payload)
    request.mtype, request.mid, request.token = aiocoap.CON, len(payload), b""
    return aiocoap.Message.decode(station.must("in", PORT, request.encode()).sent[0])


@pytest.mark.parametrize("fault", [None, "signer", "signature", "key", "critical"])
def test_two_ends_that_know_only_each_others_identity(fault):
    station_signer, signer = (Ed25519PrivateKey.from_private_bytes(bytes([n]) * 32) for n in (1, 2))
    static, ephemeral = X25519PrivateKey.generate(), X25519PrivateKey.generate()
    claims = {8: {1: {1: 1, -1: 4, -2: static.public_key().public_bytes_raw()}}}
    trusted = station_signer if fault == "signer" else signer

    with Filter() as station:
        credential = station.make_key(suite=0)
        station.must("vouch", 0, station_signer.private_bytes_raw())
        station.must("vouched", 0, bytes.fromhex(PublicKey.of(trusted.public_key()).thumbprint))

        message_1 = sequence(
            3, 0, ephemeral.public_key().public_bytes_raw(), b"long id", EAD_WANTED
        )
        (body,) = items(post(station, cbor2.dumps(True) + message_1).payload)
        g_y, ciphertext = body[:32], body[32:]
        th_2 = digest(sequence(g_y, digest(message_1)))
        prk_2e = extract(th_2, ephemeral, g_y)
        stream = kdf(prk_2e, 0, th_2, len(ciphertext))
        plaintext_2 = bytes(a ^ b for a, b in zip(ciphertext, stream, strict=True))
        c_r, id_cred, mac_2, label, voucher, wanted = items(plaintext_2)
        assert (cbor2.dumps(id_cred[14]), label, wanted) == (credential, EAD_VOUCHER, EAD_WANTED)
        key, signature = items(voucher)
        assert PublicKey.from_cose(key) == PublicKey.of(station_signer.public_key())
        station_signer.public_key().verify(signature, vouched_text(credential))
        prk_3e2m = extract(kdf(prk_2e, 1, th_2, 32), ephemeral, id_cred[14][8][1][-2])
        assert mac_2 == kdf(
            prk_3e2m, 2, sequence(c_r, id_cred, th_2, id_cred[14], label, voucher, wanted), 8
        )

        th_3 = digest(sequence(th_2) + plaintext_2 + credential)
        prk_4e3m = extract(kdf(prk_3e2m, 5, th_3, 32), ephemeral if fault == "key" else static, g_y)
        signature = signer.sign(
            vouched_text(credential if fault == "signature" else sequence(claims))
        )
        voucher = PublicKey.of(signer.public_key()).to_cose() + sequence(signature)
        ead = sequence(EAD_VOUCHER, voucher, -5 if fault == "critical" else 5)
        mac_3 = kdf(prk_4e3m, 6, sequence({14: claims}, th_3, claims) + ead, 8)
        plaintext_3 = sequence({14: claims}, mac_3) + ead
        aead, nonce, associated = cipher(prk_3e2m, 3, th_3)
        response = post(station, sequence(c_r, aead.encrypt(nonce, plaintext_3, associated)))

    assert response.code == (aiocoap.BAD_REQUEST if fault else aiocoap.CHANGED)
    if not fault:
        th_4 = digest(sequence(th_3) + plaintext_3 + sequence(claims))
        aead, nonce, associated = cipher(prk_4e3m, 8, th_4)
        assert aead.decrypt(nonce, *items(response.payload), associated) == b""
