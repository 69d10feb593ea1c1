"""What an application's author meets: C++, the release of RIOT, and the rules about threads."""

import re

from support.headers import FOLDERS, HEADERS, including
from support.paths import ROOT
from support.riot import App


def application(name, modules, files, **settings):
    folder = ROOT / "build/riot/written" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "Makefile").write_text(
        f"APPLICATION = {name}\ninclude {ROOT}/torpor.mk\nUSEMODULE += {modules}\n"
        "include $(RIOTBASE)/Makefile.include\n"
    )
    for file, text in files.items():
        (folder / file).write_text(text)
    return App(folder, "native64", **settings)


def test_the_readmes_example_and_every_header_build_as_cpp():
    example = re.search("```c\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    application(
        "cpp",
        "torpor_sensor torpor_flash torpor_dtls_sensor torpor_tcp",
        {"main.cpp": example, "headers.cpp": including(HEADERS)},
        FEATURES_REQUIRED="cpp",
        INCLUDES=" ".join(f"-I{folder}" for folder in FOLDERS),
    ).build()


def test_a_riot_that_is_too_old_is_named():
    def make(version):
        app = App("apps/minimal", "native64")
        return app.make("info-modules", f"RIOT_VERSION={version}", check=False)

    assert re.search("needs RIOT 2026.04 or later, .* is RIOT 2026.01", make("2026.01").stdout)
    for version in ("2026.04", "2027.01-devel-12-gabcdef", "UNKNOWN"):
        assert make(version).returncode == 0


FROM_AN_INTERRUPT = """
#include <stdio.h>
#include "torpor/ipsec/riot.h"
#include "ztimer.h"

static void call(void *place)
{
    torpor_ipsec_acquire();
    torpor_ipsec_release();
    puts(place);
}

int main(void)
{
    call("passed in a thread");
    ztimer_set(ZTIMER_MSEC, &(ztimer_t){ .callback = call, .arg = "passed in an interrupt" }, 1);
    ztimer_sleep(ZTIMER_MSEC, 1000);
    return 0;
}
"""


def test_develhelp_catches_a_call_from_an_interrupt(spawn, tmp_path):
    modules = "torpor_ipsec torpor_flash ztimer_msec"
    files = {"main.c": FROM_AN_INTERRUPT}
    app = application("interrupt", modules, files, DEVELHELP=1, CFLAGS="-DDEBUG_ASSERT_VERBOSE")
    node = spawn(app.build(), cwd=tmp_path)
    node.expect("passed in a thread")
    node.expect(r"torpor_ipsec/riot/gnrc.c:\d+ => ")
    assert "passed in an interrupt" not in node.output
