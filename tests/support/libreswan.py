"""An unmodified Libreswan, confined to a test's network namespace."""

from support.paths import ROOT

UNPACKED = ROOT / "build/libreswan/usr/libexec/ipsec"

# `ip netns exec` gives it mounts of its own, in which its programs lie where it looks for them.
START = """
mount -t tmpfs none /run && mount -t tmpfs none /usr/libexec && mkdir /run/pluto &&
ln -s "$0" /usr/libexec/ipsec &&
export PATH="$0/../../sbin:$PATH" &&
exec "$0/pluto" --config "$1/ipsec.conf" --secretsfile "$1/ipsec.secrets" --nssdir "$1" \
    --ipsecdir "$1" --nofork --stderrlog
"""


def start(host, spawn, folder, connection, secrets):
    """Gives the daemon, once it listens."""
    folder = folder / "libreswan"
    folder.mkdir()
    (folder / "ipsec.conf").write_text(f"config setup\n    dnssec-enable=no\n{connection}")
    (folder / "ipsec.secrets").write_text(secrets)
    host.run("certutil", "-N", "--empty-password", "-d", f"sql:{folder}")
    daemon = spawn(*host.prefix, "sh", "-c", START, UNPACKED, folder)
    daemon.expect("loading secrets")
    return daemon
