"""The ways to build a sensor that signs. A further option is one `Option` and its lines in WAYS."""

from dataclasses import dataclass

BATCH_READINGS = 16


@dataclass(frozen=True)
class Option:
    """A change to the plain sensor. `adds` names the figures of the flash and RAM that it adds."""

    name: str
    phrase: str
    modules: str
    adds: str
    lines: str = ""
    caveat: str = ""
    # It encrypts each message, at no more than the cost of AES-CCM, and adds this many bytes.
    encryption_bytes: int | None = None
    # The figure of its frame with one value, if it makes values longer
    frame: str = ""


FAST = Option(
    "fast",
    " by the fast back end",
    "torpor_sign_ed25519_fast",
    "sign.fast_added",
    caveat="Fast signing is Torpor's own arithmetic, which has had no outside review.",
)
SEALED = Option(
    "sealed",
    ", encrypted toward the broker",
    "torpor_sensor_seal",
    "footprint.seal_adds",
    caveat="Sealing hides readings from the radio, not from the broker.",
    encryption_bytes=8,
)
PRIVATE = Option(
    "private",
    ", encrypted for their owner and its readers",
    "torpor_sensor_private",
    "footprint.private_added",
    caveat="Set the node's `private_topics`, and run `torpor provision --owner`.",
    encryption_bytes=0,
    frame="reading.private_frame_bytes",
)
BATCH = Option(
    "batch",
    f", in batches of {BATCH_READINGS}",
    "torpor_sensor_backlog",
    "footprint.backlog_adds",
    f"CFLAGS += -DCONFIG_TORPOR_SENSOR_BATCH={BATCH_READINGS}\n",
)
ON_CHANGE = Option(
    "change",
    ", sent on change",
    "torpor_sensor_change",
    "footprint.change_adds",
    caveat="Set each topic's dead band, limits and longest silence in the node's `policies`.",
)

ALGORITHMS = {"ed25519": "Ed25519", "es256": "ES256"}

# Those of the README's example
SMALL_LINES = """\
USEMODULE += torpor_onehop stdio_null
CFLAGS += -DCONFIG_GNRC_PKTBUF_SIZE=1536 -DLOG_LEVEL=LOG_NONE
LTO = 1
"""
SMALL_CAVEAT = (
    "The small stack takes GNRC's place: it reaches only a broker one hop away, and has no console."
)


@dataclass(frozen=True)
class Way:
    algorithm: str
    options: tuple[Option, ...] = ()
    small: bool = False

    @property
    def name(self) -> str:
        """Reporting on change and the stack follow from the workload, and so are not named."""
        suffixes = [option.name for option in self.options if option not in (BATCH, ON_CHANGE)]
        return "-".join(["batch" if BATCH in self.options else "signed", self.algorithm, *suffixes])

    @property
    def summary(self) -> str:
        phrases = [option.phrase for option in self.options] + [", on the small stack"] * self.small
        return f"readings signed with {ALGORITHMS[self.algorithm]}{''.join(phrases)}"

    @property
    def caveat(self) -> str:
        caveats = [option.caveat for option in self.options] + [SMALL_CAVEAT] * self.small
        return "\n".join(filter(None, caveats))

    @property
    def makefile(self) -> str:
        modules = [
            "torpor_flash torpor_sensor torpor_sensor_sleepy",
            f"torpor_sign_{self.algorithm}",
        ]
        modules += [option.modules for option in self.options]
        lines = [f"USEMODULE += {' '.join(modules)}\n", *(each.lines for each in self.options)]
        if self.small:
            lines += ["USEMODULE += torpor_sensor_provision torpor_power torpor_power_standby\n"]
            lines += [SMALL_LINES]
        return "".join(lines)


WAYS = (
    Way("ed25519"),
    Way("ed25519", (FAST,)),
    Way("es256"),
    Way("ed25519", (SEALED,)),
    Way("ed25519", (FAST, SEALED)),
    Way("ed25519", (PRIVATE,)),
    Way("ed25519", (FAST, PRIVATE)),
    Way("ed25519", (BATCH,)),
    Way("ed25519", (FAST, BATCH)),
)
