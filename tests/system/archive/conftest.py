from pathlib import Path

import psycopg
import pytest

from support.mock_broker import Signer
from system.archive.helpers import DAY, NEW_YEAR, record
from system.tools.conftest import mock, own_folders  # noqa: F401
from system.tools.conftest import torpor as plain_torpor  # noqa: F401
from torpor.archive.database import open_archive
from torpor.archive.location import Url


@pytest.fixture(scope="session")
def reused_database(postgres):
    return postgres.database()


@pytest.fixture
def url(reused_database):
    """Of a database without an archive. Emptying one is much quicker than making one."""
    with psycopg.connect(reused_database) as connection:
        connection.execute("DROP SCHEMA IF EXISTS torpor_archive CASCADE")
    return reused_database


@pytest.fixture
def aliases():
    return {}


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request, aliases):
    """Runs a test twice; the second time, the word `site.db` stands for a URL."""
    if request.param == "sqlite":
        return Path("site.db")
    aliases["site.db"] = request.getfixturevalue("url")
    return Url(aliases["site.db"])


@pytest.fixture
def torpor(plain_torpor, aliases):  # noqa: F811
    return lambda *args, **how: plain_torpor(*(aliases.get(word, word) for word in args), **how)


@pytest.fixture
def edit(either_database):
    def run(*statements):
        with open_archive(either_database) as db, db:
            for statement in statements:
                db.execute(statement)

    return run


@pytest.fixture
def query(either_database):
    def run(statement):
        with open_archive(either_database, read_only=True) as db:
            return db.rows(statement)

    return run


@pytest.fixture
def daily(mock, torpor):  # noqa: F811
    """An archive with the readings 1 to 5, on those days of January."""
    sensor = Signer()
    for day in range(1, 6):
        mock.now = NEW_YEAR + (day - 1) * DAY
        mock.publish(sensor, sensor.reading(day, str(day)))
    Path("allow").write_text(sensor.identity + "\n")
    record(torpor, mock)
    return sensor
