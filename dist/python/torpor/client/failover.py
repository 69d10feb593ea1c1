"""Rides out a takeover, in which a site's standby broker replaces the active one."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any, TypeVar

from torpor.client.address import Address
from torpor.errors import Unreachable

TAKEOVER_SECONDS = 15
PAUSE_SECONDS = 0.5

Result = TypeVar("Result")


class Unavailable(Unreachable):
    """The broker answers 5.03: it stands by, or its database is away."""


class NoneServes(Unreachable):
    """No address of the site has served for as long as a takeover may last."""


async def persist(
    address: Address, job: Callable[[], Awaitable[Result]], *, reached: bool = False
) -> Result:
    """Runs `job` again for as long as a takeover may last, unless its failure cannot be one.

    Say `reached` if the broker has answered before: at a shared address, only that is a sign.
    """
    deadline = None
    while True:
        try:
            return await job()
        except Unreachable as error:
            reached |= isinstance(error, Unavailable) or bool(address.standbys)
            deadline = deadline or time.monotonic() + TAKEOVER_SECONDS
            if not reached or isinstance(error, NoneServes) or time.monotonic() > deadline:
                raise
        await asyncio.sleep(PAUSE_SECONDS)


async def first_to_end(
    jobs: Iterable[Coroutine[Any, Any, Result]], timeout: float | None = None
) -> Result | None:
    """The result of the job that ends first, or None at the timeout. The others are cancelled."""
    tasks = list(map(asyncio.create_task, jobs))
    try:
        done, _ = await asyncio.wait(tasks, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        return done.pop().result() if done else None
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
