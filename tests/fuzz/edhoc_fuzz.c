/*
 * The first byte says what the rest is: a datagram for a responder or an initiator in mid-handshake,
 * the plaintext of an authentic message_3, or a credential. None of it may make a context.
 */

#include <string.h>

#include "../../modules/torpor_edhoc/internal.h"
#include "stations.h"
#include "support/check.h"

#define LABEL_K_3 3

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Leaves the responder waiting for message_3, and the initiator for message_2. */
static void _prepare(void)
{
    torpor_edhoc_peer_t vouched = { .peer = station_peer("vouched", 0),
                                    .trusted.len = TORPOR_EDHOC_IDENTITY_SIZE };
    datagram_t request = datagram_of("42011000 aabb b174");

    for (unsigned side = 0; side < 2; side++) {
        CHECK_EQ(torpor_edhoc_make_key(&_stations[side]->edhoc, TORPOR_CURVE_25519,
                                       torpor_text("\1"), false),
                 0);
    }
    CHECK_EQ(station_trust(_stations[0], _stations[1], "responder", 1), 0);
    CHECK_EQ(station_trust(_stations[1], _stations[0], "initiator", 0), 0);
    CHECK_EQ(torpor_edhoc_add_peer(&_stations[1]->edhoc, &vouched), 0);
    CHECK_EQ(station_output(_stations[0], 1, &request), 0);
    station_input(_stations[1], 1, &_stations[0]->sent[0]);
    CHECK_EQ(_stations[1]->edhoc.responders[0].own.len, 1);
}

static datagram_t _message_3(const session_t *session, const datagram_t *plaintext)
{
    datagram_t request = datagram_of("40020002 bb2e77656c6c2d6b6e6f776e 056564686f63 ff");
    torpor_cbor_writer_t writer = { request.bytes, sizeof(request.bytes), request.len, false };
    datagram_t text = *plaintext;

    CHECK(torpor_edhoc_crypt(session, LABEL_K_3, true, text.bytes, text.len));
    torpor_edhoc_put_id(&writer, session->own.bytes, session->own.len);
    torpor_cbor_put_bytes(&writer, text.bytes, text.len + TORPOR_OSCORE_TAG_SIZE);
    request.len = writer.len;
    return request;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 1 || size > 1000) {
        return 0;
    }
    _restore_stations(_prepare);
    unsigned kind = data[0] % 4;
    station_t *station = _stations[kind > 0];
    datagram_t input = { .len = size - 1 };

    memcpy(input.bytes, data + 1, input.len);
    if (kind == 3) {
        credential_t credential = { .len = input.len % (sizeof(credential.bytes) + 1) };
        memcpy(credential.bytes, input.bytes, credential.len);
        CHECK(torpor_edhoc_index(&credential) < 0 ||
              (credential.x_at + X_SIZE <= credential.len &&
               credential.kid_at + credential.kid_len <= credential.len));
        return 0;
    }
    if (kind == 2) {
        input = _message_3(&station->edhoc.responders[0], &input);
    }
    datagram_t plain = station_input(station, 1, &input);
    CHECK(plain.len == 0 || plain.bytes[1] == 0 || plain.bytes[1] >= TORPOR_COAP_BAD_REQUEST);
    CHECK_EQ(station->oscore.contexts[0].record.generation, 0);
    return 0;
}
