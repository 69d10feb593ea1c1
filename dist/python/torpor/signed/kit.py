"""A kit's hash tree, as doc/spec/identities.md specifies."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

from torpor.errors import Unusable
from torpor.signed.keys import IDENTITY_SIZE

MEMBERS_MIN, MEMBERS_MAX = 2, 256
NODE, ROOT = b"\x01", b"\x02"


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:IDENTITY_SIZE]


@dataclass(frozen=True)
class Kit:
    identity: str
    paths: dict[str, bytes]  # what each member is provisioned with

    @classmethod
    def of(cls, identities: Collection[str]) -> "Kit":
        members = sorted(identities)
        if not MEMBERS_MIN <= len(members) <= MEMBERS_MAX:
            raise Unusable(f"a kit has {MEMBERS_MIN} to {MEMBERS_MAX} members, not {len(members)}")
        paths = dict.fromkeys(members, b"")
        level = [bytes.fromhex(member) for member in members]
        height = 0
        while len(level) > 1:
            for position, member in enumerate(members):
                if (partner := position >> height ^ 1) < len(level):
                    paths[member] += level[partner]
            pairs = [sorted(level[at : at + 2]) for at in range(0, len(level), 2)]
            level = [_hash(NODE + b"".join(pair)) if pair[1:] else pair[0] for pair in pairs]
            height += 1
        return cls(_hash(ROOT + level[0]).hex(), paths)
