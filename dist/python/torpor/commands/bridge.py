"""`torpor bridge`"""

import contextlib
import re
import sqlite3
from pathlib import Path

import click
from aiohttp import web
from prometheus_client import CollectorRegistry, generate_latest

from torpor.bridge.announced import Announced
from torpor.bridge.home_assistant import Discovery
from torpor.bridge.metrics import Metrics
from torpor.bridge.mqtt import Publisher
from torpor.bridge.mqtt_connection import Server
from torpor.bridge.relay import Relay
from torpor.bridge.states import States, availability_topic
from torpor.client.address import Topic
from torpor.parameters import EXISTING_FILE, endpoint
from torpor.subscriber.events import Sink
from torpor.subscriber.feed import Start, until_one_ends
from torpor.subscriber.options import Source, key_option, pins_option, source_options, until_stopped
from torpor.subscriber.overview import Overview, QuietOverview
from torpor.subscriber.pins import database
from torpor.subscriber.sites import Sites
from torpor.web.listener import listening
from torpor.web.password import Password, password_option

METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Gauges(Overview):
    def refusal(self, topic: Topic, cause: str) -> None:
        super().refusal(topic, cause)
        Sink.refusal(self, topic, cause)


def _metrics_routes(overview: Overview, mqtt: Publisher | None) -> list[web.RouteDef]:
    registry = CollectorRegistry()
    registry.register(Metrics(overview, mqtt))

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(registry), headers={"Content-Type": METRICS_TYPE})

    return [web.get("/metrics", metrics)]


def _prefix(_: click.Context, option: click.Parameter, text: str) -> str:
    prefix = text.rstrip("/")
    if not re.fullmatch(r"[^$+#][^+#]{0,999}", prefix) or not prefix.isprintable():
        raise click.UsageError(
            f"{option.opts[0]} must be printable, without + or #, and not start with $"
        )
    return prefix


@click.command()
@source_options
@key_option
@click.option("--mqtt", "url", metavar="URL", help="mqtt://host or mqtts://user@host:port.")
@click.option("--mqtt-ca", type=EXISTING_FILE, help="Trust this authority, not the system's.")
@click.option("--mqtt-311", is_flag=True, help="Speak MQTT 3.1.1, not 5.")
@click.option("--mqtt-client-id", metavar="ID", help="If the server wants a certain one.")
@click.option(
    "--prefix",
    default="torpor",
    callback=_prefix,
    show_default=True,
    help="The MQTT topics' start.",
)
@click.option("--states", is_flag=True, help="Also publish each sensor's state and alarms.")
@click.option("--home-assistant", is_flag=True, help="As --states, and announce each sensor.")
@click.option(
    "--discovery-prefix",
    default="homeassistant",
    callback=_prefix,
    show_default=True,
    help="Where Home Assistant looks for announcements.",
)
@click.option("--retain", is_flag=True, help="Have the MQTT server keep each topic's last message.")
@click.option("--from-now", is_flag=True, help="On the first run, skip the broker's history.")
@click.option("--metrics", type=endpoint, metavar="[HOST:]PORT", help="Serve /metrics here.")
@password_option
@pins_option
def command(
    source: Source,
    url: str | None,
    mqtt_ca: Path | None,
    mqtt_311: bool,
    mqtt_client_id: str | None,
    prefix: str,
    states: bool,
    home_assistant: bool,
    discovery_prefix: str,
    retain: bool,
    from_now: bool,
    metrics: tuple[str, int] | None,
    password: Password | None,
    pins: Path,
) -> None:
    """Publish verified readings to MQTT, and as Prometheus metrics.

    Each goes to PREFIX/<identity>/<topic> as JSON, at least once. The password is taken from
    TORPOR_MQTT_PASSWORD.

    \b
    Example:
      torpor bridge 'coap://[::1]' --trust allow.txt --mqtt mqtt://localhost --metrics 9464
      torpor bridge 'coap://[::1]' --trust allow.txt --mqtt mqtt://localhost --home-assistant
    """
    if not url and not metrics:
        raise click.UsageError("give --mqtt, --metrics or both")
    if (states := states or home_assistant) and not url:
        raise click.UsageError("--states and --home-assistant need --mqtt")
    source.roster.warn_of_missing_names()
    server = Server(url, mqtt_ca, legacy=mqtt_311, client_id=mqtt_client_id) if url else None
    if server and states:
        server.will = availability_topic(prefix)
    discovery = (
        Discovery(discovery_prefix, prefix, availability_topic(prefix)) if home_assistant else None
    )
    held = pins.with_name(pins.name + ".mqtt")
    queue = source.reader(prefix)
    mqtt = Publisher(server, held, queue, retain=retain, keys=source.keys) if server else None

    async def run(db: sqlite3.Connection) -> None:
        """The readings have their own feed, so that states and metrics never wait for MQTT."""
        reader = f"bridge {mqtt.name} {prefix}" if mqtt else "bridge"
        feeds, jobs = [], []
        async with contextlib.AsyncExitStack() as stack:
            if metrics or states:
                kept = source.pins_in(db, f"metrics {reader}" if mqtt else reader)
                overview = (QuietOverview if mqtt else Gauges)(source, kept)
                feeds.append(Sites(source, kept, source.policy(), overview, Start.RESUME))
            if metrics:
                routes, private = _metrics_routes(overview, mqtt), bool(source.keys)
                await stack.enter_async_context(
                    listening(routes, *metrics, password=password, private=private)
                )
            if mqtt and states:
                whose = source.reader(f"{reader} {discovery_prefix * home_assistant}")
                announced = Announced(stack.enter_context(database(held)), whose)
                jobs.append(States(overview, source.roster, mqtt, announced, prefix, discovery).run)
            if mqtt:
                await stack.enter_async_context(mqtt.running())
                kept, relay = source.pins_in(db, reader), Relay(mqtt, prefix, source.roster)
                start = Start.RESUME if from_now else Start.BACKFILL
                feeds.append(Sites(source, kept, source.policy(), relay, start))
            await until_one_ends([*(f.run(states=True) for f in feeds), *(job() for job in jobs)])

    with database(pins) as db:
        until_stopped(run(db))
