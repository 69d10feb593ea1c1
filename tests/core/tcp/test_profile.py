"""torpor_tcp_profile's presets and refusals, as the compiler sees them."""

import subprocess

import pytest

from support.paths import ROOT

RADIO = ["MODULE_GNRC_SIXLOWPAN", "MODULE_IEEE802154"]


def compile_with(defines, claim="1"):
    source = f'#include "torpor_tcp_profile/check.c"\n_Static_assert({claim}, "claim");'
    folders = ["", "torpor_tcp/include", "torpor_tcp_profile/include"]
    command = ["cc", "-fsyntax-only", "-Wall", "-Werror", "-xc", "-"]
    command += [f"-I{ROOT / 'modules' / folder}" for folder in folders]
    command += [f"-D{define}" for define in defines]
    return subprocess.run(command, input=source, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("preset", "link", "mss", "segments"),
    [
        ("MINIMAL", RADIO, 132, 1),
        ("TRANSACTIONAL", RADIO, 420, 1),
        ("BULK", RADIO, 1188, 5),
        ("MINIMAL", [], 256, 1),
        ("TRANSACTIONAL", [], 536, 1),
        ("BULK", [], 1220, 5),
        ("BULK", ["MODULE_TORPOR_IPSEC"], 1115, 5),
        ("BULK", ["MODULE_TORPOR_IPSEC", *RADIO], 1092, 5),
    ],
)
def test_presets_are_consistent(preset, link, mss, segments):
    claim = f"MSS == {mss} && WINDOW == {mss * segments}"
    result = compile_with([f"TORPOR_TCP_PROFILE_{preset}", *link], claim)
    assert result.returncode == 0, result.stderr


def test_the_engines_default_segment_leaves_room_for_all_that_ipsec_adds():
    source = '#include "torpor/ipsec.h"\n#include "torpor/tcp.h"\n'
    source += '_Static_assert(60 + CONFIG_TORPOR_TCP_MSS + TORPOR_IPSEC_GROWTH_MAX == 1280, "");'
    folders = [f"-I{folder}" for folder in ROOT.glob("modules/*/include")]
    command = ["cc", "-fsyntax-only", "-DMODULE_TORPOR_IPSEC", *folders, "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)


@pytest.mark.parametrize(
    ("setting", "claim"),
    [
        ("CONFIG_GNRC_TCP_MSS=TORPOR_TCP_MSS_OF_FRAMES(3)", "WINDOW == 228"),
        ("CONFIG_TORPOR_TCP_IPHC_SIZE=3", "MSS == 452"),
        ("CONFIG_TORPOR_TCP_FRAME_PAYLOAD=81", "MSS == 80 + 4 * 72 - 60"),
        ("CONFIG_GNRC_TCP_RCV_BUFFERS=8", "CONFIG_GNRC_PKTBUF_SIZE > 16 * 480 + 1280"),
    ],
)
def test_the_rest_follows_from_a_setting_of_the_application(setting, claim):
    result = compile_with([setting, *RADIO], claim)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ("CONFIG_GNRC_TCP_MSS=1284", "more than 1280 bytes"),
        ("CONFIG_GNRC_TCP_MSS=36", "more header than data"),
        ("CONFIG_GNRC_TCP_MSS=421", "last frame partly empty"),
        ("CONFIG_GNRC_TCP_DEFAULT_WINDOW=500", "whole number of segments"),
        ("CONFIG_GNRC_TCP_MSS_MULTIPLICATOR=3", "one segment, or five"),
        ("CONFIG_GNRC_TCP_MSS_MULTIPLICATOR=200", "exceeds 65535"),
        ("GNRC_TCP_RCV_BUF_SIZE=100", "differs from the window"),
        ("CONFIG_GNRC_TCP_RCV_BUFFERS=0", "no connection can open"),
        ("CONFIG_GNRC_PKTBUF_SIZE=2048", "cannot hold"),
        ("CONFIG_GNRC_TCP_RTO_LOWER_BOUND_MS=100", "delayed ACKs for losses"),
        ("CONFIG_GNRC_TCP_RTO_UPPER_BOUND_MS=400", "exceeds the longest"),
        ("CONFIG_GNRC_TCP_CONNECTION_TIMEOUT_DURATION_MS=3000", "times out before"),
        ("CONFIG_GNRC_TCP_MSL_MS=100", "repeated FIN"),
    ],
)
def test_inconsistent_settings_fail_with_one_reason(setting, reason):
    errors = compile_with([setting, *RADIO]).stderr.splitlines()
    (error,) = [line for line in errors if "error:" in line]
    assert reason in error
