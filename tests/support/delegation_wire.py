"""The hand-over messages, written from doc/spec/dtls.md; it shares no code with the firmware."""

import struct
from dataclasses import dataclass

from cryptography.hazmat.primitives.ciphers.aead import AESCCM

TICKET, CONNECT, HELLO, CHALLENGE, INSTALL, ACK, FULL, UNWANTED, TERMS = range(0xD0, 0xD9)
CLOSE, AS_SERVER, AS_CLIENT = range(3)


def nonce(kind, rest):
    return (bytes([kind]) + rest).ljust(12, b"\0")


def seal(key, kind, rest, text, aad=b""):
    return AESCCM(key, tag_length=8).encrypt(nonce(kind, rest), text, aad)


@dataclass
class Handover:
    """One hand-over, as a gateway makes it."""

    sensor_key: bytes
    peer: bytes  # address and port
    name: bytes = b"alice.example"
    generation: int = 0
    gateway: int = 0
    action: int = AS_SERVER
    next_sequence: int = 1
    key_block: bytes = bytes(range(40))
    fresh: bytes = bytes(range(9))
    expiry: int = 0
    rights: bytes = b""

    @property
    def _who(self):
        return self.name + (b"\0" + self.rights if self.rights else b"")

    def _derive(self):
        named = struct.pack(">II", self.generation, self.gateway)
        sealed = seal(self.sensor_key, TICKET, named + self.expiry.to_bytes(3, "big"), bytes(16))
        return named + sealed[16:], sealed[:16]

    @property
    def ticket(self):
        return self._derive()[0]

    @property
    def ticket_key(self):
        return self._derive()[1]

    def hello(self):
        if self.expiry or self.rights:
            return bytes([TERMS]) + self.ticket + self.expiry.to_bytes(3, "big") + self._who
        return bytes([HELLO]) + self.ticket + self.name

    def install(self, challenge):
        session = struct.pack(">BBH", self.action, 8, self.next_sequence) + self.key_block
        aad = challenge + self.peer + self._who
        return (
            bytes([INSTALL]) + self.fresh + seal(self.ticket_key, INSTALL, self.fresh, session, aad)
        )

    def answer(self, challenge, kind=ACK):
        aad = challenge + self.peer + self._who
        return bytes([kind]) + seal(self.ticket_key, kind, self.fresh, b"", aad)
