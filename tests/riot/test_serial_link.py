"""torpor-gateway serial against RIOT's own SLIP driver, through two pseudo-terminals."""

from support import site, zep
from support.paths import TORPOR, program
from support.process import PATIENCE, eventually
from support.riot import App

SENSOR = 2
# On native the uplink is a tap device whatever UPLINK says, so the driver is added by hand. The
# console stays off the line: stdio_slipdev opens the UART twice, which crashes native's driver.
SETTINGS = {"BROKER": "host", "USEMODULE": "slipdev_net", **zep.STATIC_UPLINK}


def test_readings_cross_the_routers_serial_line(network, tmp_path):
    router = App("apps/border_router", "native64", **SETTINGS).build()
    host = network.host()
    with zep.Air(tmp_path, host=host) as air:
        ends = [tmp_path / "board", tmp_path / "host"]
        air.spawn("socat", *(f"pty,rawer,link={end}" for end in ends))
        eventually(lambda: all(end.exists() for end in ends))
        flags = ["--device", ends[1], "--tun", "mesh"]
        link = air.spawn(program("torpor-gateway"), "serial", *flags)
        link.expect("linking")
        host.ip("link set mesh up")
        host.ip("address add fe80::1/64 dev mesh")
        host.ip(f"address add {zep.HOST}/64 dev mesh")
        host.ip(f"route add {zep.PREFIX}/64 dev mesh")
        air.start(site.ROUTER, router, f"--uart-tty={ends[0]}", flash=False).expect("router: up")

        sensor = site.start_sensor(air, SENSOR, broker=zep.HOST, interval=2)
        (tmp_path / "allow").write_text(sensor.identity + "\n")
        files = ["--state", tmp_path / "state", "--allow", tmp_path / "allow"]
        air.spawn(program("torpor-broker"), "--listen", "::", *files).expect("registered", 120)
        watched = host.run(TORPOR, "watch", "coap://[::1]", "--count", 2, "--timeout", PATIENCE)
        assert watched.count("verified") == 2
