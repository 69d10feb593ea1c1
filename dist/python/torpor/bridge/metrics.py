"""An overview as Prometheus metrics. Devices' text appears only in label values."""

import math
from collections.abc import Iterable

from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from torpor.bridge.mqtt import Publisher
from torpor.subscriber.formats import describe_value
from torpor.subscriber.overview import Overview

SENSOR = ["identity", "name", "location"]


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
        yield from (values, texts, ages, silent, lost, unknown, refused)
