"""RIOT's own Kconfig run reaches Torpor's options, and leaves computed defaults alone."""

import shutil
from importlib.util import find_spec

from support.paths import ROOT
from support.riot import RIOTBASE, App


def test_a_chosen_value_arrives_and_the_others_keep_their_defaults():
    chosen = {"BUFFER_SIZE_CHOSEN": "y", "BUFFER_SIZE": 1000}
    settings = {f"RIOT_CONFIG_TORPOR_SENSOR_{name}": value for name, value in chosen.items()}
    # RIOT would otherwise put Kconfiglib and fixdep into the user's checkout.
    settings["FIXDEP_DIR"] = ROOT / "build/riot/fixdep"
    shutil.copytree(f"{RIOTBASE}/dist/tools/fixdep", settings["FIXDEP_DIR"], dirs_exist_ok=True)
    settings["BASE_MENUCONFIG"] = find_spec("menuconfig").origin
    settings |= {"SHOULD_RUN_KCONFIG": 1, "NETWORK": "host", "BROKER": ""}
    app = App("apps/sleepy_sensor", "native64", **settings)
    app.build()
    header = (app.output / "native64/generated/autoconf.h").read_text()
    assert "#define CONFIG_TORPOR_SENSOR_BUFFER_SIZE 1000\n" in header
    assert "CONFIG_TORPOR_SENSOR_BACKLOG_SIZE " not in header
