"""Describes sensors in the terms of Home Assistant's MQTT discovery."""

import re
from dataclasses import dataclass
from decimal import Decimal

from torpor import __version__
from torpor.signed.readings import Type, Value
from torpor.site.names import Label
from torpor.subscriber.alarms import is_battery

# SenML's units (RFC 8428, RFC 8798), each with Home Assistant's device class and spelling.
UNITS: dict[str, tuple[str | None, str | None]] = {
    **{
        unit: (device_class, unit)
        for device_class, units in {
            "apparent_power": "VA",
            "current": "A mA",
            "data_rate": "bit/s Mbit/s B/s MB/s",
            "data_size": "bit B KiB GB",
            "distance": "m mm cm km",
            "duration": "s ms min h",
            "energy": "J Wh kWh",
            "frequency": "Hz MHz",
            "illuminance": "lx",
            "power": "W kW",
            "precipitation_intensity": "mm/h",
            "pressure": "Pa hPa",
            "reactive_power": "var",
            "signal_strength": "dB dBm",
            "speed": "m/s km/h",
            "temperature": "K °C °F",
            "voltage": "V mV",
            "weight": "kg g",
        }.items()
        for unit in units.split()
    },
    "Cel": ("temperature", "°C"),
    "%RH": ("humidity", "%"),
    "%EL": ("battery", "%"),
    "EL": ("duration", "s"),
    "m2": ("area", "m²"),
    "m3": ("volume_storage", "m³"),
    "l": ("volume_storage", "L"),
    "l/s": ("volume_flow_rate", "L/s"),
    "W/m2": ("irradiance", "W/m²"),
    "pH": ("ph", None),
    "ug/m3": (None, "μg/m³"),
    "/100": (None, "%"),
    **dict.fromkeys(("deg", "lat", "lon"), (None, "°")),
    **dict.fromkeys(("/", "count", ""), (None, None)),
}
# Where the unit does not tell, a word of the value's name does.
CLASSES_BY_WORD: dict[str | Type, dict[str, str]] = {
    "ppm": {"co2": "carbon_dioxide", "co": "carbon_monoxide"},
    "%": {"humidity": "humidity", "moisture": "moisture", "battery": "battery"},
    Type.BOOLEAN: {"leak": "moisture"}
    | {word: word for word in ("door", "window", "motion", "occupancy", "smoke", "tamper")},
}
# Sensors' text reaches Home Assistant only as data, never as part of a template.
VALUE = "{{ value_json.value }}"
ON_OR_OFF = "{{ {true: 'ON', false: 'OFF'}.get(value_json.value) }}"
AVAILABLE = "{{ 'online' if value_json.available else 'offline' }}"


@dataclass(frozen=True, slots=True)
class Entity:
    topic: str
    field: str
    unit: str | Type  # of a number, or else the type

    @classmethod
    def of(cls, topic: str, value: Value) -> "Entity":
        return cls(topic, *value.field)

    @property
    def key(self) -> tuple[str, str]:
        return self.topic, self.field

    @property
    def object_id(self) -> str:
        """Discovery allows fewer characters than SenML, and no two names may become one."""
        return "-".join(re.sub("[^A-Za-z0-9]", lambda c: f"_{ord(c[0]):x}", n) for n in self.key)


# No sensor's topic starts with an underscore.
ALARM = Entity("_", "alarm", Type.BOOLEAN)


def _kind(entity: Entity) -> dict[str, object]:
    if entity == ALARM:
        return {"name": "Alarm", "device_class": "problem"}
    by_word = CLASSES_BY_WORD.get(entity.unit, {})
    words = re.split("[:._-]", entity.field.lower())
    device_class = next((by_word[word] for word in words if word in by_word), None)
    kind: dict[str, object] = {"name": " ".join(dict.fromkeys(entity.key))}
    if isinstance(entity.unit, str):
        known, unit = UNITS.get(entity.unit, (None, entity.unit))
        device_class = known or device_class
        kind["state_class"] = "total_increasing" if device_class == "energy" else "measurement"
        kind["unit_of_measurement"] = unit
        if is_battery(Value(entity.field, Decimal(), entity.unit)):
            kind["entity_category"] = "diagnostic"
    kind["device_class"] = device_class
    return {name: item for name, item in kind.items() if item is not None}


@dataclass(frozen=True)
class Discovery:
    prefix: str  # Home Assistant's
    own_prefix: str
    availability: str  # the bridge's topic

    @property
    def birth(self) -> str:
        return f"{self.prefix}/status"

    def config_topic(self, first: str, entity: Entity) -> str:
        component = "binary_sensor" if entity.unit is Type.BOOLEAN else "sensor"
        return f"{self.prefix}/{component}/torpor_{first}/{entity.object_id}/config"

    def value_topic(self, first: str, entity: Entity) -> str:
        return f"{self.own_prefix}/{first}/{entity.topic}/{entity.field}"

    def config(self, first: str, identity: str, label: Label, entity: Entity) -> dict[str, object]:
        """`first` is the identity that stays through replacements, `identity` the present one."""
        topic = self.value_topic(first, entity)
        device = {
            "identifiers": [f"torpor_{first}"],
            "name": label.name or f"Torpor {first[:8]}",
            "model": "Torpor sensor",
            "serial_number": identity,
        }
        return {
            **_kind(entity),
            "unique_id": f"torpor_{first}_{entity.object_id}",
            "state_topic": topic,
            "value_template": ON_OR_OFF if entity.unit is Type.BOOLEAN else VALUE,
            **({"json_attributes_topic": topic} if entity == ALARM else {}),
            "availability": [
                {"topic": self.availability},
                {"topic": topic, "value_template": AVAILABLE},
            ],
            "availability_mode": "all",
            "device": device | ({"suggested_area": label.location} if label.location else {}),
            "origin": {"name": "Torpor", "sw_version": __version__},
        }
