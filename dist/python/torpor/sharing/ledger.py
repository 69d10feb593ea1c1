"""The owner's list of its readers, which it never takes from a broker."""

import contextlib
import fcntl
import hmac
import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from torpor.errors import Unusable
from torpor.sharing.account import Account
from torpor.signed.codec import from_json
from torpor.signed.parties import Party, ReaderKey
from torpor.site import files, reader_key

VERSION = 1


class Ledger:
    """Its MAC keeps whoever can write the file, but not read the key, from adding a reader."""

    def __init__(self, path: Path, key: ReaderKey) -> None:
        self.path = path
        self.names: dict[str, str] = {}  # by fingerprint, as are the keys
        self.keys: dict[str, str] = {}
        self.accounts: dict[str, Account] = {}
        self._key = key
        if path.exists():
            text = files.read_text(path)
            with files.naming(path):
                self._read(text)
        self._saved = self._text()

    def _read(self, text: str) -> None:
        document = from_json(text)
        if not isinstance(document, dict) or not isinstance(document.get("mac"), str):
            raise Unusable("not a list of readers")
        if document.get("version") != VERSION:
            raise Unusable("written by another release")
        if not hmac.compare_digest(ascii(document.pop("mac")), ascii(self._mac(document))):
            raise Unusable("it was edited, or belongs to another owner's key")
        self.names, self.keys = document["names"], document["keys"]
        self.accounts = {i: Account.of(item) for i, item in document["sensors"].items()}

    def _mac(self, document: object) -> str:
        text = json.dumps(document, sort_keys=True, default=str)
        return hmac.digest(self._key.derive("shares"), text.encode(), "sha256").hex()

    def _text(self) -> str:
        sensors = {i: asdict(account) for i, account in self.accounts.items() if account.eras}
        document = {"version": VERSION, "names": self.names, "keys": self.keys, "sensors": sensors}
        return json.dumps(document | {"mac": self._mac(document)}) + "\n"

    def save(self) -> None:
        if (text := self._text()) != self._saved:
            with files.locked(self.path):
                files.replace({self.path: text})
            self._saved = text

    def party(self, reader: str) -> Party:
        return Party(bytes.fromhex(self.keys[reader]))

    def title(self, reader: str) -> str:
        return self.names.get(reader, reader)

    def find(self, word: str) -> Party:
        """By its key, a file with its key, or the name or fingerprint that it has here."""
        known = (r for r in self.keys if word.casefold() in (r, self.title(r).casefold()))
        if (reader := next(known, None)) is None:
            return reader_key.read_party(word)
        if (other := _fingerprint_in(word)) not in (None, reader):
            raise Unusable(
                f"{word!a} is both a reader's name and a file with another key, {other}; "
                f"give {reader} for the reader, or ./{word} for the file"
            )
        return self.party(reader)

    def enter(self, party: Party, name: str | None) -> str:
        reader = party.fingerprint.hex()
        if party.x25519 == self._key.party.x25519:
            raise Unusable("that is the owner's own key, which reads everything already")
        if name:
            for other, taken in self.names.items():
                if other != reader and taken.casefold() == name.casefold():
                    raise Unusable(f"{taken!a} is the name of another key, {other}")
            self.names[reader] = name
        self.keys[reader] = party.x25519.hex()
        return reader


def _fingerprint_in(word: str) -> str | None:
    """That of the key in the file of that name, if there is such a file and it holds one."""
    with contextlib.suppress(Unusable, OSError):
        if reader_key.names_file(word) and Path(word).is_file():
            return reader_key.read_party(word).fingerprint.hex()
    return None


@contextlib.contextmanager
def editing(path: Path, key: ReaderKey) -> Iterator[Ledger]:
    """The lock is held while the broker is asked, so it must not be that of the whole folder."""
    with path.with_name(f".{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        ledger = Ledger(path, key)
        try:
            yield ledger
        finally:
            ledger.save()
