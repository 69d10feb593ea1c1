"""Everything that `torpor advise` chooses among."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from torpor.cost import costs, rfc7925
from torpor.cost.board import Board
from torpor.cost.costs import Costs
from torpor.cost.mbedtls_recipe import MAKEFILE, TlsChoice
from torpor.cost.measurements import Measurements
from torpor.cost.results import shipped_results
from torpor.cost.signing import ON_CHANGE, WAYS, Way
from torpor.cost.suites import KEY_EXCHANGES, LEVELS, NORMAL, TRANSPORTS, Level, suite_for
from torpor.cost.workload import Workload

AUTHENTICATION = "authentication"
CONFIDENTIALITY = "confidentiality"
FORWARD_SECRECY = "forward-secrecy"
BROKER = "broker"
SERVICES = (AUTHENTICATION, CONFIDENTIALITY, FORWARD_SECRECY, BROKER)

SIGNED = frozenset({AUTHENTICATION, BROKER})
CHANNEL = frozenset({AUTHENTICATION, CONFIDENTIALITY})
EPHEMERAL_CHANNEL = CHANNEL | {FORWARD_SECRECY}

OSCORE_CAVEAT = "Its peer must speak OSCORE, which Torpor's broker does not."
NO_ENTROPY = "without a hardware generator, its random numbers can repeat after a reboot"


@dataclass(frozen=True)
class Mechanism:
    name: str
    summary: str
    services: frozenset[str]
    costs: Callable[[Measurements, Workload], Costs]
    makefile: str
    caveat: str = ""
    level: Level = NORMAL
    flaw: str | None = None
    files: dict[str, str] = field(default_factory=dict)

    @property
    def all_files(self) -> dict[str, str]:
        return {MAKEFILE: self.makefile, **self.files}


def _signed(way: Way, work: Workload) -> Mechanism:
    on_change = (ON_CHANGE,) * (work.changing is not None)
    way = replace(way, options=way.options + on_change, small=work.stack == "small")
    encrypted = any(option.encryption_bytes is not None for option in way.options)
    return Mechanism(
        way.name,
        way.summary,
        SIGNED | {CONFIDENTIALITY} if encrypted else SIGNED,
        partial(costs.signed, way=way),
        way.makefile,
        way.caveat,
    )


def _tinydtls(name: str, mode: str, credential: str, board: Board) -> Mechanism:
    public_keys = mode == "ecc"
    suite = rfc7925.CERTIFICATE_SUITE if public_keys else rfc7925.PSK_SUITE
    return Mechanism(
        name,
        f"tinydtls with {credential}, {suite.iana}",
        EPHEMERAL_CHANNEL if public_keys else CHANNEL,
        partial(costs.tinydtls, mode=mode),
        "USEPKG += tinydtls\n"
        "# RIOT seeds its other generators with only 32 bits.\n"
        "USEMODULE += sock_dtls sock_udp prng_hwrng\n"
        f"CFLAGS += -DCONFIG_DTLS_{mode.upper()}\n",
        flaw=None if board.hardware_random else NO_ENTROPY,
    )


def _seed_line(board: Board) -> str:
    return "" if board.hardware_random else "USEMODULE += torpor_flash torpor_crypto_seed\n"


def _torpor(board: Board) -> list[Mechanism]:
    return [
        Mechanism(
            "oscore",
            "OSCORE with a pre-shared secret, under gcoap or nanocoap",
            CHANNEL,
            partial(costs.oscore, edhoc=False),
            "USEMODULE += torpor_flash torpor_oscore nanocoap_sock\n",
            OSCORE_CAVEAT,
        ),
        Mechanism(
            "oscore-edhoc",
            "OSCORE, keyed by EDHOC with raw public keys on P-256",
            EPHEMERAL_CHANNEL,
            partial(costs.oscore, edhoc=True),
            "USEMODULE += torpor_flash torpor_edhoc nanocoap_sock\n",
            f"{OSCORE_CAVEAT}\nThe application must ask for new keys; --session says how often.",
        ),
        Mechanism(
            "esp",
            "compressed ESP with AES-CCM-8, keyed by IKEv2 with a pre-shared key and X25519",
            EPHEMERAL_CHANNEL,
            costs.esp,
            "USEMODULE += torpor_flash torpor_ipsec torpor_ike\n" + _seed_line(board),
            "The border router must expand the headers.",
        ),
        Mechanism(
            "dtls-delegated",
            "DTLS with certificates, whose handshake the gateway makes",
            CHANNEL,
            costs.delegated,
            "USEMODULE += torpor_flash torpor_dtls_sensor torpor_dtls_sensor_store sock_udp\n"
            + _seed_line(board),
            "The gateway sees each session's keys.",
        ),
    ]


def _mbedtls(level: Level, work: Workload) -> Iterator[Mechanism]:
    available = [suite.name for suite in shipped_results().suites()]
    for transport in TRANSPORTS:
        for exchange in KEY_EXCHANGES:
            if not (suite := suite_for(exchange, level, available)):
                continue
            choice = TlsChoice(suite, level, transport, (work.role,))
            curve = f" on {level.curve}" * suite.elliptic
            proof = ", certificates on both sides" * bool(suite.signer)
            yield Mechanism(
                f"{transport}-{exchange.lower()}",
                f"Mbed TLS, {transport.upper()} 1.2, {suite.iana}{curve}{proof}",
                EPHEMERAL_CHANNEL if suite.forward_secret else CHANNEL,
                partial(costs.mbedtls, choice=choice),
                choice.makefile() + _seed_line(work.board) * (transport == "tls"),
                "Built without a calendar, it does not check certificates' dates." * bool(proof),
                level,
                suite.flaw,
                choice.files(),
            )


def catalogue(work: Workload) -> list[Mechanism]:
    """A broken level is raised to the lowest sound one."""
    level = LEVELS[work.level]
    return [
        *(_signed(way, work) for way in WAYS),
        *_torpor(work.board),
        _tinydtls("tinydtls-psk", "psk", "a pre-shared key", work.board),
        _tinydtls("tinydtls-raw-keys", "ecc", "raw public keys", work.board),
        *_mbedtls(NORMAL if level.broken else level, work),
    ]
