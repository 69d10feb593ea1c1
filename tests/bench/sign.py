"""What a signature costs on small cores, beside the stock packages.

A figure that ends in `_lto` is that of LTO=1. Ratios, spreads and stack depths without the ending
are the worse of both builds.
"""

import struct
import subprocess
from statistics import mean

import cbor2
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.ciphers.aead import AESCCM

from core.fast import long_checks
from core.sign.backend import ED25519, P256, Pair
from support import boards, riot
from support.figures import report
from support.paths import ROOT

if riot.RIOTBASE:
    from core.sign import emulated
    from core.sign.emulated import MESSAGE
    from support.cortex import M0, M3, M4
    from support.samr21 import survey, waking

PAIRS = {
    "ed25519": [Pair(ED25519, number) for number in range(16)],
    "es256": [Pair(P256, number) for number in range(4)],
}
AGREEMENTS = {"ed25519": "x25519", "es256": "p256_ecdh"}
BATCH = 16


def linux_figures():
    lines = subprocess.check_output([ROOT / "build/tests/bench/sign/sign_bench"], text=True)
    return {name: int(value) for name, value in map(str.split, lines.splitlines())}


def check_es256(pair, signature):
    der = utils.encode_dss_signature(int.from_bytes(signature[:32]), int.from_bytes(signature[32:]))
    pair.key.public_key().verify(der, MESSAGE, ec.ECDSA(hashes.SHA256()))


def stock_sign(cpu, pair):
    signature = cpu.buffer(64)
    if pair.curve == ED25519:
        key = pair.secret + pair.point
        run = cpu.call("crypto_ed25519_sign", signature, key, MESSAGE, len(MESSAGE))
        assert signature.read() == pair.sign(MESSAGE)
    else:
        run = cpu.call("stock_es256_sign", signature, pair.secret, MESSAGE, len(MESSAGE))
        check_es256(pair, signature.read())
    return run


def batch_figures(cpu, core):
    pair = PAIRS["ed25519"][0]
    out = cpu.buffer(1024)
    run = cpu.call("bench_batch", emulated.import_key(cpu, pair), out, out.size, BATCH)
    protected, _, payload, signature = cbor2.loads(out.read()[: run.result]).value
    assert signature == pair.sign(cbor2.dumps(["Signature1", protected, b"", payload]))
    assert len(cbor2.loads(payload)[1]) == BATCH
    return {
        f"batch16_{core}_per_reading": round(run.instructions / BATCH),
        "batch16_bytes": run.result,
    }


def ccm_instructions(cpu):
    key, nonce, aad, plain = bytes(range(16)), bytes(11), bytes(8), bytes(64)
    aes, out = cpu.buffer(176), cpu.buffer(len(plain) + 8)
    ccm = struct.pack("<5I", cpu.buffer(nonce).address, 11, cpu.buffer(aad).address, 8, 8)
    cpu.call("torpor_aes_init", aes, key)
    run = cpu.call("torpor_ccm_seal", aes, ccm, out, plain, len(plain), out.address + len(plain))
    assert out.read() == AESCCM(key, 8).encrypt(nonce, plain, aad)
    return run.instructions


def spread(runs):
    return max(run.instructions for run in runs) - min(run.instructions for run in runs)


def cortex_figures(core, board, lto):
    ours, stock = emulated.firmware(board, lto), emulated.firmware(board, lto, "stock")
    figures = batch_figures(ours, core) | {f"ccm_64_bytes_{core}": ccm_instructions(ours)}
    for name, pairs in PAIRS.items():
        runs = [emulated.sign(ours, pair) for pair in pairs]
        stock_runs = [stock_sign(stock, pair) for pair in pairs]
        cost, stock_cost = (mean(run.instructions for run in each) for each in (runs, stock_runs))
        verified = emulated.verify(ours, pairs[0])
        figures |= {
            f"{name}_{core}_instructions": round(cost),
            f"{name}_{core}_stock_instructions": round(stock_cost),
            f"{name}_{core}_ratio": round(cost / stock_cost, 4),
            f"{name}_{core}_spread": spread(runs),
            f"{name}_{core}_stock_spread": spread(stock_runs),
            f"{name}_{core}_stack": max(run.stack for run in runs),
            f"{name}_{core}_verify_instructions": verified.instructions,
            f"{name}_{core}_verify_stack": verified.stack,
            f"{AGREEMENTS[name]}_{core}_instructions": emulated.agree(ours, pairs[0]).instructions,
        }
    return figures


def avr_figures():
    ours = emulated.avr_signatures(emulated.run_avr())
    stock = emulated.avr_signatures(emulated.run_avr(STOCK=1))
    for pair, _, _, signature in ours + stock:
        check_es256(pair, signature)
    return {
        "avr_cycles": max(cycles for _, cycles, _, _ in ours),
        "avr_stock_cycles": max(cycles for _, cycles, _, _ in stock),
        "es256_avr_stack": max(stack for _, _, stack, _ in ours),
    }


def fast_figures(core, board):
    """The worse of the builds with and without LTO."""
    figures = {}
    for lto in (False, True):
        cpu = emulated.firmware(board, lto, **emulated.FAST)
        runs = [emulated.sign(cpu, pair) for pair in PAIRS["ed25519"]]
        measured = {
            f"{core}_instructions": max(run.instructions for run in runs),
            f"{core}_stack": max(run.stack for run in runs),
        }
        for name, value in (measured | batch_figures(cpu, core)).items():
            figures[f"fast_{name}"] = max(value, figures.get(f"fast_{name}", 0))
    del figures["fast_batch16_bytes"]
    return figures


def sensor_figures():
    """The sleepy sensor with each back end, on the model of its board."""
    figures, sizes = {}, {}
    for name, settings in {"default": {}, "fast": {"ALGORITHM": "ed25519_fast"}}.items():
        app = boards.app("sleepy_sensor", M0, **settings)
        elf = app.build()
        sizes[name] = riot.size(elf)
        survey.checked_stacks(elf)
        wake_up = waking.usual_wake_up(elf)
        print(f"\n{name} wake-up:", *(f"{f} {n:,};" for f, n in wake_up.profile.most_common(20)))
        figures |= {
            f"wake_{name}_instructions": wake_up.profile.total(),
            f"wake_{name}_running_us": round(wake_up.running * 1e6),
            f"wake_{name}_idle_us": round(wake_up.idle * 1e6),
        }
    flash, ram = (with_it - without for without, with_it in zip(*sizes.values(), strict=True))
    return figures | {"fast_added_flash": flash, "fast_added_ram": ram}


def riot_figures():
    figures = avr_figures()
    for core, board in (("m0", M0), ("m4", M4)):
        plain, optimised = (cortex_figures(core, board, lto) for lto in (False, True))
        for name, value in plain.items():
            if name.endswith(("_ratio", "_spread", "_stack", "_bytes")):
                figures[name] = max(value, optimised[name])
            else:
                figures |= {name: value, f"{name}_lto": optimised[name]}
    signing = (name for name in figures if name.endswith("_stack") and "verify" not in name)
    figures["stack_bytes"] = max(figures[name] for name in signing)

    cores = {"m0": M0, "m3": M3, "m4": M4}
    for core, board in cores.items():
        figures |= fast_figures(core, board)
    figures["fast_stack_bytes"] = max(figures[f"fast_{core}_stack"] for core in cores)
    return figures | sensor_figures()


if __name__ == "__main__":
    report(
        "sign", linux_figures() | long_checks.figures() | (riot_figures() if riot.RIOTBASE else {})
    )
