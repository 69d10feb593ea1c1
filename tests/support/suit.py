"""Signs and serves firmware with RIOT's own SUIT tools, under keys that last for one test run."""

import subprocess
import sys
from pathlib import Path

from support.riot import RIOTBASE

TOOLS = f"{RIOTBASE}/dist/tools/suit"
# Beside the broker's
PORT = 5690


def make_key(folder):
    """Gives the folder, which is now fit for SUIT_KEY_DIR."""
    folder.mkdir()
    command = ["openssl", "genpkey", "-algorithm", "ed25519", "-out", folder / "default.pem"]
    subprocess.run(command, check=True)
    return folder


class FileServer:
    """aiocoap's file server on `folder`. `spawn` starts it in the namespace that has `address`."""

    def __init__(self, spawn, folder, address, keys):
        self.folder, self.keys = folder, keys
        self.root = f"coap://[{address}]:{PORT}"
        folder.mkdir()
        program = Path(sys.executable).with_name("aiocoap-fileserver")
        self.process = spawn(program, "--bind", f"[{address}]:{PORT}", folder)

    def put(self, name, content):
        (self.folder / name).write_bytes(content)
        return f"{self.root}/{name}"

    def publish(self, version, image, component, keys=None, device_class="native64"):
        """The URL of a signed manifest for `image`, whose file is `<version>.bin`."""

        def run(tool, *args):
            command = [sys.executable, "-B", f"{TOOLS}/{tool}", *map(str, args)]
            subprocess.run(command, cwd=self.folder, check=True)

        self.put(f"{version}.bin", image)
        facts = ["--urlroot", self.root, "--seqnr", version, "--uuid-class", device_class]
        run("gen_manifest.py", *facts, "-o", "plan.json", f"{version}.bin:0:{component}")
        tool, key = "suit-manifest-generator/bin/suit-tool", (keys or self.keys) / "default.pem"
        run(tool, "create", "-f", "suit", "-i", "plan.json", "-o", "unsigned")
        run(tool, "sign", "-k", key, "-m", "unsigned", "-o", f"{version}.suit")
        return f"{self.root}/{version}.suit"
