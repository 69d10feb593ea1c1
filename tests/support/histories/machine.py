"""The things that happen to a site, as the rules of a Hypothesis state machine."""

import contextlib
import functools
import json
import re
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path

import cbor2
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    rule,
    run_state_machine_as_test,
)

from support import wire
from support.histories import programs
from support.histories.clock import kill
from support.histories.programs import BIN, Follower
from support.histories.record import HISTORY, INTERVAL, Mismatch, Record, Sent, expect
from support.process import PATIENCE, Group
from support.pubsub import Broker

YEAR = 365 * 86400
STEPS_MIN, STEPS = 30, 32
KINDS = [["--backlog", 16], [], ["--no-time"], ["--no-time", "--backlog", 16]]

sensors = st.integers(0, 2)
bursts = st.lists(st.sampled_from(["temp", "battery"]), min_size=1, max_size=5)
followers = st.sampled_from(["watch", "serve", "bridge"])


@dataclass
class Outcome:
    steps: list = field(default_factory=list)
    mismatch: Mismatch | None = None

    def __str__(self):
        return "\n".join([*self.steps, f"=> {self.mismatch}"])


@dataclass
class Device:
    command: list
    identity: str
    process: object = None
    due: float = 0


def step(kind=rule, **strategies):
    """A rule that Hypothesis adds to the history, which is played once it is whole.

    That spares the programs the many histories which Hypothesis abandons after a few steps.
    """

    def decorate(action):
        @functools.wraps(action)
        def add_or_play(site, *args, **drawn):
            if site.playing:
                action(site, *args, **drawn)
            else:
                site.plan.append((action, drawn))

        return kind(**strategies)(add_or_play)

    return decorate


class Site(RuleBasedStateMachine):
    def __init__(self, lab, on_end, patience):
        super().__init__()
        self.lab, self.clock, self.record = lab, lab.clock, Record()
        self.plan, self.playing, self.outcome = [], False, Outcome()
        self._on_end, self._patience = on_end, patience
        self._stack = contextlib.ExitStack()
        self.folder = Path(tempfile.mkdtemp(dir=lab.folder))
        self._stack.callback(shutil.rmtree, self.folder)
        self.group = self._stack.enter_context(Group())
        self.allow, self.trust = self.folder / "allow", self.folder / "trust"
        self.archive = self.folder / "archive.db"
        self.devices, self.followers, self.backup = [], {}, None
        self.shown = {name: {} for name in ("list", "page", "metrics", "MQTT")}
        self.listed, self.archived = set(), set()
        self.broker_up, self.ahead, self.logged = False, False, 0

    @step(initialize, kinds=st.lists(st.sampled_from(KINDS), min_size=2, max_size=2))
    def install(self, kinds):
        self.lab.broker_clock.offset = self.clock.offset
        self.lab.messages.clear()
        self.allow.touch()
        flags = ["--allow", self.allow, "--history", HISTORY, "--capacity", 8]
        options = {"executable": BIN / "torpor-broker", "env": self.lab.broker_clock.environment}
        self.broker = Broker(
            self.group.spawn, self.folder / "broker", *flags, port=self.lab.port, **options
        )
        self.client, self.broker_up = self.broker.client(), True
        self._stack.callback(self.client.socket.close)
        for number, kind in enumerate([KINDS[0], *kinds]):
            state = [BIN / "torpor-sensor", "--state", self.folder / str(number)]
            identity = subprocess.check_output([*state, "--print-identity"], text=True).strip()
            flags = ["--broker", self.broker.uri, "--stdin", "--confirm-every", 1, *kind]
            self.devices.append(Device([*state, *flags, "--interval", INTERVAL], identity))
        self.record.hidden.add(self.devices[2].identity)
        self.record.untrusted.add(self.devices[2].identity)
        self._enrol({device.identity: "Hall" for device in self.devices[:2]})
        self.publish(0, ["temp"])
        mqtt = ["--mqtt", self.lab.mosquitto.url, "--prefix", self.folder.name, "--retain"]
        for name, *flags in (
            ["watch", "--resume", "--json"],
            ["serve", "--history", "--listen", 0],
            ["bridge", "--metrics", 0, *mqtt],
        ):
            args = [name, *self._source(name), *flags]
            self.followers[name] = Follower(self.lab, self.folder / name, *args)
        self.look()

    def teardown(self):
        with self._stack:
            if len(self.plan) >= STEPS_MIN:
                self._stack.callback(self._stop_followers)
                self._play()
                self._on_end(self.outcome)

    def _play(self):
        """A mismatch is not raised: Hypothesis would try to repeat it, as real programs do not."""
        self.playing = True
        try:
            for action, drawn in self.plan:
                self.outcome.steps.append(f"{action.__name__} {drawn}")
                action(self, **drawn)
            self.look()
            self.run_list()
            self.run_recorder()
        except Mismatch as mismatch:
            self.outcome.mismatch = mismatch

    def _stop_followers(self):
        for follower in self.followers.values():
            if follower.running:
                follower.stop()

    # Sensors

    @step(sensor=sensors, topics=bursts)
    def publish(self, sensor, topics):
        device, record = self.devices[sensor], self.record
        if device.process is None:
            device.process = self.group.spawn(*device.command, env=self.clock.environment)
        for name in topics:
            self.lab.advance(max(0, int(device.due - self.clock.time()) + 1))
            value, began = len(record.sent), self.clock.time()
            device.process.send(f"{name} {value}")
            outcome = device.process.expect(rf"\b{name} {value}\b.*")[0]
            device.due = self.clock.time() + INTERVAL
            timed = "--no-time" not in device.command
            room = record.rooms.get(device.identity) if timed else None
            sent = Sent((device.identity, name), began, self.clock.time(), timed, room, timed)
            record.sent.append(sent)
            if self.broker_up:
                self._note_arrivals()
            expect(value in record.arrived or "confirmed" not in outcome, "the broker drops it")

    @step(sensor=sensors, topics=bursts)
    def publish_and_look(self, sensor, topics):
        self.publish(sensor, topics)
        self.look()

    @step(sensor=sensors)
    def reboot(self, sensor):
        device = self.devices[sensor]
        if device.process:
            kill(device.process)
        device.process = None

    @step(seconds=st.sampled_from([30, 200, 5000]))
    def wait(self, seconds):
        self.lab.advance(seconds)

    # The broker

    @step(sensor=sensors, during=bursts, after=bursts)
    def outage(self, sensor, during, after):
        with self._broker_stopped():
            self.publish(sensor, during)
        self.publish(sensor, after)

    @step(years=st.sampled_from([0, 0, 1]))
    def restart_with_clock_ahead_by(self, years):
        with self._broker_stopped():
            self.lab.broker_clock.offset = self.clock.offset + years * YEAR
            self.ahead = bool(years)

    @step()
    def back_up(self):
        self.backup = self.folder / f"backup-{len(self.outcome.steps)}", self.record.snapshot()
        self._run_broker("--backup", self.backup[0])

    @step(new_machine=st.booleans())
    def restore(self, new_machine):
        if self.backup is None:
            return self.back_up()
        with self._broker_stopped():
            if new_machine:
                shutil.rmtree(self.broker.state)
            self.lab.advance(2)
            self._run_broker("--restore", self.backup[0])
            self.record.restore(self.backup[1])
        self.logged = cbor2.loads(self.client.get("/ps/log"))
        return None

    # The operator

    @step(sensor=sensors, room=st.sampled_from(["Hall", "Cellar", "Attic"]))
    def enrol_or_move(self, sensor, room):
        if (identity := self.devices[sensor].identity) not in self.record.revoked:
            self._enrol({identity: room})

    @step(sensor=sensors, at_broker=st.booleans(), topics=bursts, mended=st.booleans())
    def slip_in_an_editor(self, sensor, at_broker, topics, mended):
        identity, record = self.devices[sensor].identity, self.record
        if identity in record.revoked or identity not in record.rooms:
            return
        path = self.allow if at_broker else self.trust
        if at_broker:
            self.publish(sensor, topics)
        draft = self.folder / "draft"
        draft.write_text(path.read_text().replace(identity + "\n", ""))
        draft.replace(path)
        (record.hidden if at_broker else record.untrusted).add(identity)
        self._let_the_broker_read()
        self.publish((sensor + at_broker) % 3, topics)
        self.run_recorder()
        if mended:
            self._enrol({identity: record.rooms[identity]})

    @step(sensor=st.integers(1, 2))
    def revoke(self, sensor):
        identity, record = self.devices[sensor].identity, self.record
        if identity not in record.hidden | record.untrusted:
            for path in (self.allow, self.trust):
                self._succeed("remove", identity, "--allow", path)
            record.revoked.add(identity)
            self._let_the_broker_read()

    @step(name=followers)
    def stop_or_start(self, name):
        follower = self.followers[name]
        (follower.stop if follower.running else follower.start)()

    @step(sensor=sensors, topics=bursts)
    def mqtt_outage(self, sensor, topics):
        with self.lab.mqtt_frozen():
            self.publish(sensor, topics)
            if self.followers["bridge"].running:
                self._until_right(self._check_metrics)

    # The outputs

    def look(self):
        for name, check in (
            ("watch", self._check_watch),
            ("serve", self._check_page),
            ("bridge", self._check_metrics),
            ("bridge", self._check_mqtt),
        ):
            if self.followers[name].running:
                self._until_right(check)

    @step()
    def run_list(self):
        record, began = self.record, self.clock.time()
        result = self.lab.torpor("list", *self._source("list"), "--json")
        rows = [json.loads(line) for line in result.stdout.splitlines()]
        refused = any(row["cause"] for row in rows)
        expect(result.exit_code == refused, "list has the wrong exit code", result.output)
        record.check_causes("list", rows)
        shown = programs.shown_in_json(rows)
        record.check_states("list", shown, self.shown["list"], began, self.clock.time())
        self.listed |= record.held()
        for row in rows:
            if row["lost"] is not None:
                losses = row["lost"], row.get("unknown", 0)
                record.check_losses("list", row["identity"], self.listed, *losses)

    @step()
    def run_recorder(self):
        record, source = self.record, [self.broker.uri, self.archive, "--trust", self.trust]
        recorded = self.lab.torpor("archive", "record", *source, "--once")
        expect(recorded.exit_code in (0, 1), "the recorder fails", recorded.output)
        self.archived |= record.held()
        self._check_export()
        trust = ["--trust", self.trust] * (not record.untrusted & record.rooms.keys())
        result = self.lab.torpor("archive", "verify", self.archive, *trust)
        expect("refused" not in result.output, "verify refuses an honest past", result.output)
        absent = {
            topic
            for topic in record.present()
            if not self.archived.issuperset(record.values(topic))
        }
        named = set(re.findall(r"^missing: .*?(\w{32})/(\w+)", result.stdout, re.MULTILINE))
        expect(absent <= named, "verify hides expired readings", absent, result.output)
        expect(named <= record.expired, "verify invents expired readings", result.output)
        expect(result.exit_code == ("unread" in result.stdout), "verify has the wrong exit code")
        for identity in record.rooms:
            lost, unknown = (
                sum(map(int, re.findall(rf"{kind}: {identity} \D+(\d+) number", result.stdout)))
                for kind in ("gap", "unknown")
            )
            record.check_losses("verify", identity, self.archived, lost, unknown)

    def _check_export(self):
        export = ["archive", "export", self.archive, "--allow", self.trust]
        rows = programs.exported(self.lab.torpor(*export))
        values = sorted(int(row["value"]) for row in rows)
        expect(values == sorted(self.archived), "export differs", values, self.archived)
        for row in rows:
            room = self.record.sent[int(row["value"])].room
            expect(room in (None, row["location"]), "export has the wrong room", row, room)
        middle = datetime.fromtimestamp(
            self.record.sent[values[len(values) // 2]].latest if values else 0, timezone.utc
        )
        since = middle.strftime("%Y-%m-%dT%H:%M:%SZ")
        part = programs.exported(self.lab.torpor(*export, "--since", since))
        wanted = [row for row in rows if (row["time"] or row["received"]) >= since]
        expect(part == wanted, "export --since differs from the whole", part, wanted)

    def _check_watch(self):
        lines = self.followers["watch"].lines()
        self.record.check_stream("watch", [line for line in lines if "values" in line])
        for cause in (line["cause"] for line in lines if "cause" in line):
            expect(
                re.match("not listed|revoked|the broker has no key", cause), "watch refuses", cause
            )

    def _check_page(self):
        began = self.clock.time()
        rows = json.loads(self.followers["serve"].get("api/sensors"))["sensors"]
        self.record.check_causes("the page", rows)
        shown = programs.shown_in_json(rows)
        self.record.check_states("the page", shown, self.shown["page"], began, self.clock.time())

    def _check_metrics(self):
        began = self.clock.time()
        shown = programs.shown_in_metrics(self.followers["bridge"].get("metrics"))
        self.record.check_states("/metrics", shown, self.shown["metrics"], began, self.clock.time())

    def _check_mqtt(self):
        messages = [m for m in self.lab.messages if m.topic.startswith(self.folder.name + "/")]
        readings = [json.loads(message.payload) for message in messages if message.payload]
        self.record.check_stream("MQTT", readings, repeats=True)
        self.record.check_values("MQTT", programs.retained(messages), self.shown["MQTT"])

    # Helpers

    def _until_right(self, check):
        """Commands that follow the broker need a moment to learn of a change."""
        deadline, pause = time.monotonic() + self._patience, 0.01
        while time.monotonic() < deadline:
            with contextlib.suppress(Mismatch):
                return check()
            time.sleep(pause := min(2 * pause, 0.5))
        return check()

    def _source(self, name):
        return [self.broker.uri, "--trust", self.trust, "--pins", self.folder / f"{name}.pins"]

    def _succeed(self, *args, stdin=None):
        result = self.lab.torpor(*args, stdin=stdin)
        assert result.exit_code == 0, result.output

    def _enrol(self, rooms):
        rows = "".join(
            f"{identity},{identity[:6]} probe,{room}\n" for identity, room in rooms.items()
        )
        for path in (self.allow, self.trust):
            self._succeed("enroll", "-", "--allow", path, stdin="identity,name,location\n" + rows)
        self.record.rooms |= rooms
        self.record.hidden -= rooms.keys()
        self.record.untrusted -= rooms.keys()
        self._let_the_broker_read()

    def _let_the_broker_read(self):
        """It looks at its list between requests, once a second has passed."""
        self.lab.advance(2)
        for _ in range(3):
            self.client.get("/ps/log")

    def _run_broker(self, *args):
        command = [
            BIN / "torpor-broker",
            "--state",
            self.broker.state,
            "--allow",
            self.allow,
            *args,
        ]
        subprocess.run(
            command, env=self.lab.broker_clock.environment, check=True, capture_output=True
        )

    @contextlib.contextmanager
    def _broker_stopped(self):
        kill(self.broker.process)
        self.broker_up = False
        with programs.resetting(self.broker.port):
            yield
        self.broker.start()
        self.broker_up = True

    def _note_arrivals(self):
        """Reads the values out of the broker's new objects, with none of the product's code."""
        record = self.record
        for sequence, identity, name, _, data in self.client.log(after=self.logged):
            self.logged = sequence
            header, payload = wire.parts(data)
            single = header[wire.TYPE] == wire.READING
            values = [payload[0][2]] if single else [entry[2] for entry in payload[1]]
            for value in set(values) - record.arrived:
                if single and not self.ahead:
                    record.sent[value].dated = True
                    record.sent[value].room = record.rooms[identity.hex()]
            record.arrive((identity.hex(), name), values)


def run_histories(lab, count, number, patience=PATIENCE):
    """The outcomes of those that are long enough among the `count` histories of a seed."""
    outcomes = []
    chosen = settings(
        max_examples=count,
        stateful_step_count=STEPS,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(
        seed(number)(lambda: Site(lab, outcomes.append, patience)), settings=chosen
    )
    return outcomes
