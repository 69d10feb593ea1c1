"""What a `--sensor` pattern means: a name, a place, a shell pattern or the start of an identity."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase

from torpor.site.identity import bare, is_identity
from torpor.site.names import Label

# Hyphens and blanks are left out on purpose: `B-101` is a room.
IDENTITY_START = re.compile(r"(0x)?[0-9a-f]{4,}|[0-9a-f]{2}(:[0-9a-f]{2})+")


def texts_of(label: Label) -> list[str]:
    return [text.casefold() for text in (label.name, label.location) if text]


@dataclass(frozen=True, slots=True)
class Selector:
    """Has one meaning, so that the room `1204` never selects the identity 1204abcd... too."""

    text: str
    is_pattern: bool = False
    is_identity_start: bool = False

    @classmethod
    def of(cls, word: str, known_texts: Collection[str]) -> "Selector":
        text = word.strip().casefold()
        if text in known_texts:
            return cls(text)
        if is_identity(text) or IDENTITY_START.fullmatch(text):
            return cls(bare(text), is_identity_start=True)
        return cls(text, is_pattern=True)

    def matches_text(self, text: str) -> bool:
        return fnmatchcase(text, self.text) if self.is_pattern else text == self.text

    def matches(self, identity: str, label: Label) -> bool:
        if self.is_identity_start:
            return identity.startswith(self.text)
        return self.text == "*" or any(map(self.matches_text, texts_of(label)))
