"""What the pins ask of a database. An archive keeps them too, and may be in PostgreSQL."""

from collections.abc import Iterable
from typing import Any, Protocol


class Sql(Protocol):
    """A `with` block commits at its end. Statements must suit SQLite and PostgreSQL alike."""

    def execute(self, query: str, values: Any = (), /) -> Iterable[Any]: ...

    def __enter__(self) -> object: ...

    def __exit__(self, kind: Any, error: Any, trace: Any, /) -> Any: ...
