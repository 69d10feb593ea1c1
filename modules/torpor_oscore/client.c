/*
 * SPDX-License-Identifier: MIT
 */

/* Requests on their way out, and their responses on the way in. */

#include <errno.h>
#include <string.h>

#include "internal.h"

#define PROXY_URI 35
#define ECHO_MAX  40
/* A request that the filter makes up needs a Message ID that the library will not use soon. */
#define ID_STEP 0x3000

static bool _can_shake_hands(torpor_oscore_t *oscore, const torpor_endpoint_t *server)
{
    return KEYING(oscore) && oscore->keying->reaches(oscore->keying_state, server);
}

int torpor_oscore_renew(torpor_oscore_t *oscore, exchange_t *exchange)
{
    int result = exchange->context ? torpor_oscore_next_piv(oscore, exchange->piv) : 0;

    exchange->id += ID_STEP;
    if (result < 0) {
        exchange->role = UNUSED;
    }
    return result;
}

/* The text under a Partial IV never changes, so a retransmission has the same bytes. */
int torpor_oscore_request(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                          const exchange_t *exchange, const torpor_bytes_t *message_3)
{
    const protection_t protection = {
        .record = &exchange->context->record,
        .request_piv = exchange->piv,
        .piv = exchange->piv,
        .message_3 = message_3,
        .added = { exchange->message + exchange->len, exchange->echo_len },
        .fetch = exchange->observing,
    };
    torpor_cbor_writer_t writer;
    message_t request;

    torpor_oscore_parse(&request, exchange->message, exchange->len);
    request.id = exchange->id;
    torpor_oscore_seal(oscore, &writer, &request, &protection);
    return torpor_oscore_send(oscore, path, &writer);
}

int torpor_oscore_client_output(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                                message_t *request, torpor_bytes_t datagram, uint32_t now)
{
    exchange_t *exchange = torpor_oscore_lookup(oscore, path, request, CLIENT);

    if (!exchange || exchange->answered ||
        !torpor_bytes_equal(datagram, exchange->message, exchange->len)) {
        context_t *context = torpor_oscore_route(oscore, &path->remote);
        if ((!context || context->stale) && _can_shake_hands(oscore, &path->remote)) {
            context = NULL;
        }
        else if (!context) {
            return IS_OPTIONAL(oscore) ? TORPOR_OSCORE_PLAIN : -EACCES;
        }
        if (datagram.len > sizeof(exchange->message)) {
            return -ENOBUFS;
        }
        /* A Proxy-Uri would show the path. */
        if (torpor_oscore_has(request, PROXY_URI) ||
            torpor_oscore_has(request, TORPOR_OSCORE_OPTION)) {
            return -ENOTSUP;
        }
        exchange = torpor_oscore_start(oscore, exchange, path, request, CLIENT);
        exchange->context = context;
        exchange->len = (uint16_t)datagram.len;
        memcpy(exchange->message, datagram.data, datagram.len);
        int result = context ? torpor_oscore_next_piv(oscore, exchange->piv) : 0;
        if (result < 0) {
            exchange->role = UNUSED;
            return result;
        }
    }
    if (KEYING(oscore) && (!exchange->context || exchange->in_handshake)) {
        return oscore->keying->send(oscore->keying_state, path, exchange, now);
    }
    return torpor_oscore_request(oscore, path, exchange, NULL);
}

/* Gives the response the Message ID that the library waits for. */
static size_t _deliver(torpor_oscore_t *oscore, const exchange_t *exchange, message_t *response,
                       uint8_t *datagram, const torpor_bytes_t *options)
{
    if (response->type == TORPOR_COAP_ACK) {
        response->id = (uint16_t)torpor_be_get(exchange->message + 2, 2);
    }
    return torpor_oscore_rewrite(oscore, datagram, response, options,
                                 TORPOR_OSCORE_INNER | TORPOR_OSCORE_BOTH);
}

/* Nothing vouches for such an error, so only its code is passed on. */
static size_t _fail(torpor_oscore_t *oscore, exchange_t *exchange, message_t *response,
                    uint8_t *datagram)
{
    exchange->role = UNUSED;
    response->options.len = response->payload.len = 0;
    return _deliver(oscore, exchange, response, datagram, &response->options);
}

/* RFC 8613, B.1.2: sends the request again with the server's Echo value, once. */
static bool _answer_challenge(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                              exchange_t *exchange, const message_t *response)
{
    torpor_bytes_t echo = torpor_oscore_option(response, TORPOR_COAP_ECHO);
    torpor_cbor_writer_t writer = torpor_cbor_writer(exchange->message + exchange->len,
                                                     sizeof(exchange->message) - exchange->len);

    if (response->code != TORPOR_COAP_UNAUTHORIZED || echo.len == 0 || echo.len > ECHO_MAX ||
        exchange->answered || exchange->echo_len > 0) {
        return false;
    }
    torpor_oscore_put_option(&writer, TORPOR_COAP_ECHO, echo.data, echo.len);
    if (writer.failed || torpor_oscore_renew(oscore, exchange) < 0) {
        return false;
    }
    exchange->echo_len = (uint8_t)writer.len;
    torpor_oscore_request(oscore, path, exchange, NULL);
    return true;
}

static size_t _take_protected(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                              exchange_t *exchange, message_t *response, uint8_t *datagram)
{
    torpor_oscore_header_t header;

    /* A first response may lack a Partial IV. Each further one needs a higher one (7.4.1). */
    if (!torpor_oscore_header(&header, response) ||
        (exchange->answered &&
         (!exchange->observing || memcmp(&header, exchange->latest, 1 + PIV_SIZE) <= 0))) {
        return 0;
    }
    const protection_t protection = { .record = &exchange->context->record,
                                      .request_piv = exchange->piv,
                                      .piv = header.has_piv ? header.piv : NULL };
    if (!torpor_oscore_unseal(response, &protection)) {
        return 0;
    }
    bool notifies = torpor_oscore_has(response, TORPOR_COAP_OBSERVE);
    if (notifies && !exchange->observing) {
        return 0;
    }
    if (KEYING(oscore) && exchange->in_handshake) {
        oscore->keying->confirm(oscore->keying_state, exchange);
    }
    if (_answer_challenge(oscore, path, exchange, response)) {
        return 0;
    }
    exchange->answered = true;
    exchange->observing = notifies;
    exchange->notified_id = response->id;
    exchange->used = ++oscore->clock;
    memcpy(exchange->latest, &header, sizeof(exchange->latest));

    /* The library orders notifications by their Observe value, which rises with the Partial IV. */
    uint8_t observe[4] = { TORPOR_COAP_OBSERVE << 4 | 3 };
    torpor_be_put(observe + 1, 3, torpor_be_get(header.piv + 2, 3) + header.has_piv);
    torpor_bytes_t inner = response->options;
    response->options = (torpor_bytes_t){ observe, notifies ? sizeof(observe) : 0 };
    return _deliver(oscore, exchange, response, datagram, &inner);
}

size_t torpor_oscore_client_input(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                                  message_t *response, uint8_t *datagram, size_t len)
{
    exchange_t *exchange = torpor_oscore_lookup(oscore, path, response, CLIENT);
    bool plain = !torpor_oscore_has(response, TORPOR_OSCORE_OPTION);

    if (!exchange) {
        /* A peer's plain response could pass for that of an exchange which is forgotten here. */
        if (plain && IS_OPTIONAL(oscore) && !torpor_oscore_route(oscore, &path->remote) &&
            !_can_shake_hands(oscore, &path->remote)) {
            return len;
        }
        torpor_oscore_send_empty(oscore, path, response, TORPOR_COAP_RST);
        return 0;
    }
    if (response->type == TORPOR_COAP_ACK && response->id != exchange->id) {
        return 0;
    }
    if (KEYING(oscore) && !exchange->context) {
        response->code =
            oscore->keying->take_response(oscore->keying_state, path, exchange, response);
        len = response->code ? _fail(oscore, exchange, response, datagram) : 0;
    }
    else if (!plain) {
        len = _take_protected(oscore, path, exchange, response, datagram);
    }
    else if (response->code >= TORPOR_COAP_BAD_REQUEST && !exchange->answered) {
        /* The server may have lost the context. Anyone can claim that, so the context stays. */
        if (KEYING(oscore) && response->code <= TORPOR_COAP_UNAUTHORIZED &&
            !torpor_bytes_equal(response->payload, REPLAY_DETECTED, sizeof(REPLAY_DETECTED) - 1)) {
            exchange->context->stale = true;
        }
        len = _fail(oscore, exchange, response, datagram);
    }
    else {
        len = 0;
    }
    if (len == 0) {
        torpor_oscore_send_empty(oscore, path, response, TORPOR_COAP_ACK);
    }
    return len;
}
