"""Explains what is particular to private topics. It shows values, and never a key."""

from torpor.explain.report import Report
from torpor.signed.envelope import Envelope
from torpor.signed.keyring import Keyring
from torpor.signed.orders import Order, item_text
from torpor.signed.readings import Content, Privacy
from torpor.signed.wraps import KEY_SIZE, OwnerEnvelope, read_wrap
from torpor.text import counted


def explain_wrap(report: Report, signed: Envelope, keyring: Keyring) -> None:
    """Also hands it to the keyring, for the readings that follow."""
    wrap = read_wrap(signed)
    report.field("identity", wrap.identity)
    title, name = (
        ("owner", wrap.owner) if isinstance(wrap, OwnerEnvelope) else ("reader", wrap.reader)
    )
    ours = any(key.party.is_called(name) for key in keyring.keys)
    report.field(title, name.hex() + ", which is the given key" * ours)
    report.field("ephemeral key", wrap.ephemeral)
    if not isinstance(wrap, OwnerEnvelope):
        count = len(wrap.wrapped) // KEY_SIZE
        report.field(f"part {wrap.part}", counted(count, "wrapped key") if count else "deleted")
    keyring.take(wrap)


def explain_encryption(report: Report, content: Content, keyring: Keyring) -> None:
    assert content.encrypted
    report.field("epoch", content.encrypted.epoch)
    report.field("key check", content.encrypted.check)
    report.field("ciphertext", content.encrypted.ciphertext)
    if content.locked and keyring.keys:
        report.field("not decrypted", keyring.why_locked(content))


def explain_argument(report: Report, order: Order, keyring: Keyring) -> Privacy:
    plain = order.decrypted_argument(keyring.owner_keys(order.target))
    report.field("argument", "private" if plain is None else item_text(plain))
    return Privacy.LOCKED if plain is None else Privacy.DECRYPTED
