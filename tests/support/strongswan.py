"""An unmodified strongSwan, confined to a test's network namespace."""

from support.ike import SECRET
from support.ipsec import HOST, NODE
from support.paths import ROOT
from support.process import eventually

UNPACKED = ROOT / "build/strongswan/usr/lib/ipsec/charon"
PLUGINS = (
    "random nonce openssl aes sha1 sha2 hmac xcbc ccm kdf "
    "kernel-libipsec kernel-netlink socket-default vici"
)
NODE_SETTINGS = f"ike key {SECRET.hex()} id sensor peer-id host"

DAEMON = """
charon {{
    load = {plugins}
    {options}
    plugins {{
        # The node's address is both the IKE peer and the tunnel's far end. A mark keeps IKE and
        # ESP out of the route that leads into the tunnel.
        kernel-libipsec {{
            allow_peer_ts = yes
        }}
        kernel-netlink {{
            fwmark = !0x42
        }}
        socket-default {{
            fwmark = 0x42
        }}
        vici {{
            socket = unix://{folder}/vici
        }}
    }}
    filelog {{
        stderr {{
            default = 1
        }}
    }}
}}
swanctl {{
    load = random
}}
"""

CONNECTION = """
connections {{
    sensors {{
        local_addrs = {address}
        proposals = {ike}
        local {{
            auth = psk
            id = host
        }}
        remote {{
            auth = psk
        }}
        children {{
            readings {{
                esp_proposals = {esp}
                local_ts = {behind}
                remote_ts = {node}
            }}
        }}
    }}
}}
secrets {{
    ike-sensor {{
        id = sensor
        secret = 0x{secret}
    }}
}}
"""

SHORT_SPIS = "spi_min = 0x100\n    spi_max = 0xffff"


class StrongSwan:
    """Uses its userspace ESP; with a `connection`, which is a whole swanctl.conf, the kernel's."""

    def __init__(
        self,
        host,
        spawn,
        folder,
        esp="aes128ccm8",
        behind=HOST,
        options=SHORT_SPIS,
        connection="",
        ike="aes128ccm8-prfsha256-x25519-ecp256",
    ):
        self.host, self.spawn = host, spawn
        self.folder = folder / "swan"
        self.folder.mkdir()
        self.environment = ["env", f"STRONGSWAN_CONF={self.folder}/strongswan.conf"]
        plugins = PLUGINS.replace("kernel-libipsec", "") if connection else PLUGINS
        (self.folder / "strongswan.conf").write_text(
            DAEMON.format(plugins=plugins, options=options, folder=self.folder)
        )
        (self.folder / "swanctl.conf").write_text(
            connection
            or CONNECTION.format(
                address=HOST, ike=ike, esp=esp, behind=behind, node=NODE, secret=SECRET.hex()
            )
        )
        self.start()

    def start(self):
        (self.folder / "vici").unlink(missing_ok=True)
        # `ip netns exec` gives it mounts of its own, so its PID file stays out of the real /run.
        script = 'mount -t tmpfs none /run && exec "$0"'
        charon = UNPACKED if UNPACKED.exists() else "/usr/lib/ipsec/charon"
        self.daemon = self.spawn(*self.host.prefix, *self.environment, "sh", "-c", script, charon)
        self.daemon.expect("spawning .* worker threads")
        eventually((self.folder / "vici").exists)
        self.control("--load-all", "--file", self.folder / "swanctl.conf")

    def control(self, *args):
        return self.host.run(
            *self.environment,
            "sh",
            "-c",
            '/usr/sbin/swanctl "$@" 2>&1',
            "swanctl",
            *args,
            "--uri",
            f"unix://{self.folder}/vici",
        )
