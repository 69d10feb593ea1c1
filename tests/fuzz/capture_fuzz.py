"""`torpor inspect` on any capture: only a refusal may be raised."""

import contextlib
import sys

import atheris

with atheris.instrument_imports(include=["torpor"]):
    from torpor.errors import Unusable
    from torpor.explain.capture import Capture
    from torpor.explain.pcap import is_capture
    from torpor.explain.report import Report
    from torpor.explain.traffic import Traffic


def explain(data):
    if is_capture(data):
        traffic = Traffic(Report(), [])
        with contextlib.suppress(Unusable):
            for packet in Capture(data).packets():
                traffic.explain(packet.datagram, packet.message)


atheris.Setup(sys.argv, explain)
atheris.Fuzz()
