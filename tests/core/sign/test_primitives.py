"""Hashes, AES, the generator and key agreement, against hashlib and `cryptography`."""

import hashlib
import hmac
from errno import EBADMSG, EINVAL, ENOTSUP
from random import Random

import pytest
from cryptography.hazmat.primitives import ciphers, hashes
from cryptography.hazmat.primitives.asymmetric import ec, x25519
from cryptography.hazmat.primitives.ciphers.aead import AESCCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from core.sign.backend import ED25519, P256, P256_ORDER, Pair
from core.sign.points import BAD_P256, X25519_SMALL_ORDER

AROUND_BLOCKS = [0, 1, 19, 32, 55, 56, 63, 64, 65, 119, 120, 128, 1000]
KEY = bytes(range(16))


def test_hashes(backend):
    for length in [*AROUND_BLOCKS, 70_000]:
        data = Random(length).randbytes(length)
        for name in ("sha256", "sha1"):
            assert backend.ok(name, data) == hashlib.new(name, data).digest()


def test_hmac_whole_and_from_a_copied_context(backend):
    random = Random(1)
    for key in map(random.randbytes, AROUND_BLOCKS):
        for data in map(random.randbytes, AROUND_BLOCKS):
            for name in ("sha256", "sha1"):
                assert backend.ok(f"hmac_{name}", key, data) == [hmac.digest(key, data, name)] * 2


@pytest.mark.parametrize("length", [1, 32, 33, 100, 8160])
def test_hkdf(backend, length):
    for salt, info in [(b"", b""), (b"salt", b"info"), (bytes(range(80)), bytes(range(200)))]:
        wanted = HKDF(hashes.SHA256(), length, salt, info).derive(KEY)
        assert backend.ok("hkdf", length, salt, KEY, info) == wanted


def test_aes(cipher):
    random = Random(2)
    for _ in range(200):
        key, block = random.randbytes(16), random.randbytes(16)
        aes = ciphers.Cipher(ciphers.algorithms.AES(key), ciphers.modes.ECB())
        assert cipher.ok("encrypt", key, block) == aes.encryptor().update(block)
        assert cipher.ok("decrypt", key, block) == aes.decryptor().update(block)


def test_ccm_with_every_nonce_and_tag_length(cipher):
    random = Random(3)
    for nonce in map(random.randbytes, range(7, 14)):
        for tag in range(4, 17, 2):
            for aad in map(random.randbytes, [0, 1, 14, 15, 30, 300]):
                plain = random.randbytes(random.choice([0, 1, 15, 16, 17, 64, 300]))
                sealed = AESCCM(KEY, tag).encrypt(nonce, plain, aad)
                assert cipher.ok("seal", KEY, nonce, aad, plain, tag) == sealed
                assert cipher.ok("open", KEY, nonce, aad, sealed, tag) == plain


@pytest.mark.parametrize(("aad", "plain"), [(0xFEFF, 1), (1, 0xFFFF)])
def test_ccm_at_its_limits(cipher, aad, plain):
    wanted = AESCCM(KEY, 8).encrypt(bytes(13), bytes(plain), bytes(aad))
    assert cipher.ok("seal", KEY, bytes(13), bytes(aad), bytes(plain), 8) == wanted


@pytest.mark.parametrize(
    ("nonce", "aad", "plain", "tag"),
    [
        *[(nonce, 0, 1, 8) for nonce in (6, 14)],
        *[(13, 0, 1, tag) for tag in (0, 2, 5, 18)],
        (13, 0xFF00, 1, 8),
        (13, 0, 0x10000, 8),
    ],
)
def test_ccm_refuses_other_lengths(cipher, nonce, aad, plain, tag):
    assert cipher.error("seal", KEY, bytes(nonce), bytes(aad), bytes(plain), tag) == EINVAL
    assert cipher.error("open", KEY, bytes(nonce), bytes(aad), bytes(plain + tag), tag) == EINVAL


def test_ccm_releases_nothing_of_a_changed_message(cipher):
    nonce, aad, plain = bytes(11), b"spi+seqn", b"twenty bytes of text"
    whole = nonce + aad + AESCCM(KEY, 8).encrypt(nonce, plain, aad)
    for index in range(len(whole)):
        bad = bytearray(whole)
        bad[index] ^= 1 << index % 8
        assert cipher.call("open", KEY, bad[:11], bad[11:19], bad[19:], 8) == (EBADMSG, bytes(20))


def hmac_drbg(seed, lengths):
    """NIST SP 800-90A, section 10.1.2."""
    key, value, output = bytes(32), b"\x01" * 32, b""

    def update(data):
        nonlocal key, value
        for mark in [b"\x00", b"\x01"][: 2 if data else 1]:
            key = hmac.digest(key, value + mark + data, "sha256")
            value = hmac.digest(key, value, "sha256")

    update(seed)
    for length in lengths:
        stream = b""
        while len(stream) < length:
            value = hmac.digest(key, value, "sha256")
            stream += value
        output += stream[:length]
        update(b"")
    return output


@pytest.mark.parametrize("lengths", [(1, 1), (32, 32), (33, 100)])
def test_generator_is_hmac_drbg(backend, lengths):
    assert backend.ok("drbg", KEY * 3, *lengths) == hmac_drbg(KEY * 3, lengths)


def test_x25519(backend):
    made = [backend.ok("ecdh_generate", ED25519) for _ in range(8)]
    assert len({secret for secret, _ in made}) == len(made)
    for secret, public in made:
        ours = x25519.X25519PrivateKey.from_private_bytes(secret)
        peer = x25519.X25519PrivateKey.generate().public_key()
        assert public == ours.public_key().public_bytes_raw()
        assert backend.ok("ecdh", ED25519, secret, peer.public_bytes_raw()) == ours.exchange(peer)


def test_p256_ecdh(backend):
    for number in range(8):
        secret, public = backend.ok("ecdh_generate", P256)
        ours, peer = Pair(P256, secret=secret), Pair(P256, number)
        assert public == ours.point
        wanted = ours.key.exchange(ec.ECDH(), peer.key.public_key())
        assert backend.ok("ecdh", P256, secret, peer.point) == wanted


@pytest.mark.parametrize("scalar", [2, 3, P256_ORDER - 3])
def test_p256_ecdh_at_the_ends_of_the_range(backend, scalar):
    ours, peer = Pair(P256, secret=scalar.to_bytes(32)), Pair(P256)
    wanted = ours.key.exchange(ec.ECDH(), peer.key.public_key())
    assert backend.ok("ecdh", *ours.private, peer.point) == wanted


def test_ecdh_refuses_bad_points_and_gives_nothing(backend):
    secret = Pair(P256).secret
    for curve, points in [(ED25519, X25519_SMALL_ORDER), (P256, BAD_P256)]:
        for point in points:
            assert backend.call("ecdh", curve, secret, point) == (EINVAL, bytes(32))


def test_unknown_curve(backend):
    assert backend.error("ecdh", 2, bytes(32), bytes(64)) == ENOTSUP
    assert backend.error("ecdh_generate", 2) == ENOTSUP
    assert backend.error("generate", 2) == ENOTSUP
    assert backend.error("verify", 2, bytes(32), b"", bytes(64)) == ENOTSUP
