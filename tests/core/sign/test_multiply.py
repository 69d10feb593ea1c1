"""The 64-bit multiplication that replaces libgcc's on Cortex-M0."""

import itertools
from random import Random

from unicorn import arm_const as arm

from support import cortex

KEPT = {arm.UC_ARM_REG_R4: 4, arm.UC_ARM_REG_R5: 5, arm.UC_ARM_REG_R6: 6, arm.UC_ARM_REG_R7: 7}


def test_every_product_is_right_and_takes_the_same_path():
    cpu = cortex.Cortex(cortex.link("m0", ["modules/torpor_crypto_25519/mcu/multiply.S"]))
    random = Random(1)
    # These halves of the low words force each carry.
    halves = [0, 1, 0x7FFF, 0x8000, 0xFFFF]
    lows = [high << 16 | low for high, low in itertools.product(halves, repeat=2)]
    lows += [random.getrandbits(32) for _ in range(15)]
    for register, value in KEPT.items():
        cpu.engine.reg_write(register, value)
    paths = set()
    for pair in itertools.product(lows, repeat=2):
        a, b = (random.getrandbits(32) << 32 | low for low in pair)
        run = cpu.call("__aeabi_lmul", a, a >> 32, b, b >> 32)
        product = cpu.engine.reg_read(arm.UC_ARM_REG_R1) << 32 | run.result % 2**32
        assert product == a * b % 2**64
        paths.add((run.path, run.instructions))
    assert len(paths) == 1
    assert {register: cpu.engine.reg_read(register) for register in KEPT} == KEPT
