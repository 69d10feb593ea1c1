"""A site as its operator runs it, with the real Prometheus and Alertmanager."""

import contextlib
import csv
import http.server
import json
import queue
import re
import shutil
import subprocess
import threading
import time
import zipfile
from pathlib import Path

import pytest

from support import remote
from support.paths import ROOT, TORPOR
from support.process import PATIENCE, eventually, free_port
from support.pubsub import Broker, Sensor

pytestmark = pytest.mark.slow

SHIPPED = ROOT / "dist/prometheus"
SHEET = """\ufeffWarehouse North;;;;;
;;;;;
Sensor ID;Name;Room;Temp min (°C);Temp max (°C);Temp for
;;Freezer room;-25;-17,5;3 s
{left};Freezer left;Freezer room;;;
{right};Freezer right;Freezer room;;;
{office};Büro;Office;;;
"""


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    (site := tmp_path / "site").mkdir()
    monkeypatch.chdir(site)
    monkeypatch.setenv("XDG_STATE_HOME", str(site))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(site))
    return site


def torpor(*args, code=0):
    result = subprocess.run([TORPOR, *map(str, args)], capture_output=True, text=True)
    assert code in (None, result.returncode), result.stdout + result.stderr
    return result.stdout


@contextlib.contextmanager
def webhook():
    """Its port, and a queue of the alerts that it is sent."""
    alerts = queue.Queue()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            for alert in json.loads(body)["alerts"]:
                alerts.put(alert)
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port, alerts
        server.shutdown()


def start_alerting(spawn, metrics_port, hook_port):
    """With the shipped files, on other ports and with shorter waits."""
    manager_port = free_port()
    ports = {"9464": metrics_port, "9093": manager_port, "5001": hook_port}
    for path in SHIPPED.iterdir():
        text = re.sub(r":(\d{4})\b", lambda match: f":{ports[match[1]]}", path.read_text())
        waits = r"(scrape_interval|evaluation_interval|group_wait|group_interval|keep_firing_for)"
        Path(path.name).write_text(re.sub(rf"{waits}: \w+", r"\1: 1s", text))
    manager = spawn(
        "prometheus-alertmanager",
        "--config.file=alertmanager.yml",
        "--storage.path=alerts",
        f"--web.listen-address=127.0.0.1:{manager_port}",
        "--cluster.listen-address=",
    )
    manager.expect("Listening")
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=series"]
    return manager, spawn("prometheus", *flags, "--web.listen-address=127.0.0.1:0")


def test_the_shipped_rules():
    subprocess.run(
        ["promtool", "test", "rules", Path(__file__).with_name("alerts.yml")], check=True
    )


def test_from_a_spreadsheet_to_an_alarm_a_replacement_and_an_audit(spawn, site, monkeypatch):
    sensors = {name: Sensor(site / name) for name in ("left", "right", "office", "spare")}
    ids = {name: sensor.identity for name, sensor in sensors.items()}
    Path("sensors.csv").write_text(SHEET.format(**ids), newline="\r\n")
    torpor("enroll", "sensors.csv", "--allow", "allow")
    broker = Broker(spawn, site / "broker", "--allow", "allow")
    source = [broker.uri, "--trust", "allow"]
    for name, value in (("left", "-20.5"), ("right", "-19.0"), ("office", "21.5")):
        sensors[name].publish(broker, f"temp {value} Cel")
    bridge = spawn(TORPOR, "bridge", *source, "--metrics", 0)
    assert torpor("list", *source, "--check") == ""

    with webhook() as (port, alerts):
        servers = start_alerting(spawn, bridge.expect(r"http://127.0.0.1:(\d+)/")[1], port)
        began = int(time.time())
        sensors["left"].publish(broker, "temp -12.5 Cel")
        alert = alerts.get(timeout=PATIENCE)
        assert time.time() - began >= 3
        assert (alert["status"], alert["labels"]["location"]) == ("firing", "Freezer room")
        assert alert["annotations"]["summary"] == "Freezer left: temp is out of range, at -12.5 Cel"
        assert "temp -12.5 Cel is above -17.5" in torpor("list", *source, "--check", code=1)

        record = ["archive", "record", *source, "site.db", "--once"]
        torpor(*record)
        torpor("replace", "Freezer left", ids["spare"], "--allow", "allow")
        spare = sensors["spare"]
        eventually(lambda: spare.publish(broker, "temp -21.0 Cel", check=None).returncode == 0)
        while (news := alerts.get(timeout=PATIENCE))["status"] == "firing":
            assert news["fingerprint"] == alert["fingerprint"]
        assert news["fingerprint"] == alert["fingerprint"]
        assert torpor("list", *source, "--check") == ""

        spare.publish(broker, "temp -26.0 Cel")  # the limits have come with the name
        while (news := alerts.get(timeout=PATIENCE))["status"] != "firing":
            pass
        assert news["annotations"]["summary"] == "Freezer left: temp is out of range, at -26 Cel"

    torpor(*record)
    bundle = site.parent / "auditor/freezers.zip"
    bundle.parent.mkdir()
    torpor("archive", "bundle", "site.db", bundle, "--allow", "allow", "--sensor", "Freezer room")
    for process in (*servers, bridge, broker.process):
        process.stop()
    monkeypatch.chdir(bundle.parent)
    shutil.rmtree(site)

    assert "5 readings of 3 sensors verified" in torpor("archive", "verify", bundle.name)
    with zipfile.ZipFile(bundle) as files:
        rows = list(csv.DictReader(files.read("readings.csv").decode("utf-8-sig").splitlines()))
        everything = b"".join(map(files.read, files.namelist()))
    history = {(row["identity"], row["value"]) for row in rows if row["name"] == "Freezer left"}
    assert history == {(ids["left"], value) for value in ("-20.5", "-12.5")} | {
        (ids["spare"], value) for value in ("-21.0", "-26.0")
    }
    for trace in (ids["office"].encode(), bytes.fromhex(ids["office"]), "Büro".encode()):
        assert trace not in everything


def test_durations_and_commands_for_a_place_from_afar(far, spawn, site):
    with remote.living_on(far.client):
        broker = remote.DistantBroker(far, spawn, site / "broker")
        sensors = [Sensor(site / name) for name in "ab"]
        rows = "".join(f"{sensor.identity},{sensor.state.name},Hall\n" for sensor in sensors)
        Path("list").write_text(f"identity,name,room,temp max,delay\n,,Hall,8,1 h\n{rows}")
        torpor("enroll", "list", "--allow", "allow")
        controller = torpor("controller").strip()
        for sensor, values in zip(sensors, ([5, 9, 9, 9], [9, 9, 5]), strict=True):
            sensor.run("--controller", controller)
            sensor.publish(broker, *(f"temp {value}" for value in values))
        table = torpor("list", broker.uri, "--trust", "allow", "--quick", "--json").splitlines()
        assert [json.loads(row)["limits"][0]["state"] for row in table] == ["pending", "ok"]

        send = spawn(TORPOR, "send", broker.uri, "Hall", "rotate", "--allow", "allow")
        send.expect("is queued for each")
        for sensor in sensors:
            sensor.start(spawn, broker, "--confirm-every", 1).send("temp 1\ntemp 2\ntemp 3")
        assert send.wait(2 * PATIENCE) == 0
        assert send.output.count(": done  verified") == 2
