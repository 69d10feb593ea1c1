"""The arguments of every command that talks to a broker."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from torpor.client.address import Address
from torpor.client.credentials import Credentials, read_shared_keys
from torpor.parameters import EXISTING_FILE, Command

FILES = {
    "psk": "For coaps: log in with the name:secret in this file.",
    "client_cert": "For coaps and coaps+tcp: log in with this chain of certificates.",
    "client_key": "Its private key, unless that is in the same file.",
    "ca": "Trust this authority for the broker's certificate, not the system's.",
}


def credential_options(command: Command) -> Command:
    """Adds --psk, --client-cert, --client-key and --ca, and passes them on as `credentials`."""

    @functools.wraps(command)
    def wrapper(
        psk: Path | None,
        client_cert: Path | None,
        client_key: Path | None,
        ca: Path | None,
        **rest: Any,
    ) -> None:
        if client_key and not client_cert:
            raise click.UsageError("--client-key needs --client-cert")
        credentials = Credentials(read_shared_keys(psk) if psk else (), client_cert, client_key, ca)
        if client_cert or ca:
            credentials.tls_context()  # names an unusable file now
        command(credentials=credentials, **rest)

    decorated: Command = wrapper
    for name, text in reversed(FILES.items()):
        flag, variable = "--" + name.replace("_", "-"), f"TORPOR_{name.upper()}"
        decorated = click.option(flag, type=EXISTING_FILE, envvar=variable, help=text)(decorated)
    return decorated


def addresses(uris: Iterable[str], credentials: Credentials) -> list[Address]:
    """Refuses a credential on the command line that no URI would use, lest the user rely on it."""
    found = [Address.parse(uri, credentials) for uri in uris]
    schemes = {origin.partition(":")[0] for address in found for origin in address.origins}
    for name in FILES:
        usable = ["coaps"] if name == "psk" else ["coaps", "coaps+tcp"]
        given = click.get_current_context().get_parameter_source(name)
        if given is ParameterSource.COMMANDLINE and schemes.isdisjoint(usable):
            wanted = " or ".join(f"{scheme}://" for scheme in usable)
            raise click.UsageError(f"--{name.replace('_', '-')} needs a URI with {wanted}")
    return found


def broker_argument(command: Command) -> Command:
    """Adds URI and the credentials' options, and passes them on as `address`."""

    @click.argument("uri")
    @credential_options
    @functools.wraps(command)
    def wrapper(uri: str, credentials: Credentials, **rest: Any) -> None:
        command(address=addresses([uri], credentials)[0], **rest)

    return wrapper
