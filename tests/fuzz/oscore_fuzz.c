/*
 * Steps, each after a byte that says what it is and one with its length. Bytes go to a filter as
 * they are, or as the plaintext of its peer, so that what lies behind the cipher is reached too.
 */

#include <string.h>

#include "../../modules/torpor_oscore/internal.h"
#include "stations.h"
#include "support/check.h"

enum {
    RECEIVE,
    SEND,
    SEND_AND_CARRY,
    SEAL_AND_CARRY,
    REBOOT,
    KINDS
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* An authentic request whose options and payload are `body`, however malformed */
static void _seal(station_t *station, const datagram_t *body)
{
    const torpor_oscore_record_t *record = &station->oscore.contexts[0].record;
    uint8_t piv[PIV_SIZE];
    const protection_t protection = { .record = record, .request_piv = piv, .piv = piv };
    const message_t request = { .code = TORPOR_COAP_GET, .payload = datagram_bytes(body) };
    torpor_cbor_writer_t writer;

    CHECK_EQ(torpor_oscore_next_piv(&station->oscore, piv), 0);
    torpor_oscore_seal(&station->oscore, &writer, &request, &protection);
    CHECK(!writer.failed);

    /* The body then moves into the place of the payload marker, and is encrypted anew. */
    datagram_t *sent = &station->sent[0];
    uint8_t *text = writer.buf + writer.len - TAG_SIZE - body->len - 1 - (body->len > 0);
    text[0] = TORPOR_COAP_GET;
    memcpy(text + 1, body->bytes, body->len);
    CHECK(torpor_oscore_crypt(&protection, true, true, text, 1 + body->len));
    sent->len = writer.len - (body->len > 0);
    memcpy(sent->bytes, writer.buf, sent->len);
    station->sent_count = 1;
}

/* Whatever reaches the library is well-formed, and a request among it is known to be the peer's. */
static datagram_t _receive(station_t *station, const datagram_t *datagram)
{
    datagram_t plain = station_input(station, 1, datagram);
    message_t message;

    if (plain.len > 0) {
        CHECK(torpor_oscore_parse(&message, plain.bytes, plain.len));
        CHECK(!is_request(message.code) ||
              torpor_oscore_requester(&station->oscore, message.token));
    }
    return plain;
}

static void _prepare(void)
{
    for (uint8_t side = 0; side < 2; side++) {
        CHECK_EQ(station_share(_stations[side], "peer", 1, side, !side, 1), 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    _restore_stations(_prepare);
    for (; size >= 2 && data[1] <= size - 2; size -= 2U + data[1], data += 2U + data[1]) {
        station_t *station = _stations[data[0] & 1];
        unsigned kind = data[0] / 2 % KINDS;
        datagram_t datagram = { .len = data[1] };

        memcpy(datagram.bytes, data + 2, datagram.len);
        if (kind == RECEIVE) {
            _receive(station, &datagram);
        }
        else if (kind == REBOOT) {
            station_boot(station);
        }
        else if (kind == SEAL_AND_CARRY) {
            _seal(station, &datagram);
        }
        else {
            station_output(station, 1, &datagram);
        }
        for (unsigned side = data[0] & 1, hops = 0;
             (kind == SEND_AND_CARRY || kind == SEAL_AND_CARRY) &&
             _stations[side]->sent_count > 0 && hops < 6;
             side = !side, hops++) {
            _receive(_stations[!side], &_stations[side]->sent[0]);
        }
    }
    return 0;
}
