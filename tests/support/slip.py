"""A border router's end of a serial line: RFC 1055 on a pseudo-terminal."""

import os
import select
import tty

from support.process import PATIENCE

END, ESC, TEXT = b"\xc0", b"\xdb", b"\n"


def encode(frame):
    return frame.replace(ESC, ESC + b"\xdd").replace(END, ESC + b"\xdc") + END


class Line:
    """`path` is the host's end."""

    def __init__(self):
        self.fd, self._hosts_end = os.openpty()
        tty.setraw(self._hosts_end)
        self.path = os.ttyname(self._hosts_end)
        self._received = b""

    def write(self, data):
        os.write(self.fd, data)

    def receive(self, wanted):
        """The next frame that `wanted` accepts."""
        while True:
            while END not in self._received:
                assert select.select([self.fd], [], [], PATIENCE)[0], "nothing came"
                self._received += os.read(self.fd, 4096)
            frame, _, self._received = self._received.partition(END)
            frame = frame.replace(ESC + b"\xdc", END).replace(ESC + b"\xdd", ESC)
            if frame and wanted(frame):
                return frame

    def close(self):
        if self.fd is not None:
            os.close(self._hosts_end)
            os.close(self.fd)
            self.fd = None
