"""Flash and RAM of the lines that `torpor advise` prints, all in one firmware for samr21-xpro."""

from support import choice, riot
from support.figures import report
from torpor.cost import workload
from torpor.cost.mechanisms import catalogue

BOARD = "samr21-xpro"
# ESP, delegated DTLS and tinydtls are in their own suites.
# The `tls` suite has every Mbed TLS choice over DTLS; one over both gives the difference.
NAMES = ("signed-ed25519", "signed-es256", "tls-psk", "dtls-psk")


def main():
    mechanisms = {each.name: each for each in catalogue(workload.parse("--board", BOARD))}
    figures = {}
    for name in NAMES if riot.RIOTBASE else ():
        app = choice.app(name, BOARD, mechanisms[name].all_files)
        prefix = name.replace("-", "_")
        figures[f"{prefix}_flash"], figures[f"{prefix}_ram"] = app.size()
    report("choices", figures)


if __name__ == "__main__":
    main()
