import tempfile
from collections.abc import Iterable
from pathlib import Path

import cbor2
from cryptography.hazmat.primitives.serialization import Encoding

from support.delegation import Site, torpor
from torpor.delegation import files


def seeds() -> Iterable[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        site.revoke(site.alice)
        torpor("ca", "init", site.folder / "namesake")
        for issuer in (site.ca, site.folder / "namesake"):
            items = [
                *files.certificates(site.ca / "ca.pem"),
                *files.revocation_lists(issuer / "crl.pem"),
                *files.certificates(Path(site.alice[0])),
            ]
            yield b"".join(cbor2.dumps(each.public_bytes(Encoding.DER)) for each in items)
