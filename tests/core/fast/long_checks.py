"""The long checks of the fast signer. They need no RIOT."""

import random
import subprocess
import tempfile

from nacl.signing import SigningKey

from core.fast import traces
from core.fast.builds import SIGN, SOURCES, Assembled
from support import cortex

SIGNATURES_EACH = 34_000
TRACES = 64
ANSWER_SIZE = 32 + 64
# qemu-arm cannot start a program on its Cortex-M models, but this core runs the same Thumb code.
QEMU = ["qemu-arm", "-cpu", "cortex-a15"]


def different_answers(core):
    """Every signature has a key of its own, which is compared too."""
    rng = random.Random(core)
    cases = [(rng.randbytes(32), rng.randbytes(rng.randrange(256))) for _ in range(SIGNATURES_EACH)]
    flags = ["-Wl,--entry=serve", "-Wno-unused-parameter"]
    program = cortex.link(core, [*SOURCES, "tests/bench/sign/qemu/main.c"], flags)
    with tempfile.TemporaryFile() as requests:
        requests.writelines(seed + bytes([len(message)]) + message for seed, message in cases)
        requests.seek(0)
        answers = subprocess.check_output([*QEMU, program], stdin=requests)
    for number, (seed, message) in enumerate(cases):
        key = SigningKey(seed)
        answer = answers[number * ANSWER_SIZE : (number + 1) * ANSWER_SIZE]
        yield answer != bytes(key.verify_key) + key.sign(message).signature


def table_figures():
    figures = {}
    for core in ("m0", "m4"):
        for combs in (1, 2):
            cpu = Assembled(core, combs).cpu
            run = cpu.call(SIGN, cpu.buffer(64), bytes(64), bytes(32), bytes(40), 40)
            figures[f"fast_{core}_combs_{combs}_instructions"] = run.instructions
    return figures


def figures():
    different = [each for core in cortex.CORES for each in different_answers(core)]
    return table_figures() | {
        "fast_signatures_compared": len(different),
        "fast_signatures_different": sum(different),
        "fast_trace_differences": sum(
            traces.differences_across(Assembled(core).cpu, TRACES) for core in cortex.CORES
        ),
        "fast_variable_time_instructions": traces.variable_time_instructions(Assembled("m3").cpu),
    }
