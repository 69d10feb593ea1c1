"""Remembers which topics were private, so that one that turns clear does not go unnoticed."""

import sqlite3

from torpor.client.address import Topic
from torpor.signed.readings import Privacy
from torpor.subscriber.events import Reading
from torpor.subscriber.pins import sortable

TABLE = """
CREATE TABLE IF NOT EXISTS private_topics (identity, topic, counter, PRIMARY KEY (identity, topic))
"""


class PrivateTopics:
    """Each with the counter from which it is known to be private. Only a change is written."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        db.execute(TABLE)
        rows = db.execute("SELECT identity, topic, counter FROM private_topics")
        self._since = {Topic(identity, name): int(counter) for identity, name, counter in rows}

    def turns_clear(self, reading: Reading) -> bool:
        """Takes note of the reading. True for the first clear one after private ones."""
        topic, counter = reading.topic, reading.sample.counter
        since = self._since.get(topic)
        if reading.sample.privacy is not Privacy.CLEAR:
            if since is None:
                self._since[topic] = counter
                self._write(
                    "REPLACE INTO private_topics VALUES (?, ?, ?)", *topic, sortable(counter)
                )
            return False
        if since is None or counter < since:
            return False
        del self._since[topic]
        self._write("DELETE FROM private_topics WHERE identity=? AND topic=?", *topic)
        return True

    def _write(self, statement: str, *values: str) -> None:
        with self._db:
            self._db.execute(statement, values)
