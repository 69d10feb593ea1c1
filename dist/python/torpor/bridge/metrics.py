"""An overview as Prometheus metrics. Devices' text appears only in label values."""

import math
from collections.abc import Iterable

from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from torpor.bridge.mqtt import Publisher
from torpor.subscriber.formats import describe_value
from torpor.subscriber.overview import Overview
from torpor.subscriber.views import Status

SENSOR = ["identity", "name", "location"]


class Upkeep:
    """The metrics of alarms, limits, and what an operator has set or is waiting for."""

    def __init__(self) -> None:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"torpor_{name}", meaning, labels=[*SENSOR, *labels])

        self.families = (
            gauge("alarm", "An alarm that is raised", "alarm", "topic", "field"),
            gauge("alarms", "The kinds of alarm that the sensor has"),
            gauge("limit", "A bound of a value", "topic", "field", "bound"),
            gauge("interval_seconds", "Between the topic's readings", "topic"),
            gauge("commands_waiting", "Commands without a receipt"),
            gauge("old_broker_key", "The sensor has not moved to the broker's newest key"),
        )

    def add(self, who: list[str], status: Status) -> None:
        alarm, alarms, limit, interval, waiting, old_key = self.families
        sensor, kinds = status.sensor, status.alarms
        raised = {(c.state, c.topic, c.field) for c in status.checks if c.state in kinds}
        raised |= {("refused", topic, "") for topic in sensor.refusals}
        raised |= {("silent", current.topic, "") for current in status.currents if current.silent}
        raised |= {(kind, "", "") for kind in set(kinds) - {labels[0] for labels in raised}}
        for labels in raised:
            alarm.add_metric([*who, *map(str, labels)], 1)
        alarms.add_metric(who, len(kinds))
        limits = {(check.topic, check.field): check.limit for check in status.checks}
        for where, each in limits.items():
            for word, bound in each.bounds.items():
                limit.add_metric([*who, *where, word], float(bound))
        for topic, view in sensor.topics.items():
            if view.interval:
                interval.add_metric([*who, topic], view.interval)
        if sensor.waiting is not None:
            waiting.add_metric(who, sensor.waiting)
        if sensor.topics:
            old_key.add_metric(who, "old broker key" in status.states)


class Metrics(Collector):
    def __init__(self, overview: Overview, mqtt: Publisher | None) -> None:
        self._overview = overview
        self._mqtt = mqtt

    def collect(self) -> Iterable[Metric]:
        overview = self._overview
        yield GaugeMetricFamily("torpor_broker_up", "The broker answers", overview.broker_up)
        if mqtt := self._mqtt:
            yield GaugeMetricFamily("torpor_mqtt_up", "The MQTT server answers", bool(mqtt.up))
            yield GaugeMetricFamily("torpor_mqtt_waiting", "Messages that it refuses", mqtt.waiting)
        values = GaugeMetricFamily(
            "torpor_value",
            "Last verified value",
            labels=[*SENSOR, "topic", "field", "unit", "trust"],
        )
        texts = GaugeMetricFamily(
            "torpor_value_info",
            "Last verified text, or bytes in hex",
            labels=[*SENSOR, "topic", "field", "trust", "value"],
        )
        ages = GaugeMetricFamily(
            "torpor_age_seconds", "Age of the topic's value", labels=[*SENSOR, "topic", "source"]
        )
        silent = GaugeMetricFamily(
            "torpor_silent",
            "The topic is overdue, or the sensor unheard",
            labels=[*SENSOR, "topic"],
        )
        lost = GaugeMetricFamily("torpor_lost", "Messages surely lost", labels=SENSOR)
        unknown = GaugeMetricFamily(
            "torpor_unknown", "Further counter values, skipped or lost", labels=SENSOR
        )
        refused = CounterMetricFamily("torpor_refused", "Objects refused", labels=SENSOR)
        upkeep = Upkeep()
        for sensor in overview.everyone():
            label, status = overview.label(sensor), sensor.status()
            who = [sensor.identity, label.name, label.location]
            trust = sensor.trust.value if sensor.trust else ""
            # Prometheus rejects a whole scrape over one repeated series.
            series = {(c.topic, v.name, v.unit): v for c, v in status.values()}
            for (topic, field, unit), value in series.items():
                if value.number is None:
                    text = str(describe_value(value)["value"])
                    texts.add_metric([*who, topic, field, trust, text], 1)
                else:
                    values.add_metric([*who, topic, field, unit, trust], float(value.number))
            for current in status.currents:
                source = "sensor" if current.age_signed else "broker"
                age = math.nan if current.age is None else current.age
                ages.add_metric([*who, current.topic, source], age)
                silent.add_metric([*who, current.topic], current.silent)
            if not status.currents:
                silent.add_metric([*who, ""], status.silent or not sensor.topics)
            for family, count in zip((lost, unknown), overview.losses(sensor), strict=True):
                if count is not None:
                    family.add_metric(who, count)
            refused.add_metric(who, sensor.refused)
            upkeep.add(who, status)
        yield from (values, texts, ages, silent, lost, unknown, refused, *upkeep.families)
