"""Hosts in network namespaces of their own, so that tests never touch the machine's network."""

import os
import subprocess
import uuid


def available():
    return os.geteuid() == 0


class Host:
    def __init__(self):
        self.name = f"torpor-{uuid.uuid4().hex[:8]}"
        self.prefix = ["ip", "netns", "exec", self.name]
        subprocess.run(["ip", "netns", "add", self.name], check=True)
        self.run("sh", "-c", "echo 0 > /proc/sys/net/ipv6/conf/default/accept_dad")
        self.ip("link set lo up")

    def run(self, *args):
        """Runs a command to its end and returns its output. To spawn one, put `prefix` first."""
        return subprocess.check_output([*self.prefix, *map(str, args)], text=True)

    def ip(self, words):
        if words.startswith("address add") and ":" in words:
            words += " nodad"  # or it is tentative until a kernel worker runs, even without DAD
        return self.run("ip", *words.split())


class Network:
    def __init__(self):
        self._hosts = []

    def host(self):
        self._hosts.append(Host())
        return self._hosts[-1]

    def link(self, one, other, device):
        """Joins two hosts by a veth pair named `device` at both ends."""
        one.ip(f"link add {device} type veth peer name {device} netns {other.name}")
        for host in (one, other):
            host.ip(f"link set {device} up")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for host in self._hosts:
            subprocess.run(["ip", "netns", "delete", host.name], check=True)
