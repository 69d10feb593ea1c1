/*
 * SPDX-License-Identifier: MIT
 */

/* Simple registration (RFC 9176, 5.1): the directory fetches the registrant's links. */

#include <errno.h>

#include "internal.h"
#include "torpor/crypto.h"

#define AMPLIFICATION 3
#define FIRST_WAIT_MS 2000

/* The first poll sends, and doubles the wait. */
#define UNSENT(now)                                                                                \
    ((torpor_coap_pending_t){                                                                      \
        .due = (uint32_t)(now).ms, .patience = FIRST_WAIT_MS / 2, .retransmits = 4 })

static void _end(const torpor_rd_t *rd, torpor_rd_fetch_t *fetch, const char *failure)
{
    if (failure) {
        torpor_broker_report(rd->config->broker, NULL, failure, true);
    }
    fetch->draft.list.len = 0;
    torpor_broker_hold(rd->config->broker, fetch->link, false);
}

/* An address has one fetch at a time, so it cannot take them all. */
static torpor_rd_fetch_t *_fetch_for(const torpor_rd_t *rd, const torpor_endpoint_t *from)
{
    torpor_rd_fetch_t *unused = NULL;

    for (uint32_t i = 0; i < rd->config->fetch_count; i++) {
        torpor_rd_fetch_t *fetch = &rd->config->fetches[i];

        if (fetch->draft.list.len == 0) {
            unused = fetch;
        }
        else if (torpor_rd_same_address(&fetch->draft.owner.endpoint, from)) {
            return fetch;
        }
    }
    return unused;
}

refusal_t torpor_rd_register_simply(torpor_rd_t *rd, torpor_exchange_t *exchange)
{
    const torpor_broker_peer_t *peer = exchange->peer;
    torpor_rd_fetch_t *fetch = _fetch_for(rd, &peer->endpoint);
    torpor_rd_fetch_t started = { .link = peer->link, .pending = UNSENT(exchange->now) };
    refusal_t refusal = torpor_rd_draft(rd, exchange, &started.draft);

    if (!refusal.code && (started.draft.explicit_base || exchange->request->payload.len > 0)) {
        refusal = REFUSED(BAD_REQUEST, "a simple registration has no base and no payload");
    }
    refusal = refusal.code ? refusal : torpor_rd_claim(rd, exchange, &started.draft);
    if (refusal.code) {
        return refusal;
    }
    bool busy = fetch && fetch->draft.list.len > 0;
    if (!fetch || (busy && fetch->draft.owner.endpoint.port != peer->endpoint.port) ||
        torpor_rng_read(rd->config->broker->config->rng, started.token, sizeof(started.token)) <
            0) {
        return REFUSED(TOO_MANY_REQUESTS, "busy fetching links");
    }
    exchange->response->code = TORPOR_COAP_CHANGED;
    size_t credit =
        AMPLIFICATION * torpor_coap_size(exchange->request) - torpor_coap_size(exchange->response);
    started.credit = peer->proven || credit > UINT16_MAX ? UINT16_MAX : (uint16_t)credit;

    torpor_broker_hold(rd->config->broker, started.link, true);
    if (busy) {
        _end(rd, fetch, NULL);
    }
    *fetch = started;
    torpor_rd_move(&fetch->draft, text_buffer(rd, 1 + (size_t)(fetch - rd->config->fetches)));
    return ACCEPTED;
}

/* Non-confirmable, since the message layer's repeats would not count against the credit. */
static void _ask(const torpor_rd_t *rd, torpor_rd_fetch_t *fetch, torpor_now_t now)
{
    int32_t wait = torpor_coap_pending_poll(&fetch->pending, (uint32_t)now.ms);
    torpor_coap_t request;

    if (wait > 0) {
        return;
    }
    torpor_coap_init(&request, TORPOR_COAP_GET, false);
    request.token_len = sizeof(fetch->token);
    memcpy(request.token, fetch->token, sizeof(fetch->token));
    torpor_coap_add_path(&request, TORPOR_COAP_URI_PATH, ".well-known/core");
    torpor_coap_add_uint(&request, TORPOR_COAP_ACCEPT, TORPOR_FORMAT_LINKS);
    if (fetch->transfer.offset > 0) {
        torpor_coap_add_uint(
            &request, TORPOR_COAP_BLOCK2,
            torpor_block_option(fetch->transfer.offset, fetch->transfer.size, false));
    }
    if (wait < 0 || torpor_coap_size(&request) > fetch->credit) {
        _end(rd, fetch, "a simple registrant did not send its links");
        return;
    }
    fetch->credit -= torpor_coap_size(&request);
    torpor_broker_send(rd->config->broker, &fetch->draft.owner.endpoint, fetch->link, &request);
}

void torpor_rd_poll(torpor_rd_t *rd, torpor_now_t now)
{
    for (uint32_t i = 0; i < rd->config->fetch_count; i++) {
        torpor_rd_fetch_t *fetch = &rd->config->fetches[i];

        if (fetch->draft.list.len > 0) {
            _ask(rd, fetch, now);
        }
    }
}

static void _finish(torpor_rd_t *rd, torpor_rd_fetch_t *fetch, torpor_now_t now)
{
    torpor_rd_registration_t draft = fetch->draft;
    torpor_bytes_t text = { (const uint8_t *)draft.list.data + draft.list.len,
                            fetch->transfer.offset };

    torpor_rd_move(&draft, text_buffer(rd, 0));
    torpor_rd_expire(rd, now);
    refusal_t refusal = torpor_rd_add_links(&draft, text);
    refusal = refusal.code ? refusal : torpor_rd_store(rd, &draft, now);
    _end(rd, fetch, refusal.why);
}

static void _take_block(torpor_rd_t *rd, torpor_rd_fetch_t *fetch, const torpor_coap_t *response,
                        torpor_now_t now)
{
    const torpor_rd_list_t *list = &fetch->draft.list;
    uint32_t format = torpor_coap_get_uint(response, TORPOR_COAP_FORMAT);
    size_t end = list->len + fetch->transfer.offset;
    bool links = response->code == TORPOR_COAP_CONTENT &&
                 (format == TORPOR_COAP_ABSENT || format == TORPOR_FORMAT_LINKS);
    int more =
        links ? torpor_transfer_take(&fetch->transfer, response, TORPOR_COAP_BLOCK2) : -EPROTO;

    if (more == -EILSEQ) {
        return;
    }
    if (more < 0 || response->payload.len > list->size - end) {
        _end(rd, fetch,
             more < 0 ? "a simple registrant did not send link format" :
                        "the registration is too large");
        return;
    }
    if (response->payload.len > 0) {
        memcpy(list->data + end, response->payload.data, response->payload.len);
    }
    fetch->credit = UINT16_MAX;
    fetch->pending = UNSENT(now);
    if (!more) {
        _finish(rd, fetch, now);
    }
}

bool torpor_rd_response(torpor_rd_t *rd, const torpor_endpoint_t *from,
                        const torpor_coap_t *response, torpor_now_t now)
{
    torpor_rd_fetch_t *fetch = _fetch_for(rd, from);

    if (response->reply && response->code == TORPOR_COAP_EMPTY) {
        return torpor_rd_defend(rd, from, response->id);
    }
    if (!fetch || fetch->draft.list.len == 0 || response->token_len != sizeof(fetch->token) ||
        !torpor_equal(response->token, fetch->token, sizeof(fetch->token))) {
        return false;
    }
    _take_block(rd, fetch, response, now);
    return true;
}

void torpor_rd_close(torpor_rd_t *rd)
{
    for (uint32_t i = 0; i < rd->config->fetch_count; i++) {
        if (rd->config->fetches[i].draft.list.len > 0) {
            _end(rd, &rd->config->fetches[i], NULL);
        }
    }
}
