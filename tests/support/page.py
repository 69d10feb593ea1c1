"""A site for the page to show, and what a test can see of its plots."""

import base64
import contextlib
import json
import urllib.request
from decimal import Decimal
from urllib.error import HTTPError

import cbor2

from support.mock_broker import COUNTER, TIME, TOPIC, TYPE, Signer
from support.paths import TORPOR
from support.private_site import PrivateBroker
from support.process import Group
from torpor.cli import main

LABELS = {str: 3, bool: 4, bytes: 8}
# For each hundredth of a plot's width, whether the line's blue is in it.
INK = """selector => {
  const [canvas] = shown(`${selector} canvas`);
  const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const parts = Array(100).fill(false);
  for (let i = 0; i < data.length; i += 4) {
    const part = Math.floor(100 * (i / 4 % width) / width);
    parts[part] ||= data[i + 3] > 99 && data[i + 2] - data[i] > 80;
  }
  return parts;
}"""


def ink(browser, selector):
    return browser.ask(f"({INK})({json.dumps(selector)})")


def basic(password):
    return {"Authorization": "Basic " + base64.b64encode(f"any:{password}".encode()).decode()}


class Sensor(Signer):
    def __init__(self, seed, mock):
        super().__init__(seed)
        self.counter = 0
        self._mock = mock

    def send(self, topic="main", at=None, key=None, **fields):
        """A number is a pair of its digits and its unit."""
        records = [
            {0: name, 1: value[1], 2: Decimal(value[0])}
            if isinstance(value, tuple)
            else {0: name, LABELS[type(value)]: value}
            for name, value in fields.items()
        ]
        records[0][-2] = f"{self.identity}:"
        self.counter += 1
        header = {TYPE: 1, COUNTER: self.counter, TOPIC: topic} | ({TIME: at} if at else {})
        self._mock.publish(self, (key or self.key).sign1(header, cbor2.dumps(records)), topic)


class Site:
    """A mock broker, an allow file in `folder`, and `torpor serve`."""

    def __init__(self, folder):
        self.folder = folder
        self.allow = folder / "allow"
        self.sensors = {}
        self._rows = []
        self._stack = contextlib.ExitStack()
        self.mock = self._stack.enter_context(PrivateBroker())
        self.mock.interval = 3600  # so that no sensor falls silent during a test
        self.spawn = self._stack.enter_context(Group()).spawn

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def add(self, name, *cells):
        """The cells go under the columns that `enroll` is given."""
        sensor = self.sensors[name] = Sensor(len(self.sensors), self.mock)
        self._rows.append([sensor.identity, name, *cells])
        return sensor

    def torpor(self, *args):
        main(list(map(str, args)), standalone_mode=False)

    def enroll(self, *columns):
        rows = [["identity", "name", "location", *columns], *self._rows]
        sheet = self.folder / "sheet.csv"
        sheet.write_text("".join(",".join(row) + "\n" for row in rows), encoding="utf-8")
        self.torpor("enroll", sheet, "--allow", self.allow)

    def serve(self, *flags, port=0, roster="--allow", uris=None):
        files = [roster, self.allow, "--pins", self.folder / "pins.db"]
        uris = uris or [self.mock.uri]
        self.server = self.spawn(TORPOR, "serve", *uris, *files, "--listen", port, *flags)
        self.url, self.port = self.server.expect(r"http://127.0.0.1:(\d+)/").group(0, 1)

    def view(self, name):
        return f"{self.url}?sensor={self.sensors[name].identity}"

    def get(self, path, **headers):
        """The body, or the status of a refusal."""
        try:
            with urllib.request.urlopen(
                urllib.request.Request(self.url + path, headers=headers)
            ) as r:
                return r.read()
        except HTTPError as error:
            return error.code

    def json(self, path):
        answer = self.get(path)
        return json.loads(answer, parse_float=Decimal) if isinstance(answer, bytes) else None
