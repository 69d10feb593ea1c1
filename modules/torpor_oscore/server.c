/*
 * SPDX-License-Identifier: MIT
 */

/*
 * Requests on their way in, and their responses on the way out.
 *
 * The library gets a protected request under an alias for its token. A response with an alias is
 * thus known to be secret even when its exchange is forgotten, and never leaves in the clear.
 */

#include <errno.h>
#include <string.h>

#include "internal.h"

#define ALIAS_SIZE sizeof(((exchange_t *)NULL)->alias)
#define ALIAS_MARK 0xe5c0 /* its first two bytes; a serial number follows */

static bool _is_alias(const torpor_bytes_t *token)
{
    return token->len == ALIAS_SIZE && torpor_be_get(token->data, 2) == ALIAS_MARK;
}

static exchange_t *_by_alias(torpor_oscore_t *oscore, const torpor_bytes_t *token)
{
    for (exchange_t *exchange = oscore->exchanges; exchange < END(oscore->exchanges); exchange++) {
        if (exchange->role == SERVER && torpor_bytes_equal(*token, exchange->alias, ALIAS_SIZE)) {
            return exchange;
        }
    }
    return NULL;
}

const torpor_oscore_peer_t *torpor_oscore_requester(torpor_oscore_t *oscore, torpor_bytes_t token)
{
    const exchange_t *exchange = _by_alias(oscore, &token);

    return exchange ? &exchange->context->record.peer : NULL;
}

int torpor_oscore_server_output(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                                message_t *response, size_t len)
{
    static const uint8_t empty_observe = TORPOR_COAP_OBSERVE << 4;
    exchange_t *exchange = _by_alias(oscore, &response->token);
    torpor_cbor_writer_t writer;
    uint8_t piv[PIV_SIZE];

    if (!exchange || !torpor_oscore_same_endpoint(&exchange->path.remote, &path->remote)) {
        return _is_alias(&response->token) ? -ENOENT : TORPOR_OSCORE_PLAIN;
    }
    /* gcoap keeps an observer whom its handler refused, and would go on notifying it. */
    bool notifies = torpor_oscore_has(response, TORPOR_COAP_OBSERVE);
    if (!exchange->observing && (exchange->answered || notifies)) {
        return exchange->answered && response->id == exchange->notified_id ?
                   oscore->config.send(path, exchange->message, exchange->len) :
                   -ENOENT;
    }
    /* Only the first response may take the request's nonce. */
    bool first = !exchange->answered;
    int result = first ? 0 : torpor_oscore_next_piv(oscore, piv);
    if (result < 0) {
        return result;
    }
    protection_t protection = { .record = &exchange->context->record,
                                .request_piv = exchange->piv,
                                .piv = first ? NULL : piv,
                                .added = { &empty_observe, notifies },
                                .fetch = exchange->observing };
    response->token = (torpor_bytes_t){ exchange->token, exchange->token_len };
    writer.failed = len > sizeof(oscore->work);
    if (!writer.failed) {
        torpor_oscore_seal(oscore, &writer, response, &protection);
    }
    if (writer.failed) {
        response->code = TORPOR_COAP_SERVER_ERROR;
        response->options.len = protection.added.len = 0;
        response->payload = torpor_text("Too long");
        torpor_oscore_seal(oscore, &writer, response, &protection);
    }
    /* gcoap puts an Observe option into errors too. */
    exchange->observing = notifies && response->code < TORPOR_COAP_BAD_REQUEST;
    if (first || !exchange->observing) {
        exchange->len = (uint16_t)writer.len;
        memcpy(exchange->message, writer.buf, writer.len);
    }
    exchange->answered = true;
    exchange->notified_id = response->id;
    exchange->used = ++oscore->clock;
    return torpor_oscore_send(oscore, path, &writer);
}

/* RIOT's servers would run a retransmitted request again. Here it would count as a replay. */
static bool _repeat(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                    const message_t *request)
{
    for (const exchange_t *exchange = oscore->exchanges; exchange < END(oscore->exchanges);
         exchange++) {
        if (exchange->role >= SERVER && exchange->id == request->id &&
            torpor_oscore_same_endpoint(&exchange->path.remote, &path->remote) &&
            memcmp(exchange->tail, request->tail, sizeof(request->tail)) == 0) {
            if (exchange->len > 0) {
                oscore->config.send(path, exchange->message, exchange->len);
            }
            else {
                torpor_oscore_send_empty(oscore, path, request, TORPOR_COAP_ACK);
            }
            return true;
        }
    }
    return false;
}

/* The errors of RFC 8613, 8.2, which a Max-Age of 0 keeps out of caches */
static size_t _refuse(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                      const message_t *request, uint8_t code, const char *reason)
{
    static const uint8_t no_caching[] = { 0xd0, TORPOR_COAP_MAX_AGE - 13,
                                          TORPOR_OSCORE_PAYLOAD_MARKER };
    torpor_cbor_writer_t writer;

    torpor_oscore_begin_reply(oscore, &writer, request, code);
    torpor_cbor_put_raw(&writer, no_caching, sizeof(no_caching));
    torpor_cbor_put_raw(&writer, reason, strlen(reason));
    torpor_oscore_send(oscore, path, &writer);
    return 0;
}

/* RFC 8613, B.1.2. The Echo value is a sequence number of this boot, so no older request has it. */
static size_t _challenge(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                         message_t *request, protection_t *protection, uint8_t *piv)
{
    uint8_t echo[2 + PIV_SIZE] = { 0xd0 | PIV_SIZE, TORPOR_COAP_ECHO - 13 };
    torpor_cbor_writer_t writer;

    if (torpor_oscore_next_piv(oscore, piv) < 0) {
        return 0;
    }
    if (!oscore->challenged) {
        oscore->challenged = true;
        memcpy(oscore->challenge, piv, PIV_SIZE);
    }
    memcpy(echo + 2, oscore->challenge, PIV_SIZE);
    protection->piv = piv;
    protection->fetch = torpor_oscore_has(request, TORPOR_COAP_OBSERVE);
    request->type = request->type == TORPOR_COAP_CON ? TORPOR_COAP_ACK : TORPOR_COAP_NON;
    request->code = TORPOR_COAP_UNAUTHORIZED;
    request->options = (torpor_bytes_t){ echo, sizeof(echo) };
    request->payload.len = 0;
    torpor_oscore_seal(oscore, &writer, request, protection);
    torpor_oscore_send(oscore, path, &writer);
    return 0;
}

/* Only a peer can choose what goes into this, so it need not resist collisions. */
static uint32_t _target(const message_t *request)
{
    torpor_oscore_cursor_t cursor = { .rest = request->options };
    uint32_t hash = torpor_coap_hash(request->code, request->payload.data, request->payload.len);

    while (torpor_oscore_next(&cursor) && cursor.number <= TORPOR_COAP_ACCEPT) {
        if (cursor.number >= TORPOR_COAP_URI_PATH) {
            hash = torpor_coap_hash(hash * 31 + cursor.number, cursor.value.data, cursor.value.len);
        }
    }
    return hash;
}

/*
 * A request that renews or cancels an observation must reach the library with the same token.
 * Anyone on the way can change a token, so the request must also ask for the same thing.
 */
static exchange_t *_admit(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                          const message_t *request, context_t *context)
{
    exchange_t *exchange = torpor_oscore_lookup(oscore, path, request, SERVER);
    uint8_t alias[ALIAS_SIZE] = { ALIAS_MARK >> 8, ALIAS_MARK & 0xff };
    uint32_t target = _target(request);

    torpor_be_put(alias + 2, ALIAS_SIZE - 2, oscore->clock);
    if (exchange && exchange->context != context) {
        exchange = NULL;
    }
    if (exchange && exchange->observing && exchange->target == target &&
        torpor_oscore_has(request, TORPOR_COAP_OBSERVE)) {
        memcpy(alias, exchange->alias, ALIAS_SIZE);
    }
    exchange = torpor_oscore_start(oscore, exchange, path, request, SERVER);
    exchange->context = context;
    exchange->target = target;
    memcpy(exchange->alias, alias, ALIAS_SIZE);
    /* With its refusal suppressed, a notification would pass for the first response. */
    if (torpor_oscore_has(request, TORPOR_COAP_NO_RESPONSE)) {
        exchange->observing = false;
    }
    return exchange;
}

/* gcoap registers an observer before its handler can refuse, so it must not see the option. */
static size_t _take_plain(torpor_oscore_t *oscore, message_t *request, uint8_t *datagram,
                          size_t len)
{
    torpor_bytes_t options = request->options;

    if (oscore->config.plain_observers || !torpor_oscore_has(request, TORPOR_COAP_OBSERVE)) {
        return len;
    }
    request->options.len = 0;
    return torpor_oscore_rewrite(oscore, datagram, request, &options,
                                 TORPOR_OSCORE_INNER | TORPOR_OSCORE_OUTER);
}

size_t torpor_oscore_server_input(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                                  message_t *request, uint8_t *datagram, size_t len, uint32_t now)
{
    torpor_oscore_header_t header;
    uint8_t own_piv[PIV_SIZE];

    if (_repeat(oscore, path, request) ||
        (KEYING(oscore) &&
         oscore->keying->take_request(oscore->keying_state, path, request, now))) {
        return 0;
    }
    if (!torpor_oscore_has(request, TORPOR_OSCORE_OPTION)) {
        return IS_OPTIONAL(oscore) && !_is_alias(&request->token) ?
                   _take_plain(oscore, request, datagram, len) :
                   _refuse(oscore, path, request, TORPOR_COAP_UNAUTHORIZED, "OSCORE required");
    }
    if (!torpor_oscore_header(&header, request) || !header.has_piv || !header.kid.data ||
        torpor_oscore_has(request, TORPOR_COAP_BLOCK1)) {
        return _refuse(oscore, path, request, TORPOR_COAP_BAD_OPTION, "Failed to decode COSE");
    }
    context_t *context = torpor_oscore_find(oscore, &header);
    if (!context) {
        return _refuse(oscore, path, request, TORPOR_COAP_UNAUTHORIZED,
                       "Security context not found");
    }

    /* After a reboot, flash does not tell which of the numbers that it covers have been used. */
    uint64_t number = ((uint64_t)header.piv[0] << 32 | torpor_be_get(header.piv + 1, 4)) + 1;
    bool fresh = torpor_peer_check(&context->window, number) == TORPOR_FRESH;
    if (!fresh && (context->exact ||
                   torpor_peer_highest(&context->window) - number >= oscore->policy.reserve)) {
        return _refuse(oscore, path, request, TORPOR_COAP_UNAUTHORIZED, REPLAY_DETECTED);
    }
    protection_t protection = { .record = &context->record,
                                .request_piv = header.piv,
                                .piv = header.piv };
    torpor_bytes_t outer = request->options;
    bool combined = KEYING(oscore) && torpor_oscore_has(request, TORPOR_OSCORE_OPTION_EDHOC);
    if (!torpor_oscore_unseal(request, &protection)) {
        return _refuse(oscore, path, request, TORPOR_COAP_BAD_REQUEST, "Decryption failed");
    }
    if (fresh) {
        if (torpor_peer_accept(&context->window, number) < 0) {
            return _refuse(oscore, path, request, TORPOR_COAP_UNAVAILABLE, "Store failed");
        }
    }
    else if (oscore->challenged &&
             torpor_bytes_equal(torpor_oscore_option(request, TORPOR_COAP_ECHO), oscore->challenge,
                                PIV_SIZE)) {
        torpor_peer_rewind(&context->window, number);
    }
    else {
        return _challenge(oscore, path, request, &protection, own_piv);
    }
    context->exact = true;
    /* A client stores a new context only after its combined request, and until then needs the old. */
    if (KEYING(oscore) && !combined) {
        torpor_oscore_retire(oscore, context);
    }

    exchange_t *exchange = _admit(oscore, path, request, context);
    memcpy(exchange->piv, header.piv, PIV_SIZE);
    request->token = (torpor_bytes_t){ exchange->alias, ALIAS_SIZE };
    return torpor_oscore_rewrite(oscore, datagram, request, &outer, TORPOR_OSCORE_OUTER);
}
