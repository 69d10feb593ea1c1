"""Joins the modelled radio to support.zep's Air, whose nodes live in real time."""

import binascii
import collections
import select
import time

from support import zep
from support.samr21.clock import HZ

# While the radio listens, a second of the model lasts at least this many real ones.
SLOWDOWN = 2
ACK_SECONDS = 0.5
CHANNEL_AT, LQI_AT = 4, 8


def _mirrored(data):
    return bytes(int(f"{byte:08b}"[::-1], 2) for byte in data)


def checksum(frame):
    """IEEE 802.15.4 sends CRC-CCITT with the lowest bit first."""
    return _mirrored(binascii.crc_hqx(_mirrored(frame), 0).to_bytes(2, "big"))


def _ack(frame):
    return bytes([zep.FRAME_ACK, 0, frame[2]])


class Antenna:
    def __init__(self, air, eui64):
        self._waiting = collections.deque()
        self._socket = zep.udp_socket(air.host)
        self._socket.connect(("::1", air.port))
        self._send(zep.ZEP_HELLO, 0, eui64)

    def close(self):
        self._socket.close()

    def _send(self, kind, channel, payload):
        header = bytearray((b"EX\x02" + bytes([kind])).ljust(zep.ZEP_HEADER, b"\0"))
        header[CHANNEL_AT], header[LQI_AT], header[-1] = channel, 0xFF, len(payload)
        self._socket.send(header + payload)

    def _fetch(self, seconds):
        """Queues the next packet, if one comes in time."""
        if not select.select([self._socket], [], [], max(seconds, 0))[0]:
            return False
        packet = self._socket.recv(512)
        if packet[3] == zep.ZEP_DATA:
            self._waiting.append((packet[CHANNEL_AT], packet[zep.ZEP_HEADER : -2]))
        return True

    def send(self, channel, frame):
        self._send(zep.ZEP_DATA, channel, frame + checksum(frame))

    def acknowledge(self, channel, frame):
        self.send(channel, _ack(frame))

    def acknowledged(self, frame):
        deadline = time.monotonic() + ACK_SECONDS
        while self._fetch(deadline - time.monotonic()):
            if self._waiting and self._waiting[-1][1] == _ack(frame):
                self._waiting.pop()
                return True
        return False

    def receive(self, channel, cycles):
        """The next frame on the channel, or None after the real time that `cycles` stand for."""
        if not self._waiting:
            self._fetch(SLOWDOWN * cycles / HZ)
        heard_on, frame = self._waiting.popleft() if self._waiting else (None, None)
        return frame if heard_on == channel else None

    def discard(self):
        """Loses all that was sent so far."""
        while self._fetch(0):
            pass
        self._waiting.clear()
