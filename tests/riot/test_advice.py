"""The lines that `torpor advise` recommends build with RIOT, and bring in what they promise."""

import subprocess

import pytest

from support import choice
from torpor.cost import workload
from torpor.cost.mechanisms import catalogue


@pytest.mark.parametrize(
    ("name", "board", "symbol"),
    [
        ("batch-ed25519", "samr21-xpro", "torpor_batch_begin"),
        ("signed-ed25519-fast --stack small --changing 5%", "samr21-xpro", "torpor_fast_product"),
        ("oscore-edhoc", "samr21-xpro", "torpor_edhoc_take_request"),
        ("signed-ed25519-private", "samr21-xpro", "torpor_private_encrypt"),
        ("esp", "samr21-xpro", "torpor_ike_"),
        ("dtls-delegated", "samr21-xpro", "torpor_dtls_start"),
        ("tls-psk", "samr21-xpro", "mbedtls_ssl_handshake_client_step"),
        ("tinydtls-psk", "nrf52840dk", "dtls_psk_pre_master_secret"),
    ],
)
def test_the_recommended_lines_build(name, board, symbol):
    name, *options = name.split()
    (mechanism,) = (
        m for m in catalogue(workload.parse("--board", board, *options)) if m.name == name
    )
    elf = choice.app(name, board, mechanism.all_files).build()
    assert symbol in subprocess.check_output(["arm-none-eabi-nm", elf], text=True)
