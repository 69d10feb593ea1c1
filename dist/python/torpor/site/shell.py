"""A device's provisioning commands, over RIOT's serial shell or a blank sensor's console."""

import contextlib
import itertools
import re
import time
from collections.abc import Iterator, Sequence

import serial  # type: ignore[import-untyped]

from torpor.errors import Refused, Unreachable
from torpor.text import printable

ANSWER = re.compile(rb"^(?:> )*(ok|identity [0-9a-f]{32}|error: .*|shell: .*?)\r*\n", re.MULTILINE)
PROMPT = re.compile(rb"^(blank)?> ", re.MULTILINE)
# The console speeds of RIOT's boards, the most common first
BAUD_RATES = (115200, 500000, 9600, 57600)
OUTPUT_KEPT = 4096
READ_SECONDS = 0.05
KNOCK_SECONDS = 1
# RIOT's receive buffer has 64 bytes and no flow control.
CHUNK = 32
CHUNK_SECONDS = 0.01
SILENT_SENSOR = (
    "A sensor answers only while its store is blank: flash apps/provision to change or erase it"
)


class Shell:
    def __init__(self, port: serial.SerialBase, timeout: float) -> None:
        self._port = port
        self._timeout = timeout
        self.is_blank = False

    def wake(self, rates: Sequence[int], if_silent: str) -> None:
        """Waits for the prompt, since opening the port resets some boards."""
        deadline = time.monotonic() + self._timeout
        for rate in itertools.cycle(rates):
            self._port.baudrate = rate
            self._port.reset_input_buffer()
            self._port.write(b"\n")
            if prompt := self._read_until(PROMPT, KNOCK_SECONDS):
                self.is_blank = bool(prompt[1])
                return
            if time.monotonic() > deadline:
                raise Unreachable(
                    f"no prompt on {self._port.name}; check the port and --baud. {if_silent}"
                )

    def finish(self) -> None:
        """A blank sensor closes its console for good, and starts its work."""
        if self.is_blank:
            self.set("done")

    def set(self, what: str, value: bytes = b"") -> None:
        if self._ask(what, value) != "ok":
            raise Unreachable(f"the device's answer to `torpor {what}` is not `ok`")

    def identity(self) -> str:
        word, _, identity = self._ask("id").partition(" ")
        if word != "identity":
            raise Unreachable("the device's answer to `torpor id` is not an identity")
        return identity

    def run(self, command: str, arguments: str = "") -> str:
        """What another command printed before its `ok`."""
        match = self._send(command, arguments)
        return match.string[: match.start()].decode(errors="replace")

    def _ask(self, what: str, value: bytes = b"") -> str:
        return printable(
            self._send(f"torpor {what}", value.hex())[1].decode(errors="replace").strip()
        )

    def _send(self, command: str, arguments: str) -> re.Match[bytes]:
        line = f"{command} {arguments}".strip().encode() + b"\n"
        for at in range(0, len(line), CHUNK):
            self._port.write(line[at : at + CHUNK])
            time.sleep(CHUNK_SECONDS)
        match = self._read_until(ANSWER, self._timeout)
        if not match:
            raise Unreachable(f"no answer to `{command}` on {self._port.name}")
        answer = printable(match[1].decode(errors="replace").strip())
        if answer.startswith(("error: ", "shell: ")):
            cause = answer.partition(": ")[2]
            cause = cause.replace(arguments, "...") if arguments[1:] else cause  # a seed is secret
            raise Refused(f"the device refuses `{command}`: {cause}")
        return match

    def _read_until(self, pattern: re.Pattern[bytes], seconds: float) -> re.Match[bytes] | None:
        deadline = time.monotonic() + seconds
        output = b""
        while not (match := pattern.search(output)) and time.monotonic() < deadline:
            output = output[-OUTPUT_KEPT:] + self._port.read(OUTPUT_KEPT)
        return match


@contextlib.contextmanager
def open_shell(
    port: str, baud: int | None, timeout: float, if_silent: str = SILENT_SENSOR
) -> Iterator[Shell]:
    rates = [baud] if baud else BAUD_RATES
    try:
        with serial.serial_for_url(
            port, rates[0], timeout=READ_SECONDS, write_timeout=timeout, exclusive=True
        ) as opened:
            shell = Shell(opened, timeout)
            shell.wake(rates, if_silent)
            yield shell
    except (serial.SerialException, ValueError) as error:
        raise Unreachable(f"{port}: {error}") from None
