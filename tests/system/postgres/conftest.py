import pytest

from support.postgres import PATIENT
from support.takeover import Member


@pytest.fixture
def join(spawn, database_url):
    """Starts one more broker on the database. It takes over only from one that has ended."""
    return lambda *flags: Member(spawn, database_url, *PATIENT, *flags)
