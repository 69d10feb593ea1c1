/*
 * SPDX-License-Identifier: MIT
 */

/* Opening, the clock, and the way of a message to its resource and back. */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"

#define SLOTS_MAX             (1UL << 20)
#define CHORES_MS             1000
#define BLOCK1_FIRST_AND_LAST 0x7 /* at most the size bits */

int torpor_broker_open(torpor_broker_t *broker, const torpor_broker_config_t *config,
                       torpor_now_t now)
{
    memset(broker, 0, sizeof(*broker));
    broker->config = config;
    broker->now = now;
    if (config->slot_count == 0 || config->slot_count > SLOTS_MAX) {
        return -EINVAL;
    }

    int result = torpor_rng_read(config->rng, broker->echo_key, sizeof(broker->echo_key));
    result =
        result < 0 ? result : torpor_rng_read(config->rng, &broker->hash_seed, sizeof(uint32_t));
    /* So that a listing's ETag differs from those of the run before. */
    result = result < 0 ? result : torpor_rng_read(config->rng, &broker->version, sizeof(uint32_t));
    result = result < 0 ? result : torpor_broker_load_keys(broker);
    result = result < 0 ? result : torpor_slots_load(broker, config->slot_count);
    if (result < 0) {
        torpor_wipe(broker, sizeof(*broker));
        return result;
    }
    /* A sensor that cannot be deleted now is still hidden, and reading must work on a full disk. */
    torpor_broker_review(broker);
    return 0;
}

int torpor_broker_close(torpor_broker_t *broker)
{
    int result = torpor_broker_commit(broker);

    torpor_broker_forget(broker, NULL, NULL);
    torpor_wipe(broker, sizeof(*broker));
    return result;
}

uint32_t torpor_broker_poll(torpor_broker_t *broker, torpor_now_t now)
{
    bool chores = now.ms >= broker->chores_at;

    broker->now = now;
    if (!broker->uncommitted || now.ms >= broker->commit_at || chores) {
        torpor_broker_flush(broker);
    }
    if (chores) {
        broker->chores_at = now.ms + CHORES_MS;
        torpor_topics_expire(broker);
        torpor_notify_checks(broker);
    }
    bool commit_first = broker->uncommitted && broker->commit_at < broker->chores_at;
    return (uint32_t)((commit_first ? broker->commit_at : broker->chores_at) - now.ms);
}

static bool _understood(uint16_t option)
{
    bool critical = option % 2 == 1;

    return !critical || option == TORPOR_COAP_URI_HOST || option == TORPOR_COAP_URI_PORT ||
           option == TORPOR_COAP_URI_PATH || option == TORPOR_COAP_URI_QUERY ||
           option == TORPOR_COAP_ACCEPT || option == TORPOR_COAP_BLOCK2 ||
           option == TORPOR_COAP_BLOCK1;
}

static bool _acceptable(call_t *call)
{
    const torpor_coap_t *request = call->exchange.request;
    uint32_t block1 = torpor_coap_get_uint(request, TORPOR_COAP_BLOCK1);

    for (unsigned i = 0; i < request->option_count; i++) {
        if (!_understood(request->options[i].number)) {
            torpor_call_refuse(call, TORPOR_COAP_BAD_OPTION, "unknown critical option");
            return false;
        }
    }
    if (request->payload.len > CONFIG_TORPOR_BROKER_BLOCK_SIZE ||
        (block1 != TORPOR_COAP_ABSENT && block1 > BLOCK1_FIRST_AND_LAST)) {
        torpor_call_refuse(call, TORPOR_COAP_TOO_LARGE, "a request must fit one block");
        torpor_coap_add_uint(call->exchange.response, TORPOR_COAP_SIZE1,
                             CONFIG_TORPOR_BROKER_BLOCK_SIZE);
        return false;
    }
    return true;
}

static void _answer(call_t *call)
{
    torpor_coap_t *response = call->exchange.response;
    const torpor_body_t *body = &call->exchange.body;

    torpor_body_init(&call->exchange.body, call->broker->block, sizeof(call->broker->block),
                     torpor_coap_get_uint(call->exchange.request, TORPOR_COAP_BLOCK2));
    if (_acceptable(call)) {
        torpor_route(call);
    }
    torpor_record_wipe(call->broker, &call->record);

    /* Refusals and replies to sensors set the payload themselves; all else is cut into blocks. */
    if (!response->payload.data && body->offset > 0 && body->offset >= body->len) {
        torpor_call_refuse(call, TORPOR_COAP_BAD_OPTION, "no such block");
    }
    torpor_call_limit_answer(call);
    if (!response->payload.data) {
        torpor_body_finish(body, response);
    }
}

/* Returns whether to send the response. */
static bool _handle(torpor_broker_t *broker, torpor_broker_peer_t peer, torpor_coap_t request,
                    torpor_coap_t *response, bool bare)
{
    const torpor_coap_security_t *security = broker->config->security;
    call_t call;

    torpor_call_start(&call, broker, response, TORPOR_COAP_ABSENT);
    call.exchange.peer = &peer;
    call.exchange.request = &request;
    call.exchange.bare = bare;
    response->token_len = request.token_len;
    memcpy(response->token, request.token, request.token_len);

    if (security &&
        security->unprotect(security->context, &peer.endpoint, &request, &peer.principal) < 0) {
        *response = request;
        return true;
    }
    _answer(&call);
    return !torpor_coap_suppresses(&request, response->code) &&
           (!security || security->protect(security->context, &peer.endpoint, response) == 0);
}

bool torpor_broker_handle(torpor_broker_t *broker, const torpor_broker_peer_t *peer,
                          const torpor_coap_t *request, torpor_coap_t *response, torpor_now_t now)
{
    broker->now = now;
    return _handle(broker, *peer, *request, response, false);
}

void torpor_broker_receive(torpor_broker_t *broker, const torpor_broker_peer_t *peer,
                           const torpor_coap_t *message, torpor_now_t now)
{
    bool request = torpor_coap_is_request(message);
    torpor_coap_t response;

    broker->now = now;
    if (message->reply) {
        torpor_observers_answered(broker, &peer->endpoint, message);
        return;
    }
    if (!request || !_handle(broker, *peer, *message, &response, true)) {
        torpor_coap_init(&response, TORPOR_COAP_EMPTY, false);
    }
    if (message->confirmable) {
        torpor_coap_set_header(&response, request ? TORPOR_COAP_ACK : TORPOR_COAP_RST, message->id);
    }
    if (response.reply || response.code != TORPOR_COAP_EMPTY) {
        torpor_broker_send(broker, &peer->endpoint, peer->link, &response);
    }
}
