/*
 * SPDX-License-Identifier: MIT
 */

/*
 * The initiator. It sends message_1 in place of the library's request, and that request together
 * with message_3 (RFC 9668). Whenever the library retransmits, the present step is sent again.
 */

#include <errno.h>
#include <string.h>

#include "internal.h"

/* For so long, a request cannot take the handshake from another that is still unanswered. */
#define PATIENCE_MS (20 * TORPOR_MS_PER_SECOND)

/* Starts a request to the EDHOC resource, by way of any proxy that the library's request names. */
static void _begin_post(torpor_edhoc_t *edhoc, torpor_cbor_writer_t *writer,
                        const torpor_oscore_exchange_t *exchange, bool confirmable)
{
    torpor_oscore_message_t head;

    torpor_oscore_parse(&head, exchange->message, exchange->len);
    head.type = confirmable ? head.type : TORPOR_COAP_NON;
    head.code = TORPOR_COAP_POST;
    head.id = exchange->id;
    torpor_oscore_begin(edhoc->oscore, writer, &head);
    torpor_oscore_merge(writer, &head.options, TORPOR_OSCORE_OUTER, &torpor_edhoc_target);
    torpor_cbor_put_raw(writer, &(uint8_t){ TORPOR_OSCORE_PAYLOAD_MARKER }, 1);
}

static int _send_step(torpor_edhoc_t *edhoc, const torpor_oscore_path_t *path,
                      const torpor_oscore_exchange_t *exchange)
{
    const torpor_bytes_t flight = { edhoc->flight, edhoc->flight_len };
    torpor_cbor_writer_t writer;

    if (exchange->context) {
        return torpor_oscore_request(edhoc->oscore, path, exchange, &flight);
    }
    _begin_post(edhoc, &writer, exchange, true);
    torpor_cbor_put_raw(&writer, &(uint8_t){ CBOR_TRUE }, 1);
    torpor_cbor_put_raw(&writer, flight.data, flight.len);
    return torpor_oscore_send(edhoc->oscore, path, &writer);
}

static void _end(torpor_edhoc_t *edhoc)
{
    torpor_wipe(&edhoc->initiator, sizeof(edhoc->initiator));
    torpor_wipe(&edhoc->pending, sizeof(edhoc->pending));
    edhoc->exchange = NULL;
}

static int _begin(torpor_edhoc_t *edhoc, torpor_oscore_exchange_t *exchange, uint32_t now)
{
    torpor_oscore_exchange_t *other = edhoc->exchange;
    torpor_cbor_writer_t writer = torpor_cbor_writer(edhoc->flight, sizeof(edhoc->flight));
    own_t own;

    if (other && other->role && other->in_handshake) {
        if (!other->answered && now - edhoc->begun < PATIENCE_MS) {
            return -EAGAIN;
        }
        other->role = 0;
    }
    _end(edhoc);
    torpor_edhoc_choose_id(edhoc, &edhoc->initiator.own, &edhoc->initiator.other);
    int result = torpor_edhoc_load(edhoc, &own);
    result = result < 0 ? result : torpor_edhoc_message_1(edhoc, &own, &edhoc->initiator, &writer);
    torpor_wipe(&own, sizeof(own));
    edhoc->error = result < 0 ? result : -EINPROGRESS;
    if (result < 0) {
        return result;
    }
    edhoc->flight_len = (uint16_t)writer.len;
    edhoc->exchange = exchange;
    edhoc->begun = now;
    exchange->in_handshake = true;
    return torpor_oscore_renew(edhoc->oscore, exchange);
}

int torpor_edhoc_send(void *state, const torpor_oscore_path_t *path,
                      torpor_oscore_exchange_t *exchange, uint32_t now)
{
    int result = exchange->in_handshake ? 0 : _begin(state, exchange, now);

    if (result == 0) {
        return _send_step(state, path, exchange);
    }
    /* To a confirmable request a busy initiator is like a loss. */
    bool confirmable = (exchange->message[0] >> 4 & 3) == TORPOR_COAP_CON;
    exchange->role = 0;
    return result == -EAGAIN && confirmable ? 0 : result;
}

static int _proceed(torpor_edhoc_t *edhoc, const torpor_oscore_path_t *path,
                    torpor_bytes_t message_2)
{
    torpor_cbor_writer_t writer = torpor_cbor_writer(edhoc->flight, sizeof(edhoc->flight));
    torpor_oscore_peer_t peer = { .server = path->remote };
    session_t *session = &edhoc->initiator;
    own_t own;
    int result = torpor_edhoc_load(edhoc, &own);

    if (result == 0) {
        result = torpor_edhoc_message_3(edhoc, &own, session, message_2, &peer, &writer);
    }
    torpor_wipe(&own, sizeof(own));
    edhoc->flight_len = (uint16_t)writer.len;
    result = result < 0 ? result : torpor_edhoc_export(session, &peer, &edhoc->pending.record);
    /* The identifiers stay: one is taken, and the other addresses an error. */
    torpor_wipe(session->ephemeral, sizeof(*session) - offsetof(session_t, ephemeral));
    return result;
}

uint8_t torpor_edhoc_take_response(void *state, const torpor_oscore_path_t *path,
                                   torpor_oscore_exchange_t *exchange,
                                   torpor_oscore_message_t *response)
{
    torpor_edhoc_t *edhoc = state;
    torpor_cbor_writer_t writer;

    if (response->code >= TORPOR_COAP_BAD_REQUEST) {
        bool suite = response->payload.len > 0 && response->payload.data[0] == ERROR_SUITE;
        edhoc->error = suite ? -EPROTONOSUPPORT : -ECONNREFUSED;
        _end(edhoc);
        return response->code;
    }
    /* A late response to an earlier request with the same token */
    if (torpor_oscore_option(response, TORPOR_OSCORE_OPTION).data) {
        return 0;
    }
    int result = _proceed(edhoc, path, response->payload);
    exchange->context = result == 0 ? &edhoc->pending : NULL;
    int renewed = torpor_oscore_renew(edhoc->oscore, exchange);
    result = result < 0 ? result : renewed;
    if (result == 0 && _send_step(edhoc, path, exchange) == -ENOBUFS) {
        result = -ENOBUFS;
    }
    edhoc->error = result < 0 ? result : -EINPROGRESS;
    if (result == 0) {
        return 0;
    }
    if (result != -EBADMSG) {
        _begin_post(edhoc, &writer, exchange, false);
        torpor_edhoc_put_id(&writer, edhoc->initiator.other.bytes, edhoc->initiator.other.len);
        torpor_edhoc_put_error(&writer, result, 0);
        torpor_oscore_send(edhoc->oscore, path, &writer);
    }
    _end(edhoc);
    return result == -ENOBUFS ? TORPOR_COAP_TOO_LARGE : TORPOR_COAP_UNAUTHORIZED;
}

/* Only now is the context stored: one in flash is thus always known to the responder. */
void torpor_edhoc_confirm(void *state, torpor_oscore_exchange_t *exchange)
{
    torpor_edhoc_t *edhoc = state;

    edhoc->error = torpor_oscore_install(edhoc->oscore, &edhoc->pending.record, &exchange->context);
    if (edhoc->error == 0) {
        exchange->in_handshake = false;
        torpor_oscore_retire(edhoc->oscore, exchange->context);
        _end(edhoc);
    }
}
