"""An aiocoap context for one URI's scheme."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import urlsplit

import aiocoap  # type: ignore[import-untyped]

from torpor.client.credentials import Credentials
from torpor.client.failover import first_to_end
from torpor.errors import Unreachable

HANDSHAKE_TIMEOUT = 20
TRANSPORTS = {"coap": "udp6", "coap+tcp": "tcpclient", "coaps+tcp": "tlsclient"}


async def _over_dtls(origin: str, credentials: Credentials) -> Any:
    from torpor.client.dtls import Session  # slow to load

    parts = urlsplit(origin)
    opening = Session.open(parts.hostname or "", parts.port or 0, credentials)
    try:
        # Before Python 3.12, asyncio.wait_for drops a cancellation that comes as its job ends.
        session = await first_to_end([opening], HANDSHAKE_TIMEOUT)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise Unreachable(f"cannot reach {origin}: {cause}") from None
    if session is None:
        advice = "; a wrong secret gets none either" * bool(credentials.shared_keys)
        raise Unreachable(f"no answer from {origin} in {HANDSHAKE_TIMEOUT} s{advice}")
    context = aiocoap.Context(loop=asyncio.get_running_loop(), loggername="coap")
    await context._append_tokenmanaged_messagemanaged_transport(session.attach)
    return context


@contextlib.asynccontextmanager
async def client_context(origin: str, credentials: Credentials) -> AsyncIterator[Any]:
    logging.getLogger("coap").setLevel(logging.CRITICAL)  # its errors reach us as exceptions
    scheme = urlsplit(origin).scheme
    if scheme == "coaps":
        context = await _over_dtls(origin, credentials)
    else:
        context = await aiocoap.Context.create_client_context(transports=[TRANSPORTS[scheme]])
        # aiocoap's own credentials cannot hold a client's certificate.
        context.client_credentials.ssl_client_context = lambda *_: credentials.tls_context()
    try:
        yield context
    finally:
        await context.shutdown()
