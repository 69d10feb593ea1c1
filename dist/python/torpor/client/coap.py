"""CoAP requests with Echo (RFC 9175), blocks and observation, each bounded in time and size."""

import asyncio
import contextlib
import errno
import functools
import os
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import aiocoap  # type: ignore[import-untyped]

from torpor.client import failover
from torpor.client.address import Address
from torpor.client.transport import client_context
from torpor.errors import Unreachable
from torpor.text import printable

ANSWER_TIMEOUT = 20
SLOW_SECONDS = 2  # a broker that takes longer may have been replaced
BODY_MAX = 64 * 2**20
ATTEMPTS = 4
NOTIFICATIONS_MAX = 256
BLOCK_EXPONENT_MAX = 6

Successor = Callable[[], Awaitable[str]]


@dataclass(frozen=True, slots=True)
class Answer:
    code: str
    payload: bytes

    @property
    def ok(self) -> bool:
        return self.code.startswith("2.")

    @property
    def absent(self) -> bool:
        return self.code == "4.04"

    @property
    def unavailable(self) -> bool:
        return self.code == "5.03"

    def __str__(self) -> str:
        return printable(f"{self.code} {self.payload[:200].decode(errors='replace')}".strip())


class Connection:
    """Requests to one server, one at a time."""

    def __init__(self, context: Any, origin: str, successor: Successor | None = None) -> None:
        """`successor` waits until another broker of the site serves, and gives its origin."""
        self.origin = origin
        self._successor = successor
        self._context = context
        self._remote: Any = None
        self._host: str | None = None
        self._turn = asyncio.Lock()

    async def get(self, target: str) -> Answer:
        for _ in range(ATTEMPTS):
            _, response = await self._exchange(target, code=aiocoap.GET)
            if answer := await self._remaining_blocks(target, response):
                return answer
        raise Unreachable(f"{self.origin}{target} keeps changing while it is read")

    async def post(self, target: str, payload: bytes, content_format: int) -> Answer:
        _, response = await self._exchange(
            target, code=aiocoap.POST, payload=payload, content_format=content_format
        )
        return _answer(response)

    async def follow(self, target: str, poll: float) -> AsyncGenerator[Answer, None]:
        """The resource now, and again at each change.

        A server that restarts forgets its observers without a word. So a quiet resource is read
        every `poll` seconds, and a change that was not notified renews the observation.
        """
        last = None
        while True:
            async with self._observe(target) as notifications:
                while True:
                    answer, notified = await self._next_answer(target, notifications, poll)
                    if answer != last:
                        last = answer
                        yield answer
                        if not notified:
                            break

    async def _next_answer(
        self, target: str, notifications: "asyncio.Queue[Any]", poll: float
    ) -> tuple[Answer, bool]:
        waiting = asyncio.ensure_future(notifications.get())
        try:
            await asyncio.wait([waiting], timeout=poll)
        finally:
            notified = not waiting.cancel()
        if not notified:
            return await self.get(target), False
        response = waiting.result()
        if not _has_more(response):
            return _answer(response), True
        answer = await self.get(target)
        while not notifications.empty():  # they may be older than that answer
            notifications.get_nowait()
        return answer, True

    @contextlib.asynccontextmanager
    async def _observe(self, target: str) -> AsyncIterator["asyncio.Queue[Any]"]:
        request, response = await self._exchange(target, code=aiocoap.GET, observe=0)
        notifications: asyncio.Queue[Any] = asyncio.Queue(NOTIFICATIONS_MAX)
        notifications.put_nowait(response)

        async def gather() -> None:
            with contextlib.suppress(aiocoap.error.Error):  # the next poll will find out
                async for notification in request.observation:
                    if notifications.full():
                        notifications.get_nowait()
                    notifications.put_nowait(notification)

        gathering = asyncio.create_task(gather())
        try:
            yield notifications
        finally:
            gathering.cancel()
            if not request.observation.cancelled:
                request.observation.cancel()

    async def _remaining_blocks(self, target: str, first: Any) -> Answer | None:
        """None if the resource changed between two blocks."""
        body = bytearray(first.payload)
        response = first
        while _has_more(response):
            if len(body) > BODY_MAX or not response.payload:
                raise Unreachable(f"{self.origin}{target} has no end")
            exponent = min(response.opt.block2.size_exponent, BLOCK_EXPONENT_MAX)
            wanted = (len(body) >> (exponent + 4), False, exponent)
            _, response = await self._exchange(target, code=aiocoap.GET, block2=wanted)
            block = response.opt.block2
            if block is None or block.start != len(body) or response.opt.etag != first.opt.etag:
                return None
            body += response.payload
        return Answer(first.code.dotted, bytes(body))

    async def _exchange(self, target: str, **fields: Any) -> tuple[Any, Any]:
        async with self._turn:
            request, response = await self._send(target, fields)
            if response.code == aiocoap.UNAUTHORIZED and response.opt.echo:
                return await self._send(target, fields | {"echo": response.opt.echo})
            return request, response

    async def _send(self, target: str, fields: dict[str, Any]) -> tuple[Any, Any]:
        if self._remote is None:
            message = aiocoap.Message(uri=self.origin + target, **fields)
            self._host = message.opt.uri_host
        else:  # saves parsing the URI and resolving the name again; no target needs escapes
            path, _, query = target.partition("?")
            options = {"uri_path": path.split("/")[1:], "uri_query": query.split("&") * bool(query)}
            message = aiocoap.Message(uri_host=self._host, **options, **fields)
            message.remote = self._remote
        request = self._context.request(message, handle_blockwise=False)
        # An abandoned request is left to end by itself: aiocoap fails on one cancelled too late.
        request.response.add_done_callback(_dismiss)
        await self._wait_for(request.response)
        try:
            response = request.response.result()
        except (aiocoap.error.Error, OSError) as error:
            cause = _why_unreachable(self.origin, message.remote, error.__cause__ or error)
            raise Unreachable(f"cannot reach {self.origin}: {cause}") from None
        self._remote = response.remote
        return request, response

    async def _wait_for(self, response: "asyncio.Future[Any]") -> None:
        async def answered() -> None:
            await asyncio.wait([response])

        async def replaced(successor: Successor) -> None:
            raise Unreachable(f"{await successor()} has taken over from {self.origin}")

        await asyncio.wait([response], timeout=SLOW_SECONDS if self._successor else ANSWER_TIMEOUT)
        if self._successor and not response.done():
            jobs = [answered(), replaced(self._successor)]
            await failover.first_to_end(jobs, ANSWER_TIMEOUT - SLOW_SECONDS)
        if not response.done():
            raise Unreachable(f"no answer from {self.origin} in {ANSWER_TIMEOUT} s")


def _why_unreachable(origin: str, remote: Any, error: BaseException) -> str:
    """A name may stand for another address than the one that the broker listens on."""
    if not isinstance(error, ConnectionRefusedError):
        return str(error)
    cause, named = os.strerror(errno.ECONNREFUSED), urlsplit(origin)
    tried = urlsplit(f"//{remote.hostinfo}").hostname
    if tried != named.hostname:
        cause += f" at {tried}"
    if tried != "::1" and named.hostname in ("localhost", "127.0.0.1"):
        cause += f"; a broker's default address is {named.scheme}://[::1]:{named.port}"
    return cause


def _dismiss(response: "asyncio.Future[Any]") -> None:
    if not response.cancelled():
        response.exception()


def _has_more(response: Any) -> bool:
    return response.opt.block2 is not None and bool(response.opt.block2.more)


def _answer(response: Any) -> Answer:
    return Answer(response.code.dotted, bytes(response.payload))


async def _serving(address: Address, origins: list[str], causes: dict[str, str]) -> str:
    """Waits until one of these brokers serves. Meanwhile `causes` says why each does not."""

    async def wait_for(origin: str) -> str:
        while True:
            try:
                async with client_context(origin, address.credentials) as context:
                    connection = Connection(context, origin)
                    while (answer := await connection.get("/ps/log")).unavailable:
                        causes[origin] = f"{origin} answers {answer}"
                        await asyncio.sleep(failover.PAUSE_SECONDS)
                    return origin
            except Unreachable as error:
                causes[origin] = error.message
            await asyncio.sleep(failover.PAUSE_SECONDS)

    return await failover.first_to_end(map(wait_for, origins)) or ""


@contextlib.asynccontextmanager
async def connect(site: Address | str) -> AsyncIterator[Connection]:
    """To the site's broker, or of several to the one that serves."""
    address = Address(site) if isinstance(site, str) else site
    origin, successor = address.origin, None
    if address.standbys:
        causes = {each: f"no answer from {each}" for each in address.origins}
        search = _serving(address, list(causes), causes)
        origin = await failover.first_to_end([search], failover.TAKEOVER_SECONDS) or ""
        if not origin:
            raise failover.NoneServes("; ".join(causes.values()))
        others = [each for each in address.origins if each != origin]
        successor = functools.partial(_serving, address, others, {})
    async with client_context(origin, address.credentials) as context:
        yield Connection(context, origin, successor)
