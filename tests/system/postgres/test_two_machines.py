"""The manual's two machines, of which the one with the primary database is lost."""

from support.process import eventually
from support.takeover import register
from support.two_machines import SHARED, A, B, TwoMachines, block
from support.wire import WireSensor, code, parts
from torpor.site.allow import editing

SAVED = "SELECT 1 FROM torpor_broker.sites WHERE length(observers) > 1"


def value_of(signed):
    return parts(signed)[1][0][2]


def store(sensor, update):
    """Repeats it, as a sensor would, since a machine that stalls makes the broker step down."""
    eventually(lambda: code(sensor.put(update)) in ("2.04", "4.09"))


def test_the_site_outlives_the_machine_with_its_broker_and_its_database(network, spawn, tmp_path):
    with TwoMachines(network, spawn, tmp_path) as site:
        site.start_databases()
        site.hosts[A].ip(f"address add {SHARED}/64 dev eth0 preferred_lft 0")
        sensor = WireSensor(site.client(SHARED))
        with editing(site.home(A) / "allow") as file:
            file.add(sensor.hex)
        # As after an earlier loss, when the new replica has been copied with the empty setting
        for database in site.databases.values():
            database.sql(block("pg_promote").partition(";")[2])
        eventually(lambda: site.databases[A].sql("SHOW synchronous_standby_names") == "")
        old = site.start_broker(A, "--shared-address", SHARED)
        old.expect("has no synchronous replica")
        old.expect("listening")
        for database in site.databases.values():
            database.sql(block("ALTER SYSTEM RESET"))
        old.expect("commits wait for a synchronous replica")
        eventually(lambda: site.databases[B].sql("SHOW synchronous_standby_names") == "*")
        register(sensor)
        recorded = sensor.compact("1")
        store(sensor, recorded)
        observer = site.client(SHARED)
        watching = {"observe": 0, "token": b"t"}
        eventually(lambda: observer.request("GET", sensor.path(), **watching).opt.observe)
        store(sensor, sensor.compact("2"))
        while value_of((last := observer.notification()).payload) != 2:
            pass
        eventually(lambda: site.databases[B].sql(SAVED, "/torpor"))
        new = site.start_broker(B, "--shared-address", SHARED)
        new.expect("standing by")

        # A's broker still reaches its own database, which no longer reaches the replica.
        site.unplug(A)
        site.databases[B].sql(block("pg_promote"))
        waiting = sensor.compact("3")
        sensor.client = site.client(A, on=A)
        assert code(sensor.put(waiting)) == "5.03"
        sensor.client = site.client(B)
        eventually(lambda: code(sensor.put(recorded)) == "4.09")
        store(sensor, waiting)
        assert [value_of(row[4]) for row in sensor.client.log()] == [1, 2, 3]
        assert "registered" not in new.output
        assert sensor.hex in (site.home(B) / "allow").read_text()

        site.move_address(B)
        while value_of((resumed := observer.notification()).payload) != 3:
            pass
        assert resumed.token == b"t"
        assert 0 < (resumed.opt.observe - last.opt.observe) % 2**24 < 2**23
        store(sensor, sensor.compact("4"))
        while value_of(observer.notification().payload) != 4:
            pass
