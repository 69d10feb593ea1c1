"""What a client proves its name with, and which authority it trusts for a broker's certificate."""

import re
import ssl
from dataclasses import dataclass, field, replace
from pathlib import Path

from torpor.errors import Unusable
from torpor.signed.readings import NAME
from torpor.site.files import read_text

SECRET_SIZES = range(16, 65)


@dataclass(frozen=True, slots=True)
class SharedKey:
    name: str
    secret: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Credentials:
    shared_keys: tuple[SharedKey, ...] = ()
    certificate: Path | None = None
    key: Path | None = None  # the certificate's, if that is not in the same file
    authority: Path | None = None  # in place of the system's

    def named(self, name: str | None) -> "Credentials":
        """With only the shared key that a URI names. A file of one key needs no name."""
        keys = tuple(key for key in self.shared_keys if name in (None, key.name))
        if name is not None and not keys:
            raise Unusable(f"the URI names the client {name!a}, but --psk gives no key for it")
        if len(keys) > 1:
            raise Unusable("--psk gives several keys; choose one with a URI like coaps://NAME@host")
        return replace(self, shared_keys=keys)

    def tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.authority)
        except ssl.SSLError:
            raise Unusable(f"{self.authority} holds no certificate in PEM") from None
        if self.certificate:
            try:
                context.load_cert_chain(self.certificate, self.key, password=b"")
            except ssl.SSLError:
                raise Unusable(
                    f"{self.certificate}: not a certificate in PEM, or "
                    f"{self.key or 'that file'} holds no unencrypted key that fits it"
                ) from None
        return context


def read_shared_keys(path: Path) -> tuple[SharedKey, ...]:
    """The format of the broker's own --psk file. No message quotes a line, which holds a secret."""
    keys: dict[str, SharedKey] = {}
    for number, line in enumerate(re.split(r"\r\n?|\n", read_text(path)), 1):
        entry = re.sub(r"(^|[ \t]+)#.*", "", line.lstrip(" \t"))
        if not entry:
            continue
        name, _, secret = entry.partition(":")
        if not NAME.fullmatch(name) or name in keys or len(secret.encode()) not in SECRET_SIZES:
            raise Unusable(
                f"{path}, line {number}: expected name:secret, with a name of its own and a secret "
                f"of {SECRET_SIZES[0]} to {SECRET_SIZES[-1]} characters"
            )
        keys[name] = SharedKey(name, secret.encode())
    if not keys:
        raise Unusable(f"{path} holds no line of the form name:secret")
    return tuple(keys.values())
