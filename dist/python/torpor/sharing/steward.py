"""Brings an owner's accounts and a broker into step. Of the broker it believes nothing."""

import contextlib
import time
from collections.abc import AsyncIterator

from torpor.client.address import Address, Topic
from torpor.client.broker import Broker
from torpor.client.coap import Answer, connect
from torpor.client.failover import Unavailable
from torpor.errors import Refused, Unusable
from torpor.sharing.account import Account, Era, Roll, Share
from torpor.signed import envelope
from torpor.signed.lineage import Lineage
from torpor.signed.orders import Order, PrivateKey, Receipt, sign
from torpor.signed.parties import Party, ReaderKey
from torpor.signed.readings import content_of
from torpor.signed.wraps import (
    KEYS_PER_PART,
    Grant,
    OwnerEnvelope,
    OwnerKeys,
    key_fits,
    parse_wrap,
)
from torpor.subscriber.dispatch import COSE_SIGN1, Dispatcher
from torpor.subscriber.events import Sink
from torpor.subscriber.judge import Judge, Policy
from torpor.subscriber.ownership import NO_ENVELOPE, Ownership, fetch_ownership
from torpor.subscriber.pins import Pins
from torpor.text import say

TOPICS_MAX = 256
PARTS_MAX = 32
ROLL_LIFETIME = 2**32  # a removal should hold however late the sensor hears of it


class NotOurs(Refused):
    """The sensor has no owner, or another."""


class Steward:
    def __init__(self, address: Address, broker: Broker, pins: Pins, key: ReaderKey) -> None:
        self.broker = broker
        self._address = address
        self._pins = pins
        self._key = key
        self._judge = Judge(pins, Policy(), Sink())

    async def look(self, identity: str, account: Account) -> list[str]:
        """Enters what the sensor has proven since last time, and returns its topics."""
        wraps = self._pins.wraps
        if account.eras:
            wraps.note_owner(identity, account.eras[-1].counter)
        ownership = await fetch_ownership(self.broker, self._judge, identity, wraps, [self._key])
        if ownership is None:
            raise (Refused if account.eras else NotOurs)(NO_ENVELOPE)
        self._enter(account, ownership)
        topics = await self.broker.topics(identity)
        if len(topics) > TOPICS_MAX:
            raise Refused(f"the broker lists more than {TOPICS_MAX} topics for it")
        await self._read_receipt(ownership.lineage, account)
        for topic in topics:
            await self._read_epoch(topic, ownership, account)
        return [topic.name for topic in topics]

    def _enter(self, account: Account, ownership: Ownership) -> None:
        counter = ownership.envelope.signed.counter
        if account.eras and _envelope_of(account.eras[-1]) == ownership.envelope:
            account.eras[-1].counter = counter
            return
        # A new envelope ends the old keys, whoever its owner is.
        account.confirm(account.pending, counter)
        if not ownership.keys:
            raise NotOurs(ownership.foreign)
        account.eras.append(Era(ownership.data.hex(), counter))
        for share in account.shares.values():
            share.delivered = False

    async def _read_receipt(self, lineage: Lineage, account: Account) -> None:
        roll = account.roll
        if not roll or not account.pending or roll.era != account.era:
            return
        answer = await self.broker.connection.get(f"/ps/cmd/{lineage.identity}/{roll.counter}")
        if answer.absent:
            roll.fault = "the broker does not have the command"
        elif answer.ok and answer.payload:
            try:
                signed = envelope.parse_cose(answer.payload)
                lineage.verify(signed)
                receipt = Receipt.read(signed)
                if receipt.command_hash.hex() != roll.hash:
                    raise Refused("it is for another command")
            except (Refused, Unusable) as error:
                roll.fault = f"its receipt is refused: {error.message}"
                return
            if receipt.result:
                roll.fault = f"the sensor answers: {receipt.meaning}"
            else:
                account.reach(roll.epoch, signed.counter)

    async def _read_epoch(self, topic: Topic, ownership: Ownership, account: Account) -> None:
        data = await self.broker.data(topic)
        try:
            signed = envelope.parse(data or b"")
            ownership.lineage.verify(signed)
            encrypted = content_of(signed, *topic).encrypted
        except (Refused, Unusable):
            return  # it proves nothing
        account.note_privacy(topic.name, private=bool(encrypted))
        if not encrypted or not ownership.keys:
            return
        if key_fits(ownership.keys.topic_key(topic.name, encrypted.epoch), *topic, encrypted):
            if encrypted.epoch > account.eras[-1].granted:
                say(
                    f"WARNING: {topic.identity} is at epoch {encrypted.epoch}, which this list did "
                    "not ask for; if another list is in use, it may have further readers"
                )
            account.reach(encrypted.epoch, signed.counter)
        elif signed.counter > ownership.envelope.signed.counter:
            raise Refused(f"the broker serves an old envelope: it does not open #{signed.counter}")

    async def grant(
        self, identity: str, account: Account, share: Share, reader: Party, controller: PrivateKey
    ) -> None:
        keys = self._keys(account, share)
        if len(keys) > (room := PARTS_MAX * KEYS_PER_PART):
            say(f"{identity}: a reader's grants hold {room} keys, so the oldest are left out")
            del keys[room:]
        parts = [keys[at : at + KEYS_PER_PART] for at in range(0, len(keys), KEYS_PER_PART)]
        share.parts = max(share.parts, len(parts))
        for part in range(share.parts):
            grant = Grant.of(identity, reader, part, parts[part] if part < len(parts) else [])
            account.grant_counter = max(account.grant_counter + 1, time.time_ns() // 1_000_000)
            data = sign(controller, envelope.Kind.GRANT, account.grant_counter, grant.payload)
            answer = await self.broker.connection.post(f"/ps/grant/{identity}", data, COSE_SIGN1)
            if not answer.ok:
                kind = Unavailable if answer.unavailable else Refused
                raise kind(f"the broker refuses the grant: {answer}{_advice(answer)}")
        share.parts, share.delivered = len(parts), True

    def _keys(self, account: Account, share: Share) -> list[bytes]:
        """The newest first, since a small reader may keep only a few."""
        owned = list(map(self._open, account.eras))
        named = [(era, n, topic) for topic, pairs in share.keys.items() for era, n in pairs]
        return [owned[era].topic_key(topic, epoch) for era, epoch, topic in sorted(named)[::-1]]

    def _open(self, era: Era) -> OwnerKeys:
        keys = _envelope_of(era).open(self._key)
        assert keys
        return keys

    async def roll(self, identity: str, account: Account, controller: PrivateKey) -> None:
        dispatcher = Dispatcher(self._address, self._pins, identity)
        counter, expiry = await dispatcher.prepare(ROLL_LIFETIME, None)
        era, epoch = account.target
        order = Order(counter, identity, expiry, "roll", epoch)
        order = order.encrypted(self._open(account.eras[era]))
        await dispatcher.queue(order.signed_by(controller))
        account.roll = Roll(era, epoch, counter, order.hash.hex())


def _advice(refusal: Answer) -> str:
    if refusal.code != "4.01":
        return ""
    if b"has no controller" in refusal.payload:
        return (
            "; first give the sensor the output of `torpor controller`, with --controller of "
            "`torpor provision` or `torpor-sensor`, and let it send a reading"
        )
    return "; give --key with its controller's key too"


def _envelope_of(era: Era) -> OwnerEnvelope:
    wrap = parse_wrap(bytes.fromhex(era.envelope))
    assert isinstance(wrap, OwnerEnvelope)
    return wrap


@contextlib.asynccontextmanager
async def steward_at(address: Address, pins: Pins, key: ReaderKey) -> AsyncIterator[Steward]:
    try:
        async with connect(address) as connection:
            yield Steward(address, Broker(connection), pins, key)
    finally:
        pins.save()
