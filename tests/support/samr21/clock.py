"""The model's time, in cycles of the CPU, and the alarms that its parts set."""

import ctypes

HZ = 48_000_000
MICROSECOND = HZ // 1_000_000
NEVER = 2**63


class Pace(ctypes.Structure):
    """What hook.c shares with Python."""

    _fields_ = [
        ("now", ctypes.c_uint64),
        ("deadline", ctypes.c_uint64),
        ("read_register", ctypes.c_void_p),
        ("stop", ctypes.c_void_p),
        ("code", ctypes.c_void_p),
        ("by_block", ctypes.c_void_p),
        ("sp_register", ctypes.c_int32),
        ("primask_register", ctypes.c_int32),
        ("interrupt_waits", ctypes.c_uint32),
        ("halted", ctypes.c_uint32),
        ("stopped_at", ctypes.c_uint32),
        ("lowest_sp", ctypes.c_uint32),
    ]


class Clock:
    def __init__(self):
        self.pace = Pace(deadline=NEVER)
        self._alarms = {}

    @property
    def now(self):
        return self.pace.now

    @property
    def seconds(self):
        return self.pace.now / HZ

    def spend(self, cycles):
        """Lets time pass while the CPU is stalled."""
        self.pace.now += cycles

    def set(self, action, due):
        """Calls `action` at the cycle `due`, instead of any time set for it before."""
        self._alarms[action] = due
        self.pace.deadline = min(self._alarms.values())

    def after(self, cycles, action):
        self.set(action, self.now + cycles)

    def cancel(self, action):
        self._alarms.pop(action, None)
        self.pace.deadline = min(self._alarms.values(), default=NEVER)

    def ring(self):
        """Calls what is due."""
        while self.pace.deadline <= self.pace.now:
            action = min(self._alarms, key=self._alarms.get)
            self.cancel(action)
            action()

    def halt(self):
        """Ends the core's present run."""
        self.pace.halted = True

    def skip(self):
        """Jumps to the next alarm."""
        self.pace.now = max(self.pace.now, self.pace.deadline)
