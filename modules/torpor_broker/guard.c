/*
 * SPDX-License-Identifier: MIT
 */

/* Keeps the broker from being exhausted, and from being used against others. */

#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"

#define US_PER_SECOND    1000000
#define BURST_SECONDS    2
#define BURST_MIN        64
#define ECHO_SECONDS     180
#define VERIFIED_SECONDS 600
#define SMALL_TABLE      128
#define BLOCK_WORTHWHILE 64 /* smaller blocks take more round trips than a proof */
#define BLOCKWISE_BYTES  10 /* the payload marker, Block2 and ETag */

/* Each message books 1/rate of a second; a sender may book a burst ahead of the clock. */
static bool _book(uint64_t *busy_until, uint64_t now_us, uint32_t rate)
{
    if (rate == 0) {
        return true;
    }
    uint64_t cost = US_PER_SECOND / rate;
    uint64_t burst = rate < BURST_MIN / BURST_SECONDS ? BURST_MIN : (uint64_t)rate * BURST_SECONDS;
    uint64_t until = (*busy_until > now_us ? *busy_until : now_us) + cost;

    if (until > now_us + burst * cost) {
        return false;
    }
    *busy_until = until;
    return true;
}

bool torpor_call_may_verify(call_t *call)
{
    torpor_broker_t *broker = call->broker;
    uint64_t now_us = broker->now.ms * (US_PER_SECOND / TORPOR_MS_PER_SECOND);
    size_t index = torpor_peer_index(broker, &call->exchange.peer->endpoint,
                                     sizeof(call->exchange.peer->endpoint.address));

    if (_book(&broker->busy_until[index], now_us, broker->config->rate) &&
        _book(&broker->all_busy_until, now_us, broker->config->total_rate)) {
        return true;
    }
    torpor_call_reject(call, NULL, TORPOR_COAP_TOO_MANY_REQUESTS, "past the rate limit");
    torpor_coap_add_uint(call->exchange.response, TORPOR_COAP_MAX_AGE, 1);
    return false;
}

/* The second at which it was made, then a MAC over that and the peer's address. */
static void _make_echo(const call_t *call, uint8_t *echo, uint32_t made)
{
    const torpor_broker_t *broker = call->broker;
    uint8_t input[sizeof(made) + sizeof(torpor_endpoint_t)];
    uint8_t mac[TORPOR_SHA256_SIZE];

    memcpy(input, &made, sizeof(made));
    memcpy(input + sizeof(made), &call->exchange.peer->endpoint, sizeof(torpor_endpoint_t));
    torpor_hmac_sha256(mac, broker->echo_key, sizeof(broker->echo_key), input, sizeof(input));
    memcpy(echo, &made, sizeof(made));
    memcpy(echo + sizeof(made), mac, sizeof(broker->echo) - sizeof(made));
}

bool torpor_call_echoes(const call_t *call)
{
    torpor_bytes_t echo = torpor_coap_get(call->exchange.request, TORPOR_COAP_ECHO, 0);
    uint8_t wanted[sizeof(call->broker->echo)];
    uint32_t made;

    if (echo.len != sizeof(wanted)) {
        return false;
    }
    memcpy(&made, echo.data, sizeof(made));
    _make_echo(call, wanted, made);
    return torpor_equal(wanted, echo.data, sizeof(wanted)) &&
           now_seconds(call->broker) - made <= ECHO_SECONDS;
}

void torpor_call_challenge(call_t *call)
{
    torpor_broker_t *broker = call->broker;

    _make_echo(call, broker->echo, now_seconds(broker));
    torpor_call_refuse(call, TORPOR_COAP_UNAUTHORIZED, "");
    torpor_coap_add(call->exchange.response, TORPOR_COAP_ECHO, broker->echo, sizeof(broker->echo));
}

void torpor_call_doubt(call_t *call)
{
    torpor_call_challenge(call);
    call->doubted = true;
}

void torpor_broker_trust(torpor_broker_t *broker, const torpor_endpoint_t *endpoint)
{
    size_t index = torpor_peer_index(broker, endpoint, sizeof(*endpoint));

    broker->verified[index].endpoint = *endpoint;
    broker->verified[index].until = now_seconds(broker) + VERIFIED_SECONDS;
}

bool torpor_call_verified(call_t *call)
{
    torpor_broker_t *broker = call->broker;
    const torpor_broker_peer_t *peer = call->exchange.peer;

    if (peer->proven) {
        return true;
    }
    size_t index = torpor_peer_index(broker, &peer->endpoint, sizeof(peer->endpoint));
    if (torpor_call_echoes(call)) {
        torpor_broker_trust(broker, &peer->endpoint);
    }
    return now_seconds(broker) < broker->verified[index].until &&
           memcmp(&broker->verified[index].endpoint, &peer->endpoint, sizeof(peer->endpoint)) == 0;
}

bool torpor_call_may_scan(call_t *call)
{
    bool may = call->broker->slots_end <= SMALL_TABLE || torpor_call_verified(call);

    if (!may) {
        torpor_call_doubt(call);
    }
    return may;
}

void torpor_call_limit_answer(call_t *call)
{
    torpor_coap_t *response = call->exchange.response;
    torpor_body_t *body = &call->exchange.body;
    size_t allowance = call->allowance;
    size_t size = torpor_coap_size(response);

    if (response->payload.data) {
        if (size > allowance && !call->vouched && !torpor_call_verified(call)) {
            response->payload.len = 0;
        }
        return;
    }
    size_t rest = body->len > body->offset ? body->len - body->offset : 0;
    size_t whole = body->offset == 0 && rest <= body->size ?
                       (rest > 0) + rest :
                       BLOCKWISE_BYTES + (rest < body->size ? rest : body->size);
    if (size + whole <= allowance || torpor_call_verified(call)) {
        return;
    }
    while (body->size > TORPOR_BLOCK_MIN && size + BLOCKWISE_BYTES + body->size > allowance) {
        body->size /= 2;
    }
    call->doubted = body->size < BLOCK_WORTHWHILE;
    if (call->fleeting || body->len > TORPOR_BODY_SMALL ||
        size + BLOCKWISE_BYTES + body->size > allowance) {
        torpor_call_doubt(call);
    }
}
