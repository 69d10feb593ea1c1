"""What `torpor serve` answers. doc/dashboard.md lists it."""

import asyncio
import time
from collections import Counter
from importlib import resources

from aiohttp import web
from aiohttp.typedefs import Handler

from torpor.client.address import Topic
from torpor.signed.envelope import parse
from torpor.signed.lineage import Lineage
from torpor.signed.readings import Type
from torpor.subscriber.events import Reading
from torpor.subscriber.formats import as_object
from torpor.subscriber.overview import Overview
from torpor.subscriber.views import SensorView, TopicView
from torpor.text import to_json
from torpor.web.plot import plot_svg

COSE_SIGN1 = 'application/cose; cose-type="cose-sign1"'
STATIC = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}


def _json(item: object, content_type: str = "application/json") -> web.Response:
    return web.Response(text=to_json(item) + "\n", content_type=content_type)


def _binary(data: bytes, content_type: str) -> web.Response:
    return web.Response(body=data, headers={"Content-Type": content_type})


def _static(name: str, content_type: str) -> Handler:
    text = (resources.files("torpor.web") / name).read_text(encoding="utf-8")

    async def handler(_: web.Request) -> web.Response:
        return web.Response(text=text, content_type=content_type)

    return handler


def _whole_number(request: web.Request, name: str, default: int) -> int:
    text = request.query.get(name, str(default))
    if not text.isdecimal() or len(text) > 9:
        raise web.HTTPBadRequest(text=f"{name} must be a whole number\n")
    return int(text)


class Site:
    def __init__(self, overview: Overview) -> None:
        self._overview = overview
        self._drawing = asyncio.Lock()  # matplotlib is not thread-safe

    def routes(self) -> list[web.RouteDef]:
        return [
            *(web.get(path, _static(*file)) for path, file in STATIC.items()),
            web.get("/api/sensors", self._sensors),
            web.get("/api/sensors/{identity}", self._sensor),
            web.get("/api/sensors/{identity}/{topic}", self._readings),
            web.get("/signed/{identity}/{topic}", self._signed),
            web.get("/keys/{identity}", self._key),
            web.get(r"/keys/{identity}/{number:[1-9][0-9]?}", self._succession),
            web.get("/plot/{identity}/{topic}/{field}", self._plot),
        ]

    async def _sensors(self, request: web.Request) -> web.Response:
        everyone = [sensor.status() for sensor in self._overview.everyone()]
        words, state = request.query.get("q", "").casefold(), request.query.get("state")
        found = [
            status
            for status in everyone
            if words in self._searchable(status.sensor) and (not state or state in status.states)
        ]
        page = found[_whole_number(request, "offset", 0) :]
        page = page[: _whole_number(request, "limit", len(page))]
        return _json(
            {
                "broker_up": self._overview.broker_up,
                "total": len(everyone),
                "found": len(found),
                "states": Counter(word for status in everyone for word in status.states),
                "sensors": [self._overview.describe(status) for status in page],
            }
        )

    async def _sensor(self, request: web.Request) -> web.Response:
        return _json(self._overview.describe(self._find_sensor(request).status()))

    async def _readings(self, request: web.Request) -> web.Response:
        sensor, view = self._find_sensor(request), self._find_topic(request)
        assert sensor.trust is not None
        topic = Topic(sensor.identity, request.match_info["topic"])
        return _json(
            [
                as_object(
                    Reading(topic, point.sample, sensor.trust, point.received, point.late),
                    self._overview.label(sensor, point.time),
                )
                for point in view.points
            ]
        )

    async def _signed(self, request: web.Request) -> web.Response:
        data = self._find_topic(request).original
        return _binary(data, "application/jose" if parse(data).is_jws else COSE_SIGN1)

    async def _key(self, request: web.Request) -> web.Response:
        return _json(self._find_lineage(request).keys[-1].to_jwk(), "application/jwk+json")

    async def _succession(self, request: web.Request) -> web.Response:
        for link in self._find_lineage(request).successions:
            if link.number == int(request.match_info["number"]):
                return _binary(link.original, COSE_SIGN1)
        raise web.HTTPNotFound(text="no such succession\n")

    async def _plot(self, request: web.Request) -> web.Response:
        found = [
            (point.time or time.time(), value)
            for point in self._find_topic(request).points
            for value in point.sample.values
            if value.name == request.match_info["field"]
        ]
        points = [(moment, float(v.number)) for moment, v in found if v.number is not None]
        if not points:
            raise web.HTTPNotFound(text="no such field of numbers or booleans\n")
        is_boolean = all(value.type is Type.BOOLEAN for _, value in found)
        async with self._drawing:
            return _binary(await asyncio.to_thread(plot_svg, points, is_boolean), "image/svg+xml")

    def _searchable(self, sensor: SensorView) -> str:
        label = self._overview.label(sensor)
        return f"{sensor.identity} {label.name} {label.location}".casefold()

    def _find_sensor(self, request: web.Request) -> SensorView:
        sensor = self._overview.find(request.match_info["identity"].lower())
        if sensor is None:
            raise web.HTTPNotFound(text="no such sensor\n")
        return sensor

    def _find_topic(self, request: web.Request) -> TopicView:
        view = self._find_sensor(request).topics.get(request.match_info["topic"])
        if view is None or not view.original:
            raise web.HTTPNotFound(text="no good reading under this topic\n")
        return view

    def _find_lineage(self, request: web.Request) -> Lineage:
        pinned = self._overview.pins.sensors.get(self._find_sensor(request).identity)
        if pinned is None or pinned.lineage is None:
            raise web.HTTPNotFound(text="no good key for this sensor\n")
        return pinned.lineage
