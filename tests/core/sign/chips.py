"""Emulated microcontrollers that answer sign_driver.c's requests, as far as they have the code."""

import re
import struct
import subprocess
from errno import EBADMSG

from core.sign.backend import ED25519
from support.paths import ROOT

CRYPTO = ROOT / "modules/torpor_crypto"
CIPHER = [CRYPTO / "mcu/aes.c", CRYPTO / "ccm.c", CRYPTO / "secret.c"]
AVR_SOURCES = [
    *CIPHER,
    CRYPTO / "hash.c",
    CRYPTO / "mcu/sha256_avr.c",
    ROOT / "modules/torpor_base/bytes.c",
    ROOT / "tests/core/sign/avr/main.c",
]
AVR_FIELDS = 6
NEWLIB_EBADMSG = 77
POINT_AT = 1  # in a torpor_public_key_t, with which a torpor_key_t starts


class Avr:
    def __init__(self, folder):
        self.folder = folder

    def answers(self, requests):
        """The requests must fit the lowest 64 KiB of flash."""
        with (self.folder / "requests").open("wb") as file:
            for name, *arguments in requests:
                fields = [bytes([each]) if isinstance(each, int) else each for each in arguments]
                for field in [name.encode(), *fields, *[b""] * AVR_FIELDS][:AVR_FIELDS]:
                    file.write(struct.pack("<H", len(field)) + field)
        (self.folder / "requests.S").write_text(
            '.section .progmem.data,"a"\n.global requests\nrequests: .incbin "requests"\n.word 0\n'
        )
        build = ["avr-gcc", "-mmcu=atmega2560", "-Os", "-std=c11", "-Wall", "-Wextra", "-Werror"]
        build += ["-ffunction-sections", "-Wl,--gc-sections"]
        # What avr-libc lacks, and RIOT supplies
        build += ["-Dstatic_assert=_Static_assert", f"-DEBADMSG={EBADMSG}", "-DENOBUFS=ENOMEM"]
        build += [f"-I{folder}" for folder in ROOT.glob("modules/*/include")]
        subprocess.run([*build, *AVR_SOURCES, "requests.S"], cwd=self.folder, check=True)
        run = ["simavr", "--mcu", "atmega2560", "--freq", "16000000", self.folder / "a.out"]
        shown = subprocess.run(run, capture_output=True, text=True, check=True, timeout=120).stderr
        # The simulator colours the output, and breaks it into lines of its own.
        found = re.findall(r"=(\d+) ([\w ]*);", re.sub(r"\x1b\[\d+m|\n", "", shown))
        return [(int(error), *map(bytes.fromhex, outputs.split(" "))) for error, outputs in found]


class Thumb:
    """The functions of a support.cortex.Cortex."""

    def __init__(self, cpu):
        self.cpu = cpu

    def answers(self, requests):
        return [self._answer(*request) for request in requests]

    def _answer(self, name, *arguments):
        with self.cpu.scratch():
            out = self.cpu.buffer(256)
            result, length = getattr(self, f"_{name}")(out, *arguments)
            return -result, out.read()[:length]

    def _call(self, function, *arguments):
        result = self.cpu.call(f"torpor_{function}", *arguments).result
        return {-NEWLIB_EBADMSG: -EBADMSG}.get(result, result)

    def _prepared(self, function, *arguments):
        state = self.cpu.buffer(256)
        self._call(function, state, *arguments)
        return state

    def _encrypt(self, out, key, block, function="aes_encrypt"):
        self._call(function, self._prepared("aes_init", key), out, block)
        return 0, len(block)

    def _decrypt(self, out, key, block):
        return self._encrypt(out, key, block, "aes_decrypt")

    def _ccm(self, key, nonce, aad, tag_len):
        at = [self.cpu.buffer(each).address for each in (nonce, aad)]
        ccm = struct.pack("<5I", at[0], len(nonce), at[1], len(aad), tag_len)
        return self._prepared("aes_init", key), ccm

    def _seal(self, out, key, nonce, aad, text, tag_len):
        ccm, tag = self._ccm(key, nonce, aad, tag_len), out.address + len(text)
        return self._call("ccm_seal", *ccm, out, text, len(text), tag), len(text) + tag_len

    def _open(self, out, key, nonce, aad, sealed, tag_len):
        ccm, length = self._ccm(key, nonce, aad, tag_len), len(sealed) - tag_len
        return self._call("ccm_open", *ccm, out, sealed, length, sealed[length:]), length

    def _import(self, out, curve, secret):
        key = self._prepared("key_import", curve, secret).read()
        self.cpu.engine.mem_write(out.address, key[POINT_AT:])
        return 0, 32 if curve == ED25519 else 64

    def _sign(self, out, curve, secret, message):
        key = self._prepared("key_import", curve, secret)
        return self._call("sign", key, out, message, len(message)), 64

    def _verify(self, _, curve, point, message, signature):
        key = curve.to_bytes(POINT_AT, "little") + point.ljust(64, b"\0")
        return self._call("verify", key, signature, message, len(message)), 0

    def _ecdh(self, out, curve, secret, point):
        return self._call("ecdh", curve, out, secret, point), 32
