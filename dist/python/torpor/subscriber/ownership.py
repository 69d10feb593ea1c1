"""What an owner must be sure of before it shares a topic or encrypts a command."""

from collections.abc import Sequence
from dataclasses import dataclass

from torpor.client.broker import Broker
from torpor.errors import Refused
from torpor.signed.lineage import Lineage
from torpor.signed.orders import Order
from torpor.signed.parties import ReaderKey
from torpor.signed.wraps import OwnerEnvelope, OwnerKeys
from torpor.subscriber.judge import Judge
from torpor.subscriber.unlocker import verified_envelope
from torpor.subscriber.wraps import Wraps

NO_ENVELOPE = "the broker shows no envelope: the sensor has no owner, or has not registered since"
# The sensor's next registration, reading or download shows these commands' arguments anyway.
PUBLIC_ARGUMENTS = ("controller", "interval", "time", "update")


@dataclass(frozen=True, slots=True)
class Ownership:
    lineage: Lineage
    envelope: OwnerEnvelope
    data: bytes
    keys: OwnerKeys | None  # None if another owns the sensor

    @property
    def foreign(self) -> str:
        return f"its owner is the key {self.envelope.owner.hex()}, which was not given"


async def fetch_ownership(
    broker: Broker, judge: Judge, identity: str, wraps: Wraps, keys: Sequence[ReaderKey]
) -> Ownership | None:
    """The sensor's present envelope, or None if the broker shows none."""
    highest = wraps.owned_since(identity) or 0
    if (data := await broker.envelope(identity)) is None:
        return None
    lineage = await judge.lineage(broker, identity)
    envelope = verified_envelope(data, lineage)
    counter = envelope.signed.counter
    wraps.note_owner(identity, counter)
    if not envelope.signed.is_signed_by(lineage.keys[-1]):
        raise Refused("its envelope is signed by a retired key; wait until it registers again")
    if counter < highest:
        raise Refused(f"the broker serves an old envelope: counter {counter} after {highest}")
    owned = next(filter(None, map(envelope.open, keys)), None)
    if owned:
        wraps.keep(identity, data)
    return Ownership(lineage, envelope, data, owned)


def may_be_secret(order: Order) -> bool:
    return order.argument is not None and order.name not in PUBLIC_ARGUMENTS


def protect(order: Order, ownership: Ownership | None, wraps: Wraps, *, as_owner: bool) -> Order:
    """The order as it may leave this machine. A broker that hides the envelope gains nothing."""
    if ownership and ownership.keys:
        return order.encrypted(ownership.keys)
    if as_owner:
        advice = "; for a sensor without an owner, give --key with the controller's key alone"
        cause = ownership.foreign if ownership else NO_ENVELOPE + advice
        raise Refused(f"nothing was sent, since it cannot be encrypted: {cause}")
    if may_be_secret(order) and wraps.owned_since(order.target) is not None:
        raise Refused(
            "nothing was sent: the sensor has an owner, and the argument would go in clear; "
            "add --key with the owner's key"
        )
    return order
