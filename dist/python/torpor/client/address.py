"""The URI of a broker, or of one topic's data."""

import re
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from torpor.errors import Unusable
from torpor.signed.readings import NAME

DEFAULT_PORTS = {"coap": 5683, "coap+tcp": 5683, "coaps+tcp": 5684}
DATA_PATH = re.compile(rf"/ps/data/([0-9a-fA-F]{{32}})/({NAME.pattern})")


class Topic(NamedTuple):
    identity: str
    name: str

    @classmethod
    def at(cls, data_path: str) -> "Topic | None":
        match = DATA_PATH.fullmatch(unquote(data_path))
        return cls(match[1].lower(), match[2]) if match else None

    def __str__(self) -> str:
        return f"{self.identity}/{self.name}"


@dataclass(frozen=True, slots=True)
class Address:
    origin: str
    topic: Topic | None = None

    @classmethod
    def parse(cls, uri: str) -> "Address":
        try:
            parts = urlsplit(uri if "://" in uri else f"coap://{uri}")
            host, port = parts.hostname, parts.port
        except ValueError as error:
            raise Unusable(f"{uri!a} is not a URI like coap://[::1]:5683: {error}") from None
        if parts.scheme not in DEFAULT_PORTS:
            raise Unusable(f"{uri!a}: the scheme must be one of {', '.join(DEFAULT_PORTS)}")
        if not host or not re.fullmatch(r"[\w.:%-]+", host):
            raise Unusable(f"{uri!a} names no host; write it like coap://[::1]:5683")
        path = parts.path.rstrip("/")
        topic = Topic.at(path)
        if topic is None and path not in ("", "/ps"):
            raise Unusable(f"{uri!a}: the path must be empty, /ps or /ps/data/<identity>/<topic>")
        host = f"[{host}]" if ":" in host else host
        return cls(f"{parts.scheme}://{host}:{port or DEFAULT_PORTS[parts.scheme]}", topic)
