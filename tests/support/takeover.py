"""Two brokers of one site under load, and the faults that make them change places."""

import collections
import contextlib
import itertools
import random
import select
import signal
import socket
import threading
import time

import aiocoap
import cbor2

from support import wire
from support.paths import program
from support.process import PATIENCE, eventually, free_port

FAULTS = ("kill", "freeze", "cut")
SENSORS = 12
ROUND_SECONDS = 0.1
STORED = 0
UNAVAILABLE = 0xA3


class Line:
    """A TCP relay to the database. When it is cut, neither end is told."""

    def __init__(self, cluster):
        self._server = (cluster.address, cluster.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.authority = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.whole = threading.Event()
        self.whole.set()
        self._closed = False
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._carry, args=[near], daemon=True).start()

    def _carry(self, near):
        """What was sent during a cut arrives when it ends, as TCP's retransmissions would."""
        self.whole.wait()
        with near, contextlib.suppress(OSError), socket.create_connection(self._server) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self._closed:
                for end in select.select([near, far], [], [])[0]:
                    self.whole.wait()
                    if not (data := end.recv(65536)):
                        return
                    (far if end is near else near).sendall(data)

    def close(self):
        self._closed = True
        self.whole.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


class Member:
    """A torpor-broker on PostgreSQL that need not be the active one."""

    def __init__(self, spawn, url, *flags, executable=None, **popen):
        self.port = free_port()
        self.uri = f"coap://[::1]:{self.port}"
        command = [executable or program("torpor-broker"), "--state", url, "--port", self.port]
        self._start = lambda: spawn(*command, *flags, **popen)
        self.start()

    def start(self):
        self.process = self._start()

    def active(self):
        self.identity = self.process.expect(r"broker (\w{32}) listening")[1]
        return self

    def standing_by(self):
        self.process.expect("standing by")
        return self

    def client(self):
        return wire.Client(self.port)


def register(sensor):
    """Tries until it works, since a machine that stalls causes a takeover."""

    def done():
        if wire.code(sensor.client.request("GET", "/ps/log")) == "5.03":
            return False
        answer = sensor.try_to_register()
        sensor.alias = answer.code.is_successful() and sensor.open(answer)[wire.ALIAS]
        return sensor.alias

    eventually(done)
    return sensor


class Everywhere(wire.Client):
    """Asks both brokers of a Trial, until the active one has answered."""

    def __init__(self, trial):
        self._trial, self._mid = trial, 0
        self.socket = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)

    def exchange(self, datagram):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            for member in self._trial.members:
                self.socket.sendto(datagram, ("::1", member.port))
            while select.select([self.socket], [], [], 2 * ROUND_SECONDS)[0]:
                answer = self.socket.recv(2048)
                if answer[1] != UNAVAILABLE and answer[2:4] == datagram[2:4]:
                    return aiocoap.Message.decode(answer)
        raise AssertionError("no broker answers")


class Trial:
    """Every message goes to both brokers, so that a fenced one has each chance to acknowledge.

    Sensors in Python send readings and replays. A torpor-sensor gets a command before each fault;
    that command is `rotate`, since each run of it leaves a succession that can be counted.
    """

    def __init__(self, spawn, cluster, url, folder, *flags, programs=program, seed=0):
        self._random = random.Random(seed)
        self._lines = [Line(cluster) for _ in range(2)]
        flags = ["--history", 1_000_000, *flags]
        self.members = [
            Member(
                spawn,
                url.replace(cluster.authority, line.authority),
                *flags,
                executable=programs("torpor-broker"),
            )
            for line in self._lines
        ]
        for member in self.members:
            member.process.expect("listening|standing by")
        self.client = Everywhere(self)
        self._sensors = [register(wire.WireSensor(self.client)) for _ in range(SENSORS)]
        self._sockets = [socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) for _ in range(3)]
        self._load, self._front, self._back = self._sockets
        self._front.bind(("::1", 0))
        self._tokens = itertools.count()
        self._sent = {}
        self._recorded = []
        self._newest = [-1, -1]  # the last token that each broker has acknowledged
        self._heard_at = [0, 0]
        self._refused = [-1, -1]
        self.acknowledged = collections.Counter()
        self.replays = self.accepted_replays = self.commands = 0
        self.seconds = collections.defaultdict(list)

        self._controller = wire.Key()
        sensor = [programs("torpor-sensor"), "--state", folder]
        spawn(*sensor, "--controller", cbor2.dumps(self._controller.cose).hex()).wait()
        uri = f"coap://[::1]:{self._front.getsockname()[1]}"
        self._device = spawn(*sensor, "--broker", uri, "--interval", 0.25, "--confirm-every", 1)
        self._identity = self._device.expect(r"sensor (\w{32})")[1]
        self._until(lambda: self._state_of_device() and max(self._newest) >= 0)

    def _to_both(self, own, datagram):
        for member in self.members:
            own.sendto(datagram, ("::1", member.port))

    def _send(self, sensor, counter, update, *, replay):
        token = next(self._tokens)
        self._sent[token] = sensor, counter, update, replay
        datagram = self.client.encode("PUT", sensor.alias, update, token=token.to_bytes(4, "big"))
        self._to_both(self._load, datagram)

    def _send_round(self):
        for sensor in self._sensors:
            update = sensor.compact("1")
            self._send(sensor, sensor.counter, update, replay=False)
        # The last ones acknowledged are those that a broker which went back in time would take.
        for recorded in self._recorded[-1:] + self._random.sample(
            self._recorded, min(1, len(self._recorded))
        ):
            self.replays += 1
            self._send(*recorded, replay=True)

    def _take_answer(self):
        datagram, source = self._load.recvfrom(2048)
        index = [member.port for member in self.members].index(source[1])
        answer = aiocoap.Message.decode(datagram)
        token = int.from_bytes(answer.token, "big")
        sensor, counter, update, replay = self._sent[token]
        if wire.code(answer) == "5.03":
            self._refused[index] = token
        elif wire.code(answer) == "2.04" and replay:
            self.accepted_replays += 1
        elif wire.code(answer) == "2.04":
            assert sensor.open(answer, counter).get(wire.STATUS, STORED) == STORED
            self.acknowledged[sensor.identity, counter] += 1
            self._recorded.append((sensor, counter, update))
            self._newest[index] = max(token, self._newest[index])
            self._heard_at[index] = self._heard_at[index] or time.monotonic()

    def _listen(self):
        end = time.monotonic() + ROUND_SECONDS
        while ready := select.select(self._sockets, [], [], max(0, end - time.monotonic()))[0]:
            if self._load in ready:
                self._take_answer()
            if self._front in ready:
                datagram, self._device_address = self._front.recvfrom(2048)
                self._to_both(self._back, datagram)
            if self._back in ready and (answer := self._back.recv(2048))[1] != UNAVAILABLE:
                self._front.sendto(answer, self._device_address)

    def _until(self, condition):
        deadline = time.monotonic() + 2 * PATIENCE
        while not condition():
            assert time.monotonic() < deadline, [member.process.output for member in self.members]
            self._send_round()
            self._listen()

    def _state_of_device(self):
        *rows, _ = cbor2.loads(self.client.get("/ps/latest?v=2&from=" + str(32 * SENSORS)))
        return next((row for row in rows if row[0].hex() == self._identity), None)

    def _queue(self):
        return cbor2.loads(self.client.get(f"/ps/cmd/{self._identity}"))

    def take_over(self, fault):
        """Strikes the active broker while it commits, and brings it back as the standby."""
        self._until(lambda: self._queue()[2] < 4)
        self.commands += 1
        target = bytes.fromhex(self._identity)
        command = wire.command(self._controller, target, self.commands, "rotate")
        assert self.client.request(
            "POST", f"/ps/cmd/{self._identity}", command
        ).code.is_successful()
        for _ in range(self._random.randint(1, 6)):
            self._send_round()
            self._listen()

        old = self._newest.index(max(self._newest))
        victim, line, last = self.members[old], self._lines[old], max(self._newest)
        self._heard_at = [0, 0]
        self._send_round()
        time.sleep(self._random.uniform(0, 0.004))
        struck_at = time.monotonic()
        if fault == "cut":
            line.whole.clear()
        else:
            victim.process.signal(signal.SIGKILL if fault == "kill" else signal.SIGSTOP)
        self._until(lambda: self._newest[1 - old] > last)
        self.seconds[fault].append(self._heard_at[1 - old] - struck_at)

        line.whole.set()
        victim.process.signal(signal.SIGCONT)
        if fault == "kill":
            victim.process.wait()
            victim.start()
        since = next(self._tokens)
        self._until(lambda: max(self._refused[old], self._newest[old]) > since)

    def finish(self):
        """What went wrong, by kind."""
        self._until(lambda: self._queue()[2] == 0)
        # A rotation is receipted before the broker need know of it; a later reading is not.
        seen = self._state_of_device()[7]
        self._until(lambda: self._state_of_device()[7] > seen)
        runs = self._state_of_device()[8]
        stored = collections.Counter(
            (row[1], wire.parts(row[4])[0][wire.COUNTER]) for row in self.client.log()
        )
        self._device.kill()
        for member in self.members:
            assert member.process.stop() == 0, member.process.output
        for closable in self._lines + self._sockets:
            closable.close()
        return {
            "readings_lost": len(self.acknowledged.keys() - stored.keys()),
            "accepted_replays": self.accepted_replays + stored.total() - len(stored),
            "acknowledged_twice": self.acknowledged.total() - len(self.acknowledged),
            "repeated_commands": max(0, runs - self.commands),
            "commands_not_run": max(0, self.commands - runs),
        }
