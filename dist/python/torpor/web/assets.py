"""The page's own files, and those of dygraphs, which draws its plots."""

from pathlib import Path

from aiohttp import web

from torpor.text import say

STATIC = Path(__file__).with_name("static")
# `make wheel` puts a copy among the page's files, for machines without Debian's libjs-dygraphs.
DYGRAPHS = Path("/usr/share/javascript/dygraphs/dygraph.min.js")
TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def _route(address: str, file: Path) -> web.RouteDef:
    body = file.read_bytes()

    async def handler(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=TYPES[file.suffix], charset="utf-8")

    return web.get(address, handler)


def asset_routes() -> list[web.RouteDef]:
    found = [DYGRAPHS, *STATIC.iterdir()]
    files = {file.name: file for file in found if file.suffix in TYPES and file.exists()}
    if DYGRAPHS.name not in files:
        say(f"the page has no plots without {DYGRAPHS}; install libjs-dygraphs")
    index = files.pop("index.html")
    return [_route("/", index), *(_route(f"/{name}", file) for name, file in files.items())]
