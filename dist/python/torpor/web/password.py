"""The password that guards an HTTP server, asked for by Basic authentication (RFC 7617)."""

import base64
import hashlib
import hmac
import math
import time
import unicodedata
from pathlib import Path

import click
from aiohttp import hdrs, web

from torpor.errors import Unusable
from torpor.parameters import EXISTING_FILE
from torpor.site.files import read_text

LENGTH_MIN = 8
GUESSES_MAX = 10  # from one address in each round
ROUND_SECONDS = 60
CHALLENGE = {"WWW-Authenticate": 'Basic realm="Torpor", charset="UTF-8"'}


def _digest(text: str) -> bytes:
    return hashlib.sha256(unicodedata.normalize("NFC", text).encode()).digest()


def _offered(authorization: str) -> str:
    scheme, _, encoded = authorization.partition(" ")
    try:
        pair = base64.b64decode(encoded).decode() if scheme.lower() == "basic" else ""
    except ValueError:
        return ""
    return pair.partition(":")[2]


class Password:
    """Any user name goes with it."""

    def __init__(self, path: Path) -> None:
        lines = [line.strip() for line in read_text(path).splitlines() if line.strip()]
        if len(lines) != 1 or len(lines[0]) < LENGTH_MIN:
            raise Unusable(
                f"{path} must hold one line, a password of {LENGTH_MIN} or more characters"
            )
        self._digest = _digest(lines[0])
        self._guesses: dict[str | None, set[bytes]] = {}
        self._round_ends = 0.0

    def check(self, request: web.Request) -> None:
        now = time.monotonic()
        if now >= self._round_ends:
            self._guesses, self._round_ends = {}, now + ROUND_SECONDS
        if len(self._guesses.get(request.remote, ())) >= GUESSES_MAX:
            wait = str(math.ceil(self._round_ends - now))
            raise web.HTTPTooManyRequests(
                text=f"too many wrong passwords; wait {wait} s\n", headers={"Retry-After": wait}
            )
        offered = _digest(_offered(request.headers.get(hdrs.AUTHORIZATION, "")))
        if not hmac.compare_digest(offered, self._digest):
            # A page or a scraper that repeats an old password has made only one guess.
            self._guesses.setdefault(request.remote, set()).add(offered)
            raise web.HTTPUnauthorized(text="this needs the password\n", headers=CHALLENGE)


password_option = click.option(
    "--password-file",
    "password",
    type=EXISTING_FILE,
    callback=lambda _context, _parameter, path: path and Password(path),
    help="Answer over HTTP only with the password in this file, under any user name.",
)
