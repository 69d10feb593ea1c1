"""A clock that a test moves ahead, for C programs through libfaketime and for Python's `time`."""

import os
import time
from pathlib import Path

real_time = time.time


def kill(process):
    """libfaketime cannot tidy up after SIGKILL."""
    process.kill()
    for name in ("faketime_shm", "sem.faketime_sem"):
        Path(f"/dev/shm/{name}_{process.popen.pid}").unlink(missing_ok=True)


class Clock:
    """Real time plus an offset, which a file shares with other processes."""

    def __init__(self, path):
        self.path = path
        self._file = os.open(path, os.O_RDWR | os.O_CREAT)
        if not os.fstat(self._file).st_size:
            self.offset = 0

    @property
    def offset(self):
        return int(os.pread(self._file, 16, 0))

    @offset.setter
    def offset(self, seconds):
        os.pwrite(self._file, b"%+012d\n" % seconds, 0)

    def time(self):
        return real_time() + self.offset

    @property
    def environment(self):
        (library,) = Path("/usr/lib").glob("*/faketime/libfaketime.so.1")
        settings = {"FAKETIME_NO_CACHE": "1", "NO_FAKE_STAT": "1"}
        paths = {"LD_PRELOAD": str(library), "FAKETIME_TIMESTAMP_FILE": str(self.path)}
        return os.environ | settings | paths

    def close(self):
        os.close(self._file)
