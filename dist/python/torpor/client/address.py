"""The URI of a broker, or of one topic's data."""

import re
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from torpor.client.credentials import Credentials
from torpor.errors import Unusable
from torpor.signed.readings import NAME

DEFAULT_PORTS = {"coap": 5683, "coap+tcp": 5683, "coaps": 5684, "coaps+tcp": 5684}
ORIGINS_MAX = 8
ANONYMOUS = Credentials()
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
    """A site: its broker, and the brokers that stand by for it. The first names it in the pins."""

    origin: str
    topic: Topic | None = None
    standbys: tuple[str, ...] = ()
    credentials: Credentials = ANONYMOUS

    @property
    def origins(self) -> tuple[str, ...]:
        return (self.origin, *self.standbys)

    @classmethod
    def parse(cls, uri: str, credentials: Credentials = ANONYMOUS) -> "Address":
        """Commas part the URIs of a site's brokers. A topic or a client's name holds for all."""
        pieces = uri.split(",")
        if len(pieces) > ORIGINS_MAX:
            raise Unusable(f"a site has at most {ORIGINS_MAX} brokers")
        scheme = pieces[0].strip().partition("://")[0] if "://" in pieces[0] else "coap"
        origins, paths, logins = zip(*(_split(p.strip(), scheme) for p in pieces), strict=True)
        topics, names = set(filter(None, paths)), set(filter(None, logins))
        if len(topics) > 1 or len(names) > 1:
            raise Unusable(f"{uri!a}: a site's brokers must be given the same path and client")
        if len({origin.startswith("coaps") for origin in origins}) > 1:
            raise Unusable(f"{uri!a} mixes secure and plain brokers")
        if names or any(origin.startswith("coaps:") for origin in origins):
            credentials = credentials.named(next(iter(names), None))
        first, *standbys = dict.fromkeys(origins)
        return cls(first, next(iter(topics), None), tuple(standbys), credentials)


def _split(uri: str, scheme: str) -> tuple[str, Topic | None, str | None]:
    if re.search(r":[^/]*@", uri.split("://")[-1]):
        raise Unusable("a URI takes no secret; put name:secret in a file, and give that to --psk")
    try:
        parts = urlsplit(uri if "://" in uri else f"{scheme}://{uri}")
        host, port = parts.hostname, parts.port
    except ValueError as error:
        raise Unusable(f"{uri!a} is not a URI like coap://[::1]:5683: {error}") from None
    if parts.scheme not in DEFAULT_PORTS:
        raise Unusable(f"{uri!a}: the scheme must be one of {', '.join(DEFAULT_PORTS)}")
    if not host or not re.fullmatch(r"[\w.:%-]+", host):
        raise Unusable(f"{uri!a} names no host; write it like coap://[::1]:5683")
    if parts.username and parts.scheme != "coaps":
        raise Unusable(f"{uri!a}: only a coaps URI names a client")
    path = parts.path.rstrip("/")
    topic = Topic.at(path)
    if topic is None and path not in ("", "/ps"):
        raise Unusable(f"{uri!a}: the path must be empty, /ps or /ps/data/<identity>/<topic>")
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}:{port or DEFAULT_PORTS[parts.scheme]}", topic, parts.username
