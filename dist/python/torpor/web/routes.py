"""What `torpor serve` answers. doc/spec/http.md lists it."""

import asyncio
import math
import time
from collections import Counter

from aiohttp import web

from torpor.client.address import Topic
from torpor.signed.envelope import parse
from torpor.signed.lineage import Lineage
from torpor.signed.readings import TIME_MAX
from torpor.subscriber.events import Reading
from torpor.subscriber.formats import as_object
from torpor.subscriber.overview import Overview
from torpor.subscriber.sites import Sites
from torpor.subscriber.views import SensorView, Status, TopicView
from torpor.text import to_json
from torpor.web.assets import asset_routes
from torpor.web.listing import COLUMNS, Query, Row, ordered
from torpor.web.plot import plot_svg
from torpor.web.records import Records
from torpor.web.series import between, thinned

COSE_SIGN1 = 'application/cose; cose-type="cose-sign1"'
DOTS_DEFAULT = 1000
DOTS_MAX = 10_000
PICTURE_DOTS = 600
NO_FIELD = "no such field of numbers or booleans\n"


def _json(item: object, content_type: str = "application/json") -> web.Response:
    return web.Response(text=to_json(item) + "\n", content_type=content_type)


def _binary(data: bytes, content_type: str) -> web.Response:
    return web.Response(body=data, headers={"Content-Type": content_type})


def _whole_number(request: web.Request, name: str, default: int) -> int:
    text = request.query.get(name, str(default))
    if not text.isdecimal() or len(text) > len(str(TIME_MAX)):
        raise web.HTTPBadRequest(text=f"{name} must be a whole number\n")
    return int(text)


class Site:
    def __init__(self, overview: Overview, sites: Sites, records: Records) -> None:
        self._sites = sites
        self._records = records
        self._overview = overview
        self._drawing = asyncio.Lock()  # matplotlib is not thread-safe

    def routes(self) -> list[web.RouteDef]:
        return [
            *asset_routes(),
            web.get("/api/sensors", self._sensors),
            web.get("/api/sensors/{identity}", self._sensor),
            web.get("/api/sensors/{identity}/{topic}", self._readings),
            web.get("/api/plot/{identity}/{topic}/{field}", self._series),
            web.get("/signed/{identity}/{topic}", self._signed),
            web.get("/keys/{identity}", self._key),
            web.get(r"/keys/{identity}/{number:[1-9][0-9]?}", self._succession),
            web.get("/plot/{identity}/{topic}/{field}", self._plot),
        ]

    async def _sensors(self, request: web.Request) -> web.Response:
        sort = request.query.get("sort", "name")
        if (column := sort.removeprefix("-")) not in COLUMNS:
            raise web.HTTPBadRequest(text=f"sort must be one of {', '.join(COLUMNS)}\n")
        down = self._sites.down
        everyone = [self._row(sensor, all_up=not down) for sensor in self._overview.everyone()]
        query, state = Query(request.query.get("q", "")), request.query.get("state")
        identity = request.query.get("identity", "").lower()
        found = [
            row
            for row in everyone
            if identity in ("", row.status.sensor.identity)
            and (not state or state in row.status.states)
            and row.matches(query)
        ]
        page = ordered(found, column, falling=sort != column)[_whole_number(request, "offset", 0) :]
        page = page[: _whole_number(request, "limit", len(page))]
        return _json(
            {
                "broker_up": self._overview.broker_up,
                "brokers_down": down,
                "complete": self._overview.surveyed,
                "has_archive": self._records.archive is not None,
                "total": len(everyone),
                "found": len(found),
                "in_trouble": sum(bool(row.status.alarms) for row in everyone),
                "states": Counter(word for row in everyone for word in row.status.states),
                "sensors": [self._describe(row.status) for row in page],
            }
        )

    async def _sensor(self, request: web.Request) -> web.Response:
        return _json(self._describe(self._find_sensor(request).status()))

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

    async def _series(self, request: web.Request) -> web.Response:
        sensor, names = self._find_sensor(request), request.match_info
        self._find_topic(request)
        since: float = _whole_number(request, "from", 0) or -math.inf
        until: float = _whole_number(request, "to", 0) or math.inf
        if last := _whole_number(request, "last", 0):
            until = math.ceil(time.time())
            since = until - last
        limit = _whole_number(request, "limit", DOTS_DEFAULT)
        if since > until or not 0 < limit <= DOTS_MAX:
            raise web.HTTPBadRequest(text=f"from is after to, or limit is not 1 to {DOTS_MAX}\n")
        if "recent" in request.query:
            record = self._records.recent(sensor, names["topic"], names["field"])
        else:
            record = await self._records.whole(sensor, names["topic"], names["field"], since, until)
        dots, count = between(record.dots, since, until)
        if not dots and not math.isfinite(until - since):
            raise web.HTTPNotFound(text=NO_FIELD)
        start = since if math.isfinite(since) else min(dots[0].time, until)
        end = until if math.isfinite(until) else max(dots[-1].time, start)
        shown = thinned(dots, limit)
        return _json(
            {
                "from": round(start, 3),
                "to": round(end, 3),
                "count": count if record.is_whole else None,
                "thinned": len(shown) < len(dots) or not record.is_whole,
                "warnings": record.warnings,
                "points": [dot.describe() for dot in shown],
            }
        )

    async def _plot(self, request: web.Request) -> web.Response:
        sensor, names = self._find_sensor(request), request.match_info
        self._find_topic(request)
        dots = self._records.recent(sensor, names["topic"], names["field"]).dots
        if not dots:
            raise web.HTTPNotFound(text=NO_FIELD)
        async with self._drawing:
            picture = await asyncio.to_thread(plot_svg, thinned(dots, PICTURE_DOTS))
        return _binary(picture, "image/svg+xml")

    def _row(self, sensor: SensorView, *, all_up: bool) -> Row:
        if not sensor.topics:
            sensor.asked &= all_up  # it may publish to the broker that is away
        lost, _ = self._overview.losses(sensor)
        return Row(sensor.status(), self._overview.label(sensor), lost)

    def _describe(self, status: Status) -> dict[str, object]:
        """The page draws again when the count changes, as it does while the history loads."""
        kept = sum(len(view.points) for view in status.sensor.topics.values())
        return self._overview.describe(status) | {
            "readings_kept": kept,
            "locked": status.locked,
            "causes": status.causes,
        }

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
