"""The encrypted arguments and answers of commands, as doc/spec/private.md specifies."""

import contextlib
from collections.abc import Iterable
from typing import TypeGuard

import cbor2
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESCCM

from torpor.errors import Unusable
from torpor.signed.codec import split_cbor

TAG_ENCRYPT0 = 16
PROTECTED = cbor2.dumps({1: 10})  # AES-CCM-16-64-128
IV_LABEL = 5
NONCE_SIZE, TAG_SIZE = 13, 8
PADDING_STEP, PLAINTEXT_MAX = 32, 96


def is_encrypted(item: object) -> TypeGuard[cbor2.CBORTag]:
    return isinstance(item, cbor2.CBORTag) and item.tag == TAG_ENCRYPT0


def _covered(external: bytes) -> bytes:
    return cbor2.dumps(["Encrypt0", PROTECTED, external])


def encrypt(key: bytes, nonce: bytes, external: bytes, item: object) -> cbor2.CBORTag:
    plaintext = cbor2.dumps(item)
    if len(plaintext) > PLAINTEXT_MAX:
        raise Unusable(
            f"the argument takes {len(plaintext)} bytes; an encrypted one may take {PLAINTEXT_MAX}"
        )
    plaintext += bytes(-len(plaintext) % PADDING_STEP)
    ciphertext = AESCCM(key, TAG_SIZE).encrypt(nonce, plaintext, _covered(external))
    return cbor2.CBORTag(TAG_ENCRYPT0, [PROTECTED, {IV_LABEL: nonce}, ciphertext])


def decrypt(keys: Iterable[bytes], external: bytes, item: cbor2.CBORTag) -> bytes | None:
    """The CBOR item without its padding, or None if no key fits."""
    match item.value:
        case [protected, {5: bytes(nonce)}, bytes(ciphertext)] if (
            protected == PROTECTED and len(nonce) == NONCE_SIZE
        ):
            for key in keys:
                with contextlib.suppress(InvalidTag):
                    cipher = AESCCM(key, TAG_SIZE)
                    return _unpadded(cipher.decrypt(nonce, ciphertext, _covered(external)))
            return None
    raise Unusable("not a COSE_Encrypt0 with AES-CCM-16-64-128")


def _unpadded(plaintext: bytes) -> bytes:
    try:
        _, padding = split_cbor(plaintext, 1)
    except Unusable:
        return plaintext  # whoever shows it falls back on hex
    if any(padding):
        raise Unusable("the padding of what was decrypted is not zero")
    return plaintext[: len(plaintext) - len(padding)]
