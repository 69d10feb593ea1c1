"""What a bridge has left on an MQTT server, so that a later run can renew it or take it down."""

import sqlite3

from torpor.bridge.home_assistant import Entity
from torpor.signed.readings import Type

SCHEMA = """
CREATE TABLE IF NOT EXISTS announced
    (reader, sensor, topic, field, unit, PRIMARY KEY (reader, sensor, topic, field));
"""


class Announced:
    """Names and units, and never a value, which may be private."""

    def __init__(self, db: sqlite3.Connection, reader: str) -> None:
        self._db = db
        self._reader = reader
        self.sensors: dict[str, dict[tuple[str, str], Entity]] = {}
        db.executescript(SCHEMA)
        query = "SELECT sensor, topic, field, unit FROM announced WHERE reader=?"
        for sensor, topic, field, unit in db.execute(query, [reader]):
            entity = Entity(topic, field, unit if isinstance(unit, str) else Type(unit))
            self.sensors.setdefault(sensor, {})[entity.key] = entity

    def add(self, sensor: str, entity: Entity) -> Entity | None:
        """Returns the entity that it displaces, if a field has changed its unit or type."""
        entities = self.sensors.setdefault(sensor, {})
        if (known := entities.get(entity.key)) == entity:
            return None
        entities[entity.key] = entity
        row = (self._reader, sensor, *entity.key, entity.unit)
        self._db.execute("REPLACE INTO announced VALUES (?, ?, ?, ?, ?)", row)
        return known

    def forget(self, sensor: str) -> None:
        del self.sensors[sensor]
        query = "DELETE FROM announced WHERE reader=? AND sensor=?"
        self._db.execute(query, (self._reader, sensor))

    def commit(self) -> None:
        self._db.commit()
