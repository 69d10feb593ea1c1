"""An HTTP server whose pages can load nothing from elsewhere."""

import contextlib
import ipaddress
import ssl
from collections.abc import AsyncIterator

from aiohttp import web
from aiohttp.typedefs import Handler

from torpor.errors import Unusable
from torpor.text import say
from torpor.web.password import Password

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
SHUTDOWN_SECONDS = 1


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@contextlib.asynccontextmanager
async def listening(
    routes: list[web.RouteDef],
    host: str,
    port: int,
    tls: ssl.SSLContext | None = None,
    *,
    password: Password | None = None,
    private: bool = False,
) -> AsyncIterator[None]:
    """`private` says that the routes show decrypted readings."""
    local = _is_loopback(host)
    if private and not local and password is None:
        raise Unusable(
            f"anyone who can reach {host} could read the private readings; "
            "give --password-file, or listen on loopback"
        )

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Otherwise any web site could point its own name at loopback and read the answers.
        asked = request.host.rpartition(":")[0] if request.host[-1:] != "]" else ""
        name = (asked or request.host).strip("[]").lower()
        if local and tls is None and not _is_loopback(name):
            raise web.HTTPMisdirectedRequest(text="ask for localhost or a loopback address\n")
        if password:
            password.check(request)
        response = await handler(request)
        response.headers.update(HEADERS)
        return response

    application = web.Application(middlewares=[guard])
    application.add_routes(routes)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=SHUTDOWN_SECONDS)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port, ssl_context=tls).start()
        shown = f"[{host}]" if ":" in host else host
        say(f"listening on http{'s' if tls else ''}://{shown}:{runner.addresses[0][1]}/")
        if not local and password is None:
            say("anyone who can reach that address can read the sensors' values")
        elif not local and tls is None:
            say("without HTTPS, the password and the values cross the network in the clear")
        yield
    finally:
        await runner.cleanup()
