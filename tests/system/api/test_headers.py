"""Applications may combine any of the public headers, from C and from C++."""

import re
import subprocess

import pytest

from support.headers import FOLDERS, HEADERS, including, is_portable

PORTABLE = list(filter(is_portable, HEADERS))
COMPILERS = {"c": ["gcc", "-std=c11"], "c++": ["g++", "-std=c++14"]}


def compile_text(text, language="c"):
    flags = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", *(f"-I{each}" for each in FOLDERS)]
    command = [*COMPILERS[language], *flags, "-fsyntax-only", "-x", language, "-"]
    result = subprocess.run(command, input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("order", [list, reversed], ids=["forward", "backward"])
@pytest.mark.parametrize("language", COMPILERS)
def test_all_portable_headers_fit_in_one_file(language, order):
    cores = ("broker", "dtls_gateway", "ike", "ipsec", "rd", "sensor", "subscriber", "tcp")
    assert {f"torpor/{core}.h" for core in cores} <= set(PORTABLE)
    compile_text(including(order(PORTABLE)), language)


def test_each_portable_header_brings_what_it_needs():
    for name in PORTABLE:
        compile_text(including([name]) + "int not_empty;")


def test_each_header_says_which_threads_may_call_and_which_members_may_be_read():
    for name, path in HEADERS.items():
        text = path.read_text()
        if re.search(r"^(?!typedef|_Static)\w.*\btorpor_\w+\(", text, re.MULTILINE):
            assert "thread" in text, name
        if re.search(r"^typedef struct.*\{", text, re.MULTILINE):
            assert re.search("member|private|may be read", text, re.IGNORECASE), name


def test_functions_have_c_linkage():
    for name, path in HEADERS.items():
        text = path.read_text()
        if re.search(r"^(?!typedef|static|_Static)\w.*\btorpor_\w+\(", text, re.MULTILINE):
            assert 'extern "C"' in text, name


@pytest.mark.parametrize(
    ("header", "meaning"),
    [("broker", "broker"), ("rd", "broker"), ("fresh/peer", "fresh"), ("ipsec", "fresh")],
)
def test_the_released_name_of_a_peer_keeps_its_meaning(header, meaning):
    compile_text(f"""
        #include "torpor/{header}.h"
        torpor_peer_t peer;
        torpor_{meaning}_peer_t *same = &peer;
    """)
