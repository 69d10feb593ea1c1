"""Runs the firmwares of tests/bench/sign on emulated cores, and checks what they compute."""

import re
import subprocess

from cryptography.hazmat.primitives.asymmetric import ec, x25519

from core.sign.backend import P256, Pair
from support.cortex import Cortex
from support.riot import App

MESSAGE = bytes(40)
FAST = {"USEMODULE": "torpor_sign_ed25519_fast"}
KEY_HANDLE_SIZE = 192  # at least sizeof(torpor_key_t)


def firmware(board, lto=False, name="firmware", **settings):
    return Cortex(App(f"tests/bench/sign/{name}", board, LTO=int(lto), **settings).build())


def import_key(cpu, pair):
    handle = cpu.buffer(KEY_HANDLE_SIZE)
    assert cpu.call("torpor_key_import", handle, *pair.private).result == 0
    return handle


def sign(cpu, pair):
    """The run of one signature, which must be the right one."""
    signature = cpu.buffer(64)
    run = cpu.call("torpor_sign", import_key(cpu, pair), signature, MESSAGE, len(MESSAGE))
    assert (run.result, signature.read()) == (0, pair.sign(MESSAGE))
    return run


def verify(cpu, pair):
    handle = import_key(cpu, pair)  # it starts with the public key
    run = cpu.call("torpor_verify", handle, pair.sign(MESSAGE), MESSAGE, len(MESSAGE))
    assert run.result == 0
    return run


def agree(cpu, pair):
    """The run of one key agreement, which must give the right secret."""
    if pair.curve == P256:
        peer = Pair(P256, "peer")
        point, wanted = peer.point, pair.key.exchange(ec.ECDH(), peer.key.public_key())
    else:
        peer = x25519.X25519PrivateKey.from_private_bytes(bytes(range(32))).public_key()
        point = peer.public_bytes_raw()
        wanted = x25519.X25519PrivateKey.from_private_bytes(pair.secret).exchange(peer)
    shared = cpu.buffer(32)
    run = cpu.call("torpor_ecdh", pair.curve, shared, pair.secret, point)
    assert (run.result, shared.read()) == (0, wanted)
    return run


def run_avr(**settings):
    """What the AVR firmware prints under simavr."""
    elf = App("tests/bench/sign/avr", "arduino-mega2560", **settings).build()
    command = ["simavr", "--mcu", "atmega2560", "--freq", "16000000", elf]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=600).stderr


def avr_signatures(output):
    """The key, cycles, stack and signature of each of its measurements."""
    found = re.findall(r"measured (\d+) (\d+) (\w+)", output)
    assert len(found) == 4, output
    return [
        (Pair(P256, secret=bytes([number]) * 32), int(cycles), int(stack), bytes.fromhex(signature))
        for number, (cycles, stack, signature) in enumerate(found, 1)
    ]
