"""What a device does under each mechanism, built from measured frames, bytes and instructions."""

import math
from dataclasses import dataclass, replace

from torpor.cost.energy import Activity
from torpor.cost.figure import Figure
from torpor.cost.frames import FRAME_BYTES, frames, spread
from torpor.cost.mbedtls_recipe import TlsChoice, figure_prefix
from torpor.cost.measurements import Measurements, NotMeasured
from torpor.cost.quantity import SIZE
from torpor.cost.results import Flights, Row
from torpor.cost.signing import BATCH, BATCH_READINGS, FAST, Way
from torpor.cost.workload import Workload

# From doc/spec/readings.md and doc/spec/protocol.md
SIGNATURE_BYTES = 64
ENVELOPE_BYTES = 3
MAX_VALUES_BYTES = 16 * 11
MAX_OBJECT_BYTES = 896
# The value in the readings that the benchmarks send
BENCHMARK_VALUE_BYTES = 4

UDP_BYTES = 8
COMPRESSED_UDP_BYTES = 6
ESP_TRAILER_BYTES = 2
ESP_ALIGNMENT = 4
COAP_ACK_BYTES = 4
AES_BLOCK_BYTES = 16
CCM_8_RECORD_BYTES = 29
# TCP's header and its next-header byte, in place of a compressed UDP header
TCP_EXTRA_BYTES = 20 + 1 - COMPRESSED_UDP_BYTES
TCP_MSS = 1220
DTLS_ROUND_TRIPS = 3

# From doc/spec/dtls.md, for a peer whose name has 16 characters
CONNECT_BYTES = 1
HELLO_BYTES = 17 + 16
CHALLENGE_BYTES = 9
INSTALL_BYTES = 62
ANSWER_BYTES = 9


class TooLarge(Exception):
    pass


@dataclass(frozen=True)
class Footprint:
    """Bytes of a whole firmware, either `linked` or a sum of figures."""

    flash: int
    ram: int
    linked: bool = True

    def __add__(self, other: "Footprint") -> "Footprint":
        return Footprint(self.flash + other.flash, self.ram + other.ram, linked=False)

    def __sub__(self, other: "Footprint") -> "Footprint":
        return Footprint(self.flash - other.flash, self.ram - other.ram, linked=False)


@dataclass(frozen=True)
class Costs:
    """`confirmed` is a message with its reply. `footprint` is None if it was not measured."""

    message: Activity
    confirmed: Activity
    footprint: Footprint | None
    handshake: Activity | None = None
    resumption: Activity | None = None
    readings_per_message: int = 1


def _firmware(measured: Measurements, prefix: str, detail: str = "") -> Footprint | None:
    try:
        flash = measured.size(f"{prefix}_flash", f"flash{detail}")
        return Footprint(flash, measured.size(f"{prefix}_ram", f"RAM{detail}"))
    except NotMeasured:
        return None


def _signed_coap_bytes(measured: Measurements) -> int:
    return measured.size("reading.coap_bytes", "CoAP message of a signed reading")


def _headers(measured: Measurements, peer: str) -> int:
    """The bytes of a frame around its UDP payload."""
    if peer == "internet":
        label = "UDP payload of a frame, off the mesh"
        return FRAME_BYTES - measured.size("ipsec.clear_payload_per_frame", label)
    frame = measured.size("reading.frame_bytes", "frame of a signed reading")
    return frame - _signed_coap_bytes(measured)


def _clear_coap_bytes(measured: Measurements, work: Workload) -> int:
    """The same CoAP message, without counter and signature."""
    extra = work.payload - BENCHMARK_VALUE_BYTES
    return _signed_coap_bytes(measured) - SIGNATURE_BYTES - ENVELOPE_BYTES + extra


def _ccm_blocks(length: int) -> int:
    """Two passes over the data, and the nonce, the associated data and the tag."""
    return 2 * math.ceil(length / AES_BLOCK_BYTES) + 3


def _ccm_instructions(measured: Measurements, length: int) -> float:
    sample = measured.instructions("sign.ccm_64_bytes_{}", "AES-CCM over 64 B")
    return sample * _ccm_blocks(length) / _ccm_blocks(64)


def _exchange(work: Workload, message: Activity, short: Activity) -> tuple[Activity, Activity]:
    """A message alone and confirmed. `short` is a CoAP acknowledgement, or a server's request."""
    instructions = message.instructions + short.instructions
    both = Activity(instructions, message.sent, short.sent)
    return (both, both) if work.role == "server" else (message, replace(both, round_trips=1))


def _batch_coap_bytes(measured: Measurements, work: Workload) -> int:
    """A batch travels as a whole signed object."""
    growth = BATCH_READINGS * (work.payload - BENCHMARK_VALUE_BYTES)
    size = measured.size("sign.batch16_bytes", "a signed batch") + growth
    if size > MAX_OBJECT_BYTES:
        raise TooLarge(f"--payload makes a batch of {size:,} B, above {MAX_OBJECT_BYTES} B")
    return size + _signed_coap_bytes(measured) - SIGNATURE_BYTES - BENCHMARK_VALUE_BYTES


def _small_footprint(measured: Measurements, algorithm: str) -> Footprint | None:
    """The README's example. Another algorithm makes the difference that it makes to the sensor."""

    def sensor(name: str) -> Footprint:
        flash = measured.size(f"footprint.sensor_flash_{name}", f"sleepy_sensor's flash, {name}")
        ram = measured.size(f"footprint.sensor_ram_{name}", f"sleepy_sensor's RAM, {name}")
        return Footprint(flash, ram)

    example = _firmware(measured, "footprint.readme_example", " of the README's example")
    if algorithm == "ed25519":
        return example
    return example and example + sensor(algorithm) - sensor("ed25519")


def _signed_footprint(measured: Measurements, way: Way) -> Footprint | None:
    """Each option adds what it adds to apps/sleepy_sensor."""
    if way.small:
        total = _small_footprint(measured, way.algorithm)
    else:
        total = _firmware(measured, f"choices.signed_{way.algorithm}")
    for option in way.options:
        added = _firmware(measured, option.adds, f" added by {option.modules}")
        total = total and added and total + added
    return total


def signed(measured: Measurements, work: Workload, way: Way) -> Costs:
    if work.payload > MAX_VALUES_BYTES:
        raise TooLarge(f"--payload is above a reading's {MAX_VALUES_BYTES} B of values")
    fast = FAST in way.options
    readings = BATCH_READINGS if BATCH in way.options else 1
    if readings > 1:
        size = _batch_coap_bytes(measured, work)
        figure = f"sign.{'fast_' * fast}batch16_{{}}_per_reading"
        cost = readings * measured.instructions(figure, "a batch's reading")
    else:
        size = _signed_coap_bytes(measured) + work.payload - BENCHMARK_VALUE_BYTES
        figure = f"sign.{'fast' if fast else way.algorithm}_{{}}_instructions"
        cost = measured.instructions(figure, "a signature")
    for option in way.options:
        if option.frame:
            growth = measured.size(option.frame, f"frame of a {option.name} reading")
            growth -= measured.size("reading.frame_bytes", "frame of a signed reading")
            size += growth * math.ceil(work.payload / BENCHMARK_VALUE_BYTES)
        if option.encryption_bytes is not None:
            cost += _ccm_instructions(measured, size)
            size += option.encryption_bytes
    headers = _headers(measured, work.peer)
    reply = measured.size("reading.confirm_reply_frame_bytes", "frame of the broker's reply")
    reply_frames = frames(reply - _headers(measured, "router"), headers)
    message = Activity(cost, frames(size, headers))
    return Costs(
        message,
        replace(message, received=reply_frames, round_trips=1),
        _signed_footprint(measured, way),
        readings_per_message=readings,
    )


def esp(measured: Measurements, work: Workload) -> Costs:
    headers = _headers(measured, work.peer)
    overhead = measured.size("ipsec.esp_overhead_bytes", "compressed ESP, before padding")

    def packet(size: int) -> Activity:
        """Inside ESP the UDP header is encrypted, and so not compressed."""
        padding = -(UDP_BYTES + size + ESP_TRAILER_BYTES) % ESP_ALIGNMENT
        growth = overhead + padding + UDP_BYTES - COMPRESSED_UDP_BYTES
        return Activity(
            _ccm_instructions(measured, UDP_BYTES + size), frames(size + growth, headers)
        )

    def two_messages(direction: str) -> tuple[int, ...]:
        total = measured.size(f"ipsec.ike_bytes_{direction}", f"IKE, {direction}")
        return 2 * frames(total // 2, headers)

    multiplication = measured.instructions("sign.x25519_{}_instructions", "X25519")
    return Costs(
        *_exchange(work, packet(_clear_coap_bytes(measured, work)), packet(COAP_ACK_BYTES)),
        _firmware(measured, "ipsec.firmware"),
        Activity(2 * multiplication, two_messages("sent"), two_messages("received"), 2, True),
    )


def oscore(measured: Measurements, work: Workload, edhoc: bool) -> Costs:
    headers = _headers(measured, work.peer)
    exchange = measured.instructions(f"oscore.exchange_{work.role}_{{}}", "a request and its reply")

    def message(size: int, sent: bool) -> Activity:
        """Each of the two that were measured had a text of one block."""
        kind = "request" if sent == (work.role == "client") else "response"
        overhead = measured.size(f"oscore.{kind}_overhead_bytes", f"OSCORE, in a {kind}")
        longer = _ccm_instructions(measured, size) - _ccm_instructions(measured, AES_BLOCK_BYTES)
        return Activity(exchange / 2 + longer, frames(size + overhead, headers))

    long, short = message(_clear_coap_bytes(measured, work), True), message(COAP_ACK_BYTES, False)
    if not edhoc:
        return Costs(*_exchange(work, long, short), _firmware(measured, "oscore.oscore"))

    first, second, third = (
        measured.size(f"oscore.message_{name}_bytes", f"EDHOC's message {name[0]}")
        for name in ("1_coap", "2_coap", "3_added")
    )
    # The third message rides in a request, and so costs its bytes but no frame.
    flights = frames(first + third, headers), frames(second, headers)
    sent, received = flights if work.role == "client" else flights[::-1]
    whole = measured.instructions(
        f"oscore.handshake_{work.role}_{{}}", "a request with a handshake"
    )
    return Costs(
        *_exchange(work, long, short),
        _firmware(measured, "oscore.edhoc"),
        Activity(whole - exchange, sent, received, round_trips=1, receiver_stays_on=True),
        # A context outlasts a change of address.
        resumption=Activity(),
    )


def _tinydtls_exchange(
    measured: Measurements, work: Workload, headers: int
) -> tuple[Activity, Activity]:
    def record(size: int) -> Activity:
        cost = measured.instructions("dtls.record_instructions_{}", "a record of 32 B")
        cost *= _ccm_blocks(size) / _ccm_blocks(32)
        return Activity(cost, frames(size + CCM_8_RECORD_BYTES, headers))

    return _exchange(work, record(_clear_coap_bytes(measured, work)), record(COAP_ACK_BYTES))


def delegated(measured: Measurements, work: Workload) -> Costs:
    """The peer is always beyond the gateway."""
    headers = _headers(measured, "internet")
    client = work.role == "client"
    sent = (CONNECT_BYTES,) * client + (CHALLENGE_BYTES, ANSWER_BYTES)
    handover = Activity(
        measured.instructions("dtls.handover_instructions_{}", "a hand-over"),
        tuple(length for size in sent for length in frames(size, headers)),
        frames(HELLO_BYTES, headers) + frames(INSTALL_BYTES, headers),
        # A client also waits for the handshake that the gateway makes for it.
        round_trips=1 + client * DTLS_ROUND_TRIPS,
        receiver_stays_on=True,
    )
    footprint = _firmware(measured, "dtls.handover")
    return Costs(*_tinydtls_exchange(measured, work, headers), footprint, handover)


def tinydtls(measured: Measurements, work: Workload, mode: str) -> Costs:
    """The handshakes were measured with the sensor as server; a client mirrors them."""
    count = measured.count(f"dtls.{mode}_frames", "frames of a handshake")
    sent, received = (
        measured.size(f"dtls.{mode}_frame_bytes_{way}", f"server's handshake, {way}")
        for way in ("sent", "received")
    )
    if work.role == "client":
        sent, received = received, sent
    sent_count = round(count * sent / (sent + received))
    handshake = Activity(
        measured.instructions(f"dtls.{mode}_instructions_{{}}", "a server's handshake"),
        spread(sent, sent_count),
        spread(received, count - sent_count),
        round_trips=DTLS_ROUND_TRIPS - (work.role == "server"),
        receiver_stays_on=True,
    )
    exchange = _tinydtls_exchange(measured, work, _headers(measured, work.peer))
    return Costs(*exchange, _firmware(measured, f"dtls.{mode}"), handshake)


def _profile_rows(work: Workload, choice: TlsChoice) -> tuple[Row, Row]:
    """The device's row and its peer's. Only their bytes are used, never a PC's instructions."""
    rows = work.profile.select(
        library="mbedtls",
        transport=choice.transport,
        suite=choice.suite.name,
        level=choice.level.name,
        proof="mutual" if choice.suite.signer else "server",
    )
    if len(rows) != 2:
        raise NotMeasured(f"the profile lacks {choice.suite.name} over {choice.transport}")
    own, other = sorted(rows, key=lambda row: row.side != work.role)
    return own, other


def _flight_frames(flights: Flights, stream: bool, headers: int) -> tuple[int, ...]:
    """Over TCP a flight's writes share segments, and a bare segment opens the connection."""
    packets = [size for flight in flights for size in flight]
    if stream:
        totals = map(sum, flights)
        packets = [0] + [min(TCP_MSS, n - at) for n in totals for at in range(0, n, TCP_MSS)]
    return tuple(length for size in packets for length in frames(size, headers))


def _over_tcp(measured: Measurements, over_udp: Footprint | None) -> Footprint | None:
    """Adds the difference that one choice showed when linked over both transports."""
    tls = _firmware(measured, "choices.tls_psk", " of a PSK client over TLS, without heap")
    dtls = _firmware(measured, "choices.dtls_psk", " of a PSK client over DTLS, without heap")
    return over_udp and tls and dtls and over_udp + tls - dtls


def mbedtls(measured: Measurements, work: Workload, choice: TlsChoice) -> Costs:
    """The emulated handshakes ran over DTLS; TLS does the same arithmetic."""
    stream = choice.transport == "tls"
    headers = _headers(measured, work.peer) + stream * TCP_EXTRA_BYTES
    prefix = f"tls.{figure_prefix(choice.suite, choice.level)}"
    own, other = _profile_rows(work, choice)
    for way, row in (("sent", own), ("received", other)):
        measured.note(
            Figure(f"handshake, {way}", row.bytes_sent, SIZE, "measured", "torpor profile")
        )

    def handshake(phase: str, sent: Flights, received: Flights) -> Activity:
        return Activity(
            measured.instructions(
                f"{prefix}_{work.role}_{phase}_{{}}", f"a {phase} DTLS handshake"
            ),
            _flight_frames(sent, stream, headers),
            _flight_frames(received, stream, headers),
            round_trips=len(received) - (work.role == "server") + stream,
            receiver_stays_on=True,
        )

    def record(size: int) -> Activity:
        cost = measured.instructions(f"{prefix}_record_{{}}", "a record")
        cost += size * measured.instructions(f"{prefix}_byte_{{}}", "a byte of a record")
        return Activity(cost, frames(size + own.record_overhead_bytes, headers))

    message, confirmed = _exchange(
        work, record(_clear_coap_bytes(measured, work)), record(COAP_ACK_BYTES)
    )
    footprint = _firmware(measured, f"{prefix}_{work.role}", " over DTLS")
    if stream:
        footprint = _over_tcp(measured, footprint)
        acknowledged = message.received + frames(0, headers)
        message = replace(message, received=acknowledged, round_trips=1)
        confirmed = replace(confirmed, sent=confirmed.sent + frames(0, headers), round_trips=1)
    return Costs(
        message,
        confirmed,
        footprint,
        handshake("full", own.flights_sent, other.flights_sent),
        handshake("resumed", own.resumed_flights_sent, other.resumed_flights_sent),
    )
