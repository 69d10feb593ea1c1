"""Published vectors, as requests to sign_driver.c, each with the answer that is due."""

import re
from errno import EBADMSG

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from cryptography_vectors import open_vector_file

from core.sign.backend import ED25519, P256, raw_signature


def read(path):
    with open_vector_file(path, "r") as file:
        return file.read()


def records(path, last, section=None):
    """The fields of a file in NIST's style, at each field named `last`. Earlier values persist."""
    text = read(path)
    if section:
        text = re.search(rf"^\[{section}\]\s+(.*?)^\[", text, re.MULTILINE | re.DOTALL)[1]
    fields = {}
    for name, value in re.findall(r"(\w+) *= *(\w*)", re.sub("#.*", "", text)):
        fields[name] = value
        if name == last:
            yield dict(fields)


def data(record, *names):
    return [bytes.fromhex(record[name]) for name in names]


def sized(record, name, length, unit=1):
    """The files write an empty value as 00."""
    return bytes.fromhex(record[name])[: int(record[length]) // unit]


def joined(record, *names):
    return b"".join(int(record[name], 16).to_bytes(32) for name in names)


def digests(name, prefix):
    for kind in ("Short", "Long"):
        for record in records(f"hashes/{prefix}{kind}Msg.rsp", "MD"):
            yield (name, sized(record, "Msg", "Len", 8)), (0, *data(record, "MD"))


def macs(name, path):
    for record in records(path, "MD"):
        yield (name, *data(record, "Key", "Msg")), (0, *data(record, "MD", "MD"))


def hkdf():
    for record in records("KDF/rfc-5869-HKDF-SHA256.txt", "OKM"):
        request = ("hkdf", int(record["L"]), *data(record, "salt", "IKM", "info"))
        yield request, (0, *data(record, "OKM"))


def aes():
    for kind in ("GFSbox", "KeySbox", "VarKey", "VarTxt"):
        for record in records(f"ciphers/AES/ECB/ECB{kind}128.rsp", "CIPHERTEXT", "ENCRYPT"):
            key, plain, encrypted = data(record, "KEY", "PLAINTEXT", "CIPHERTEXT")
            yield ("encrypt", key, plain), (0, encrypted)
            yield ("decrypt", key, encrypted), (0, plain)


def ccm():
    def inputs(record):
        return *data(record, "Key", "Nonce"), sized(record, "Adata", "Alen")

    for kind in ("VADT", "VNT", "VPT", "VTT"):
        for record in records(f"ciphers/AES/CCM/{kind}128.rsp", "CT"):
            plain, (sealed,) = sized(record, "Payload", "Plen"), data(record, "CT")
            yield ("seal", *inputs(record), plain, int(record["Tlen"])), (0, sealed)
    # Here only a message that passes is followed by its payload.
    for last in ("Payload", "Result"):
        for record in records("ciphers/AES/CCM/DVPT128.rsp", last):
            request = ("open", *inputs(record), *data(record, "CT"), int(record["Tlen"]))
            if last == "Payload":
                yield request, (0, sized(record, "Payload", "Plen"))
            elif record["Result"] == "Fail":
                yield request, (EBADMSG, bytes(int(record["Plen"])))


def ed25519():
    for line in read("asymmetric/Ed25519/sign.input").split():
        pair, public, message, signed, _ = map(bytes.fromhex, line.split(":"))
        yield ("import", ED25519, pair[:32]), (0, public)
        yield ("sign", ED25519, pair[:32], message), (0, signed[:64])
        yield ("verify", ED25519, public, message, signed[:64]), (0, b"")


def x25519():
    for record in records("asymmetric/X25519/rfc7748.txt", "OUTPUT_U"):
        request = ("ecdh", ED25519, *data(record, "INPUT_SCALAR", "INPUT_U"))
        yield request, (0, *data(record, "OUTPUT_U"))


def es256():
    folder, section = "asymmetric/ECDSA/FIPS_186-3", "P-256,SHA-256"
    for record in records(f"{folder}/SigGen.txt", "S", section):
        yield ("import", P256, joined(record, "d")), (0, joined(record, "Qx", "Qy"))
    for record in records(f"{folder}/SigVer.rsp", "Result", section):
        point, signature = joined(record, "Qx", "Qy"), joined(record, "R", "S")
        error = 0 if record["Result"] == "P" else EBADMSG
        yield ("verify", P256, point, *data(record, "Msg"), signature), (error, b"")


def rfc6979():
    text = read("asymmetric/ECDSA/RFC6979/evppkey_ecdsa_rfc6979.txt")
    pem = re.search(r"PrivateKey=P-256_PRIV\n(.*?)\n\n", text, re.DOTALL)[1]
    secret = load_pem_private_key(pem.encode(), None).private_numbers().private_value.to_bytes(32)
    case = r'DigestSign = SHA256\nKey = P-256_PRIV\n.*\nInput = "(\w+)"\nOutput = (\w+)'
    for message, der in re.findall(case, text):
        yield ("sign", P256, secret, message.encode()), (0, raw_signature(bytes.fromhex(der)))


def p256_ecdh():
    path = "asymmetric/ECDH/KASValidityTest_ECCStaticUnified_NOKC_ZZOnly_init.fax"
    for record in records(path, "Result", "EC - SHA256"):
        if record["Result"] == "P":
            request = ("ecdh", P256, joined(record, "dsIUT"), joined(record, "QsCAVSx", "QsCAVSy"))
            yield request, (0, joined(record, "Z"))


# Each set, and the number of cases in it
SETS = {
    "sha256": (lambda: digests("sha256", "SHA2/SHA256"), 129),
    "sha1": (lambda: digests("sha1", "SHA1/SHA1"), 129),
    "hmac_sha256": (lambda: macs("hmac_sha256", "HMAC/rfc-4231-sha256.txt"), 6),
    "hmac_sha1": (lambda: macs("hmac_sha1", "HMAC/rfc-2202-sha1.txt"), 7),
    "hkdf": (hkdf, 3),
    "aes": (aes, 568),
    "ccm": (ccm, 960),
    "ed25519": (ed25519, 3072),
    "x25519": (x25519, 3),
    "es256": (es256, 30),
    "rfc6979": (rfc6979, 2),
    "p256_ecdh": (p256_ecdh, 18),
}
