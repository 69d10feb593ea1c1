/*
 * SPDX-License-Identifier: MIT
 */

/* The table of requests that the filter remembers. */

#include <string.h>

#include "internal.h"

/* Places that observations may not take from other requests */
#define KEPT_FREE 2
/* An age that makes an exchange the first to give up its place */
#define LONG_AGO (UINT32_C(1) << 31)

exchange_t *torpor_oscore_lookup(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                                 const message_t *message, unsigned role)
{
    for (exchange_t *exchange = oscore->exchanges; exchange < END(oscore->exchanges); exchange++) {
        if (exchange->role == role && exchange->path.link == path->link &&
            torpor_oscore_same_endpoint(&exchange->path.remote, &path->remote) &&
            torpor_bytes_equal(message->token, exchange->token, exchange->token_len)) {
            return exchange;
        }
    }
    return NULL;
}

static exchange_t *_least_needed(torpor_oscore_t *oscore)
{
    exchange_t *oldest[2] = { NULL, NULL };
    unsigned others = 0;

    for (exchange_t *exchange = oscore->exchanges; exchange < END(oscore->exchanges); exchange++) {
        if (exchange->role == UNUSED) {
            return exchange;
        }
        exchange_t **rival = &oldest[exchange->observing];
        if (!*rival || oscore->clock - exchange->used > oscore->clock - (*rival)->used) {
            *rival = exchange;
        }
        others += !exchange->observing;
    }
    return oldest[others < KEPT_FREE];
}

exchange_t *torpor_oscore_start(torpor_oscore_t *oscore, exchange_t *exchange,
                                const torpor_oscore_path_t *path, const message_t *request,
                                unsigned role)
{
    _Static_assert(CONFIG_TORPOR_OSCORE_EXCHANGES >= KEPT_FREE, "too few exchanges");

    exchange = exchange ? exchange : _least_needed(oscore);
    memset(exchange, 0, sizeof(*exchange));
    exchange->role = (uint8_t)role;
    exchange->observing = torpor_oscore_has(request, TORPOR_COAP_OBSERVE);
    exchange->id = request->id;
    exchange->used = ++oscore->clock;
    exchange->path = *path;
    exchange->token_len = (uint8_t)request->token.len;
    memcpy(exchange->token, request->token.data, request->token.len);
    memcpy(exchange->tail, request->tail, sizeof(exchange->tail));
    return exchange;
}

/* The oldest place that waits for nothing, or NULL */
static exchange_t *_spare(torpor_oscore_t *oscore)
{
    exchange_t *oldest = NULL;

    for (exchange_t *exchange = oscore->exchanges; exchange < END(oscore->exchanges); exchange++) {
        if (exchange->role == UNUSED) {
            return exchange;
        }
        if (exchange->answered && !exchange->observing &&
            (!oldest || oscore->clock - exchange->used > oscore->clock - oldest->used)) {
            oldest = exchange;
        }
    }
    return oldest;
}

/*
 * Anyone can cause this. Were a pending request forgotten for it, now or when the next place is
 * needed, its retransmission would get a new Partial IV and be carried out twice.
 */
void torpor_oscore_keep(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                        const message_t *request, const torpor_cbor_writer_t *response)
{
    exchange_t *exchange = _spare(oscore);

    if (!exchange) {
        return;
    }
    torpor_oscore_start(oscore, exchange, path, request, KEYED);
    exchange->used -= LONG_AGO;
    exchange->answered = true;
    exchange->observing = false;
    exchange->len = (uint16_t)response->len;
    memcpy(exchange->message, response->buf, response->len);
}

void torpor_oscore_send_empty(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                              const message_t *message, unsigned type)
{
    torpor_cbor_writer_t writer;

    if (message->type == TORPOR_COAP_CON ||
        (message->type == TORPOR_COAP_NON && type == TORPOR_COAP_RST)) {
        torpor_oscore_begin(oscore, &writer,
                            &(message_t){ .type = (uint8_t)type, .id = message->id });
        torpor_oscore_send(oscore, path, &writer);
    }
}
