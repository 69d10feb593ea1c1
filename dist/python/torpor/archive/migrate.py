"""Copies an archive from one database to another, with its keys and its recorders' places."""

from torpor.archive import schema
from torpor.archive.database import open_archive
from torpor.archive.location import Location, Url
from torpor.archive.recorder import add_tables, fill_tables
from torpor.archive.store import Store
from torpor.errors import Refused


def _remedy(target: Location) -> str:
    if not isinstance(target, Url):
        return "Archives cannot be merged, so name a new file"
    return (
        "Archives cannot be merged, so name another database. Or stop its recorders, save what it "
        "holds with `torpor migrate URL FILE`, and run DROP SCHEMA torpor_archive CASCADE there"
    )


def copy_archive(origin: Location, target: Location) -> int:
    """All or nothing, into an empty target. Returns the number of objects."""
    with open_archive(origin, read_only=True) as old, old.snapshot():
        if old.has_recorder():
            raise Refused(f"a recorder is writing to {origin}; stop it first. Nothing was copied")
        tables = [table for table in schema.TABLES if table in Store(old).tables]
        with open_archive(target) as new, new:
            add_tables(new)
            used = (t for t in schema.TABLES if t != "total")
            if any(new.value(f"SELECT 1 FROM {table} LIMIT 1") for table in used):
                raise Refused(f"{target} is not empty; nothing was copied. {_remedy(target)}")
            new.execute("DELETE FROM total")
            for table in tables:
                new.load(table, old.dump(table))
            fill_tables(new, schema.TABLES.keys() - tables)
            return int(new.value("SELECT count(*) FROM objects"))
