"""`torpor serve` as a server of JSON and signed objects. tests/system/page has its page."""

import json
import ssl
import urllib.request
from pathlib import Path
from urllib.error import HTTPError

import cwt
import pytest

from support.mock_broker import Key, Signer
from support.paths import TORPOR
from support.process import eventually
from support.tools import certificate


@pytest.mark.parametrize("tls", [False, True])
def test_signed_objects_and_json(mock, spawn, torpor, tls):
    sensor = Signer()
    mock.publish(sensor, sensor.reading(1))
    sensor.rotate(2, Key(2))
    mock.serve_keys(sensor)
    mock.publish(sensor, original := sensor.reading(3, "22.00"))
    mock.publish(sensor, sensor.reading(4, key=Key("thief")))
    chain, mark, secret = certificate().partition(b"-----BEGIN PRIVATE")
    Path("cert").write_bytes(chain)
    Path("cert.key").write_bytes(mark + secret)
    torpor("reader", "owner.key")
    assert "needs --cert" in torpor("serve", mock.uri, "--key", "cert.key", code=2).stderr
    https = ["--cert", "cert", "--key", "cert.key", "--key", "owner.key"]
    serve = spawn(TORPOR, "serve", mock.uri, "--history", "--listen", 0, *https * tls)
    url = serve.expect(r"https?://\S+")[0].replace("127.0.0.1", "localhost")
    assert url.startswith("https") == tls
    context = ssl.create_default_context(cafile="cert")

    def get(path, **headers):
        try:
            request = urllib.request.Request(url + path, headers=headers)
            with urllib.request.urlopen(request, context=context) as response:
                return response.read()
        except HTTPError as error:
            return error.code

    # The topic's state says "refused" before its history has been read.
    eventually(lambda: all(text in get("api/sensors") for text in (b'"refused": 1', b"22.00")))
    readings = json.loads(get(f"api/sensors/{sensor.identity}/temp"), parse_float=str)
    assert [reading["values"][0]["value"] for reading in readings] == ["21.50", "22.00"]
    assert get(f"signed/{sensor.identity}/temp") == original
    key = cwt.COSEKey.from_jwk(json.loads(get(f"keys/{sensor.identity}")) | {"alg": "EdDSA"})
    assert cwt.COSE.new().decode(original, key)
    assert get(f"keys/{sensor.identity}/1") == sensor.successions[0]
    for path in (f"keys/{sensor.identity}/2", f"signed/{sensor.identity}/door", "api/sensors/x"):
        assert get(path) == 404
    assert get("api/sensors?limit=-1") == 400
    assert (get("api/sensors", Host="other.invalid") == 421) != tls
