"""Today's firmware, booted from the flash that release c5d2d80 left on three nodes."""

import shutil

from support import zep
from support.paths import ROOT
from support.site import shell, start_client, start_router, start_sensor

BROKER, SENSOR = "bdbad2e85c1020f55721194d68e8d943", "d8a0ee7817eb040ca1a9ffecf70c8225"
LAST_READING = 6
ALLOWED, REVOKED, NEW = "a1" * 16, "b2" * 16, "c3" * 16


def test_identities_registration_list_and_pin_all_hold(tmp_path):
    shutil.unpack_archive(ROOT / "tests/released/c5d2d80-flash.tar.xz", tmp_path)
    with zep.Air(tmp_path, lossless=True) as air:
        router = start_router(air, window=False)
        assert shell(router, f"broker allow {NEW}") == shell(router, "broker status") == "ok"
        assert f"allowed {ALLOWED}\nrevoked {REVOKED}\nallowed {NEW}\n" in router.output

        client = start_client(air, 4)
        sensor = start_sensor(air, 2, "full sensor")
        assert (router.identity, sensor.identity) == (BROKER, SENSOR)
        assert int(sensor.expect(r"reading (\d+): confirmed")[1]) > LAST_READING
        client.expect(rf"{SENSOR}/climate #\d\d+ .*verified, pinned")
        assert "registered" not in router.output
        assert "first use" not in client.output and "refused" not in client.output
