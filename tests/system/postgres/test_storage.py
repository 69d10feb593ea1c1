"""The storage interface on SQLite and on PostgreSQL, against one model."""

import collections
import contextlib
import copy
import errno
import random
import subprocess

import pytest

from support.paths import built
from support.pubsub import run

HISTORY = 5
OWN = EVERY = -1
TOPICS = [(0, 0), (0, 31), (3, 1), (7, 0)]
ITEMS = [(0, 0), (0, 255), (3, 75), (7, 0)]
Row = collections.namedtuple("Row", "sequence text")


class Storage:
    def __init__(self, process):
        self._process = process

    def ask(self, *words):
        print(*words, file=self._process.stdin, flush=True)
        *values, result = self._process.stdout.readline().split()
        return int(result), values

    def do(self, *words):
        result, values = self.ask(*words)
        assert result == 0, words
        return values


@contextlib.contextmanager
def opened(state):
    driver = built("tests/system/postgres/storage_driver.c")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(driver, **pipes) as process:
        storage = Storage(process)
        storage.do("open", state, HISTORY)
        yield storage
    assert process.returncode == 0


class Model:
    def __init__(self):
        self.items = {}
        self.rows = {topic: [] for topic in TOPICS}
        self.served = {}
        self.newest = 0

    def change(self, storage, draw):
        value, topic = draw.randbytes(draw.choice([0, 1, 150, 1024])).hex(), draw.choice(TOPICS)
        if (chance := draw.random()) < 0.2:
            item = draw.choice(ITEMS)
            storage.do("put", *item, value or "-")
            self.items[item] = value
        elif chance < 0.23:
            storage.do("drop", *topic)
            self.rows[topic], self.served[topic] = [], None
        else:
            # One topic is seldom renewed, so that what it serves grows older than the history.
            counter, latest = draw.getrandbits(64), draw.random() < (0.7 if topic[0] else 0.1)
            storage.do("append", *topic, counter, int(latest), value or "-")
            sequence, rows = int(storage.do("newest")[0]), self.rows[topic]
            assert sequence > self.newest
            previous = rows[-1].sequence if rows else 0
            columns = [sequence, previous, *topic, counter, counter // 2, counter // 3, value]
            rows.append(Row(sequence, ",".join(map(str, columns))))
            self.newest = sequence
            if latest:
                self.served[topic] = rows[-1]

    def check_values(self, storage):
        for item in ITEMS:
            value = self.items.get(item)
            assert storage.ask("get", *item) == ((0, [value]) if value else (-errno.ENOENT, []))
        for topic, rows in self.rows.items():
            newest, row = str(rows[-1].sequence if rows else 0), self.served.get(topic)
            wanted = (0, [row.text, newest]) if row else (-errno.ENOENT, [newest])
            assert storage.ask("latest", *topic) == wanted

    def kept(self, topic):
        return sorted({*self.rows[topic][-HISTORY:], self.served.get(topic)} - {None})

    def check_history(self, storage, draw):
        everything = sorted(row for topic in TOPICS for row in self.kept(topic))
        after = draw.choice([0, 2**64 - 1, *(row.sequence for row in everything)])

        def past(rows):
            return [row.text for row in rows if row.sequence > after]

        assert storage.do("history", EVERY, 0, after) == past(everything)
        for topic, rows in self.rows.items():
            # A topic's own history may leave out a served row that is older than all the others.
            either = past(rows[-HISTORY:]), past(self.kept(topic))
            assert storage.do("history", *topic, after) in either
        assert int(storage.do("newest")[0]) == self.newest


def live(storage, state, model, draw, commits):
    """Commits, and now and then loses what was not committed. Returns what is durable."""
    storage.do("put", OWN, 0, "11" * 64)
    storage.do("commit")
    for _ in range(commits):
        durable = copy.deepcopy(model)
        for _ in range(draw.choice([1, 3, 20])):
            model.change(storage, draw)
        model.check_values(storage)
        if draw.random() < 0.15:
            storage.do("close")
            storage.do("open", state, HISTORY)
            model = durable
        else:
            storage.do("commit")
        model.check_values(storage)
        model.check_history(storage, draw)
    return model


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_the_storage_agrees_with_the_model(database, request, tmp_path):
    state = tmp_path / "db" if database == "sqlite" else request.getfixturevalue("database_url")
    with opened(state) as storage:
        live(storage, state, Model(), random.Random(1), 40)


def test_it_still_agrees_after_moving_there_and_back(postgres, database_url, tmp_path):
    model, draw, file = Model(), random.Random(2), tmp_path / "broker.db"
    for state, place, goal in [
        (file, tmp_path, database_url),
        (database_url, database_url, tmp_path),
    ] * 2:
        with opened(state) as storage:
            model.check_values(storage)
            model.check_history(storage, draw)
            model = live(storage, state, model, draw, 8)
            # The highest sequence number must not be forgotten with its row.
            storage.do("append", *TOPICS[0], 1, 1, "00")
            storage.do("drop", *TOPICS[0])
            storage.do("commit")
            model.rows[TOPICS[0]], model.served[TOPICS[0]] = [], None
            model.newest = int(storage.do("newest")[0])
        run("torpor-broker", "--state", place, "--move-to", goal)


def test_postgresql_holds_no_more_rows_than_the_history(postgres, database_url):
    with opened(database_url) as storage:
        model = live(storage, database_url, Model(), random.Random(3), 20)
    count = postgres.sql("SELECT count(*) FROM torpor_broker.log", database_url)
    assert int(count) == sum(len(model.kept(topic)) for topic in TOPICS)


@pytest.mark.parametrize("fence", ["another claim", "the epoch alone"])
def test_a_writer_that_was_replaced_commits_nothing(postgres, database_url, fence):
    with opened(database_url) as old:
        old.do("put", 0, 0, "01")
        old.do("commit")
        old.do("put", 0, 0, "02")
        old.do("append", 0, 0, 1, 1, "02")
        if fence == "another claim":
            with opened(database_url):
                pass
        else:
            postgres.sql("UPDATE torpor_broker.sites SET epoch = epoch + 1", database_url)
        assert old.ask("commit") == old.ask("get", 0, 0) == (-errno.EIO, [])
    with opened(database_url) as new:
        assert (new.do("get", 0, 0), new.do("history", EVERY, 0, 0)) == (["01"], [])
