"""An AT86RF233 in its extended mode, on a channel that is always clear."""

import enum

from support.samr21.clock import MICROSECOND
from support.samr21.registers import Fault, field


class State(enum.IntEnum):
    TRX_OFF = 0x08
    PLL_ON = 0x09
    SLEEP = 0x0F
    BUSY_RX_AACK = 0x11
    BUSY_TX_ARET = 0x12
    RX_AACK_ON = 0x16
    TX_ARET_ON = 0x19


BUSY = (State.BUSY_RX_AACK, State.BUSY_TX_ARET)
DEAF = (State.SLEEP, State.TRX_OFF)
TX_START, FORCE_TRX_OFF = 0x02, 0x03
COMMANDS = {FORCE_TRX_OFF: State.TRX_OFF} | {
    state.value: state
    for state in (State.TRX_OFF, State.PLL_ON, State.RX_AACK_ON, State.TX_ARET_ON)
}

TRX_STATUS, TRX_STATE, PHY_CC_CCA, IRQ_MASK, IRQ_STATUS = 0x01, 0x02, 0x08, 0x0E, 0x0F
PART_NUM, SHORT_ADDR, PAN_ID, IEEE_ADDR, XAH_CTRL_0 = 0x1C, 0x20, 0x22, 0x24, 0x2C
# These only keep their values: TRX_CTRL_0 to 2, PHY_TX_PWR, RX_SYN, TRX_RPC, XAH_CTRL_2 and CSMA's
SETTINGS = (0x03, 0x04, 0x0C, 0x05, 0x15, 0x16, 0x19, 0x2D, 0x2E, 0x2F)
INITIAL = {
    **dict.fromkeys((*SETTINGS, TRX_STATE, IRQ_MASK, IRQ_STATUS), 0),
    **dict.fromkeys(range(SHORT_ADDR, IEEE_ADDR), 0xFF),
    **dict.fromkeys(range(IEEE_ADDR, XAH_CTRL_0), 0),
    PHY_CC_CCA: 0x2B,
    PART_NUM: 0x0B,
    XAH_CTRL_0: 0x38,
}
RX_START, TRX_END = 0x04, 0x08
TRAC_SUCCESS, TRAC_NO_ACK = 0x00, 0xA0

REGISTER_ACCESS, WRITE_ACCESS, FRAME_ACCESS = 0x80, 0x40, 0x20
LQI_AND_ED = b"\xff\x30"
BUFFER_SIZE = 1 + 127 + len(LQI_AND_ED)
FCS_SIZE, PHY_HEADER_SIZE = 2, 6
ACK_REQUEST = 0x20
BROADCAST = b"\xff\xff"

BYTE_TIME = 32 * MICROSECOND
ACK_TIME = 864 * MICROSECOND
LISTEN_STEP = 2000 * MICROSECOND
# Each question to a busy radio takes this long, so that a loop of them costs the host little.
BUSY_POLL_TIME, JAMMED_POLL_TIME = 250 * MICROSECOND, 20_000 * MICROSECOND


def air_time(frame):
    return (PHY_HEADER_SIZE + len(frame) + FCS_SIZE) * BYTE_TIME


class Radio:
    def __init__(self, chip, antenna):
        self.chip, self.clock, self.antenna = chip, chip.clock, antenna
        self.sent = []  # frames without checksum, and without repeats
        self.received = []
        self._pins = {"select": 1, "sleep": 0, "reset": 1}
        self._request = bytearray()
        self.reset()

    def reset(self):
        self.registers = dict(INITIAL)
        self._buffer = bytearray(BUFFER_SIZE)
        self._jammed = False
        self.state = State.TRX_OFF
        self._enter(State.TRX_OFF)

    def jam(self):
        """From now until its reset pin is pulled, the radio says that it is busy."""
        self._jammed = True

    def _enter(self, state):
        if self.state in DEAF and self.antenna:
            self.antenna.discard()
        self.state = state
        self._unread = False
        for action in (self._listen, self._end_reception, self._end_transmission):
            self.clock.cancel(action)
        if state == State.RX_AACK_ON and self.antenna:
            self.clock.after(ACK_TIME, self._listen)

    def drive(self, pin, level):
        if self._pins[pin] == level:
            return
        self._pins[pin] = level
        if pin == "select":
            self._request.clear()
        elif pin == "reset":
            self.reset()
        elif level and self.state != State.TRX_OFF:
            raise Fault(f"radio: SLP_TR rose in {self.state.name}")
        elif level:
            self._buffer = bytearray(BUFFER_SIZE)
            self._enter(State.SLEEP)
        elif self.state == State.SLEEP:
            self._enter(State.TRX_OFF)

    def exchange(self, byte):
        """One byte each way over SPI."""
        if self._pins["select"] or self.state == State.SLEEP:
            return 0
        self._request.append(byte)
        command, position = self._request[0], len(self._request) - 2
        if position < 0:
            return 0
        if command & REGISTER_ACCESS:
            return self._access_register(field(command, 0, 6), command & WRITE_ACCESS, byte)
        if not command & FRAME_ACCESS:
            if position == 0:
                return 0
            position += self._request[1] - 1
        if command & WRITE_ACCESS:
            self._buffer[position] = byte
        self._unread = False
        return self._buffer[position] if position < BUFFER_SIZE else 0

    def _access_register(self, number, writing, byte):
        if number == TRX_STATUS:
            return self._status()
        if number not in self.registers:
            raise Fault(f"radio: register {number:#x} is not modelled")
        value = self.registers[number]
        if writing and number == TRX_STATE:
            self._command(field(byte, 0, 5))
        elif writing:
            self.registers[number] = byte
        elif number == IRQ_STATUS:
            self.registers[number] = 0
        return value

    def _status(self):
        if self._jammed:
            self.clock.spend(JAMMED_POLL_TIME)
            return State.BUSY_TX_ARET
        if self.state in BUSY:
            self.clock.spend(BUSY_POLL_TIME)
        return self.state

    def _command(self, command):
        if command == TX_START and self.state == State.TX_ARET_ON:
            self._transmit(bytes(self._buffer[1 : 1 + self._buffer[0] - FCS_SIZE]))
        elif command not in COMMANDS:
            raise Fault(f"radio: command {command:#x} in {self.state.name} is not modelled")
        elif self.state in BUSY and command != FORCE_TRX_OFF:
            self._afterwards = COMMANDS[command]
        else:
            self._enter(COMMANDS[command])

    def _interrupt(self, event):
        before = self.registers[IRQ_STATUS]
        self.registers[IRQ_STATUS] |= event & self.registers[IRQ_MASK]
        if self.registers[IRQ_STATUS] and not before:
            self.chip.eic.radio_line_rose()

    def _be_busy(self, state, duration, end):
        self._afterwards = self.state
        self._enter(state)
        self.clock.after(duration, end)

    @property
    def _channel(self):
        return field(self.registers[PHY_CC_CCA], 0, 5)

    def _transmit(self, frame):
        self._frame = frame
        self._retries = field(self.registers[XAH_CTRL_0], 4, 4)
        self._be_busy(State.BUSY_TX_ARET, air_time(frame), self._end_transmission)

    def _end_transmission(self):
        """Only now is the frame sent, so one that the firmware cuts short is lost."""
        frame, wants_ack = self._frame, self._frame[0] & ACK_REQUEST
        if not self.sent or self.sent[-1] is not frame:
            self.sent.append(frame)
        if self.antenna:
            self.antenna.send(self._channel, frame)
        done = not wants_ack or (self.antenna and self.antenna.acknowledged(frame))
        if not done and self._retries:
            self._retries -= 1
            self.clock.after(ACK_TIME + air_time(frame), self._end_transmission)
            return
        self.registers[TRX_STATE] = TRAC_SUCCESS if done else TRAC_NO_ACK
        self._enter(self._afterwards)
        self._interrupt(TRX_END)

    def _setting(self, first, size):
        return bytes(self.registers[first + index] for index in range(size))

    def _is_addressed(self, frame):
        size = {2: 2, 3: 8}.get(field(frame[1], 2, 2), 0)
        own = (BROADCAST, self._setting(SHORT_ADDR, 2), self._setting(IEEE_ADDR, 8))
        return frame[3:5] in (BROADCAST, self._setting(PAN_ID, 2)) and frame[5 : 5 + size] in own

    def _listen(self):
        """Frames wait their turn while the buffer is full, as a sender's repeats would."""
        self.clock.after(LISTEN_STEP, self._listen)
        frame = None if self._unread else self.antenna.receive(self._channel, LISTEN_STEP)
        if frame and self._is_addressed(frame):
            self._frame = frame
            self._be_busy(State.BUSY_RX_AACK, air_time(frame), self._end_reception)
            self._interrupt(RX_START)

    def _end_reception(self):
        frame = self._frame
        stored = bytes([len(frame) + FCS_SIZE]) + frame + bytes(FCS_SIZE) + LQI_AND_ED
        self._buffer[: len(stored)] = stored
        self.received.append(frame)
        if frame[0] & ACK_REQUEST:
            self.antenna.acknowledge(self._channel, frame)
        self._enter(self._afterwards)
        self._unread = True
        self._interrupt(TRX_END)
