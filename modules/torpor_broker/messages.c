/*
 * SPDX-License-Identifier: MIT
 */

/* The way in: CoAP's message layer and duplicates. */

#include <string.h>

#include "internal.h"

#define EXCHANGE_LIFETIME 247 /* RFC 7252, 4.8.2 */

typedef enum {
    RESPOND,
    ONLY_ACKNOWLEDGE,
    STAY_SILENT
} outcome_t;

static bool _only_reads(const torpor_coap_t *request)
{
    return request->code == TORPOR_COAP_GET || request->code == TORPOR_COAP_FETCH;
}

/* A client that restarts may use an ID again, so a duplicate must have the same content too. */
static torpor_shelf_key_t _answer_key(const call_t *call)
{
    const torpor_coap_t *request = call->exchange.request;
    torpor_shelf_key_t key = torpor_call_key(call, KEPT_ANSWER);

    key.kind |= (uint32_t)request->id << 16;
    for (unsigned i = 0; i < request->option_count; i++) {
        torpor_bytes_t value = torpor_coap_value(&request->options[i]);
        key.hash = torpor_coap_hash(key.hash, value.data, value.len);
    }
    key.hash = torpor_coap_hash(key.hash, request->token, request->token_len);
    key.hash = torpor_coap_hash(key.hash, request->payload.data, request->payload.len);
    return key;
}

static outcome_t _handle(torpor_broker_t *broker, torpor_broker_peer_t peer,
                         const torpor_coap_t *outer, torpor_coap_t *response, bool bare)
{
    bool once = outer->numbered && !_only_reads(outer);
    torpor_coap_t request = *outer;
    call_t call;

    torpor_call_start(&call, broker, response, TORPOR_COAP_ABSENT);
    call.exchange.peer = &peer;
    call.exchange.request = &request;
    call.exchange.bare = bare;
    response->token_len = request.token_len;
    memcpy(response->token, request.token, request.token_len);

    torpor_shelf_key_t key = _answer_key(&call);
    if (once && torpor_shelf_recall(&broker->answers, &key, response, now_seconds(broker))) {
        return RESPOND;
    }
    torpor_request_answer(&call, &request);

    /* A held request runs again, which a change would not bear. */
    bool may_hold = bare && _only_reads(outer) && !peer.principal &&
                    !torpor_coap_get(outer, TORPOR_COAP_BLOCK1, 0).data;
    if (call.exchange.deferred ||
        (call.doubted && may_hold && torpor_proof_start(broker, &peer, outer))) {
        return STAY_SILENT;
    }
    if (torpor_coap_suppresses(&request, response->code)) {
        return ONLY_ACKNOWLEDGE;
    }
    /* A refusal has changed nothing, and anyone could fill the shelf with refusals. */
    if (once && response->code < TORPOR_COAP_BAD_REQUEST && !call.repeatable) {
        torpor_shelf_keep(&broker->answers, &key, response,
                          now_seconds(broker) + EXCHANGE_LIFETIME);
    }
    return RESPOND;
}

bool torpor_broker_handle(torpor_broker_t *broker, const torpor_broker_peer_t *peer,
                          const torpor_coap_t *request, torpor_coap_t *response, torpor_now_t now)
{
    broker->now = now;
    return _handle(broker, *peer, request, response, false) == RESPOND;
}

static void _answer(torpor_broker_t *broker, const torpor_broker_peer_t *peer,
                    const torpor_coap_t *message)
{
    bool request = torpor_coap_is_request(message);
    torpor_coap_t response;
    outcome_t outcome =
        request ? _handle(broker, *peer, message, &response, true) : ONLY_ACKNOWLEDGE;

    if (outcome == STAY_SILENT || (outcome == ONLY_ACKNOWLEDGE && !message->confirmable)) {
        return;
    }
    if (outcome == ONLY_ACKNOWLEDGE) {
        torpor_coap_init(&response, TORPOR_COAP_EMPTY, false);
    }
    if (message->confirmable) {
        torpor_coap_set_header(&response, request ? TORPOR_COAP_ACK : TORPOR_COAP_RST, message->id);
    }
    torpor_broker_send(broker, &peer->endpoint, peer->link, &response);
}

void torpor_broker_receive(torpor_broker_t *broker, const torpor_broker_peer_t *peer,
                           const torpor_coap_t *message, torpor_now_t now)
{
    torpor_coap_t held;

    broker->now = now;
    if (!message->reply) {
        _answer(broker, peer, message);
    }
    else if (!torpor_observers_answered(broker, &peer->endpoint, message) &&
             torpor_proof_take(broker, &peer->endpoint, message->id)) {
        while (torpor_proof_release(broker, &peer->endpoint, &held)) {
            _answer(broker, peer, &held);
        }
    }
}
