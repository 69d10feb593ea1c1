/*
 * SPDX-License-Identifier: MIT
 */

/* The responder: the resource /.well-known/edhoc, and combined requests (RFC 9668). */

#include <errno.h>
#include <string.h>

#include "internal.h"

#define PAUSE_MS (CONFIG_TORPOR_EDHOC_PAUSE * TORPOR_MS_PER_SECOND)

/* A request that is being answered */
typedef struct {
    torpor_edhoc_t *edhoc;
    torpor_oscore_message_t *request;
    torpor_cbor_writer_t reply;
    own_t own;
} call_t;

/* An option has only one encoding, so the path is compared as it came. */
static bool _asks_for_edhoc(const torpor_oscore_message_t *request)
{
    torpor_bytes_t first = torpor_oscore_option(request, TORPOR_COAP_URI_PATH);

    if (first.len != sizeof(".well-known") - 1) {
        return false;
    }
    size_t left = (size_t)(request->options.data + request->options.len - first.data);
    size_t len = sizeof(RESOURCE_PATH) - 1;
    /* A further segment would follow with a delta of 0. */
    return left >= len && memcmp(first.data, torpor_edhoc_target.data + 1, len) == 0 &&
           (left == len || first.data[len] >> 4 != 0);
}

static void _begin_reply(call_t *call)
{
    /* The Content-Format application/edhoc+cbor-seq */
    static const uint8_t format[] = { 0xc1, 64, TORPOR_OSCORE_PAYLOAD_MARKER };

    torpor_oscore_begin_reply(call->edhoc->oscore, &call->reply, call->request,
                              TORPOR_COAP_CHANGED);
    torpor_cbor_put_raw(&call->reply, format, sizeof(format));
}

/* Each message_1 that passes pays for the message_3 that may follow it, too. */
static bool _may_compute(torpor_edhoc_t *edhoc, uint32_t now)
{
    uint32_t elapsed = now - edhoc->debt_time;

    edhoc->debt -= elapsed < edhoc->debt ? elapsed : edhoc->debt;
    edhoc->debt_time = now;
    if (edhoc->debt > (CONFIG_TORPOR_EDHOC_BURST - 1) * PAUSE_MS) {
        return false;
    }
    edhoc->debt += PAUSE_MS;
    return true;
}

static int _take_message_1(call_t *call, torpor_bytes_t message, uint32_t now)
{
    torpor_edhoc_t *edhoc = call->edhoc;
    session_t session = { .rival = NULL };
    offer_t offer;
    int result = torpor_edhoc_parse_offer(&offer, message, suite_of(call->own.credential.curve));

    if (result < 0 || !_may_compute(edhoc, now)) {
        return result < 0 ? result : -EAGAIN;
    }
    torpor_edhoc_choose_id(edhoc, &session.own, &offer.id);
    _begin_reply(call);
    result = torpor_edhoc_message_2(edhoc, &call->own, &session, &offer, &call->reply);
    if (result == 0) {
        edhoc->responders[edhoc->oldest] = session;
        edhoc->oldest = (edhoc->oldest + 1U) % CONFIG_TORPOR_EDHOC_SESSIONS;
    }
    torpor_wipe(&session, sizeof(session));
    return result;
}

static session_t *_session(torpor_edhoc_t *edhoc, torpor_bytes_t id)
{
    for (unsigned i = 0; i < CONFIG_TORPOR_EDHOC_SESSIONS; i++) {
        session_t *session = &edhoc->responders[i];
        if (id.len == 1 && session->own.len == 1 && id.data[0] == session->own.bytes[0]) {
            return session;
        }
    }
    return NULL;
}

/* Stores the context, and leaves message_4 as the reply. A session gets one authentic try. */
static int _take_message_3(call_t *call, session_t *session, torpor_bytes_t ciphertext)
{
    torpor_oscore_peer_t peer;
    torpor_oscore_record_t record;
    torpor_oscore_context_t *context;
    int result = session ?
                     torpor_edhoc_finish(call->edhoc, &call->own, session, ciphertext, &peer) :
                     -EILSEQ;

    if (result == -EILSEQ) {
        return result;
    }
    /* An attempt that the peer gave up may arrive late, and its context would pass for the newest. */
    if (result == 0 && session->rival && strcmp(session->rival->record.peer.name, peer.name) == 0) {
        result = -EILSEQ;
    }
    result = result < 0 ? result : torpor_edhoc_export(session, &peer, &record);
    result = result < 0 ? result : torpor_oscore_install(call->edhoc->oscore, &record, &context);
    if (result == 0) {
        _begin_reply(call);
        torpor_edhoc_message_4(session, &call->reply);
        for (unsigned i = 0; i < CONFIG_TORPOR_EDHOC_SESSIONS; i++) {
            call->edhoc->responders[i].rival = context;
        }
    }
    torpor_wipe(&record, sizeof(record));
    torpor_wipe(session, sizeof(*session));
    return result;
}

/* Answers with a code alone. */
static int _decline(call_t *call, uint8_t code)
{
    torpor_oscore_begin_reply(call->edhoc->oscore, &call->reply, call->request, code);
    return -ECONNREFUSED;
}

static int _take_post(call_t *call, uint32_t now)
{
    torpor_bytes_t payload = call->request->payload;
    torpor_cbor_reader_t reader = torpor_cbor_reader(payload.data, payload.len);

    if (call->request->code != TORPOR_COAP_POST) {
        return _decline(call, TORPOR_COAP_BAD_METHOD);
    }
    if (payload.len > 0 && payload.data[0] == CBOR_TRUE) {
        return _take_message_1(call, (torpor_bytes_t){ payload.data + 1, payload.len - 1 }, now);
    }
    torpor_bytes_t id = torpor_edhoc_get_id(&reader);
    /* An error gets no error back. Anyone could have sent it, so the session stays. */
    if (torpor_cbor_peek(&reader) <= TORPOR_CBOR_NINT) {
        return _decline(call, TORPOR_COAP_CHANGED);
    }
    torpor_bytes_t ciphertext = torpor_edhoc_get_bytes(&reader);
    return torpor_cbor_done(&reader) ?
               _take_message_3(call, _session(call->edhoc, id), ciphertext) :
               -EBADMSG;
}

/* Takes message_3 off the payload. */
static int _take_combined(call_t *call)
{
    torpor_bytes_t *payload = &call->request->payload;
    torpor_cbor_reader_t reader = torpor_cbor_reader(payload->data, payload->len);
    torpor_bytes_t ciphertext = torpor_edhoc_get_bytes(&reader);
    torpor_oscore_header_t header;

    if (reader.failed || !torpor_oscore_header(&header, call->request) || !header.kid.data) {
        return -EBADMSG;
    }
    *payload = (torpor_bytes_t){ reader.next, reader.left };
    /* A retransmission may come after the context was stored, and even after a reboot. */
    session_t *session = _session(call->edhoc, header.kid);
    return !session && torpor_oscore_find(call->edhoc->oscore, &header) ?
               0 :
               _take_message_3(call, session, ciphertext);
}

bool torpor_edhoc_take_request(void *state, const torpor_oscore_path_t *path,
                               torpor_oscore_message_t *request, uint32_t now)
{
    torpor_edhoc_t *edhoc = state;
    bool combined = torpor_oscore_option(request, TORPOR_OSCORE_OPTION_EDHOC).data;

    if (!combined && !_asks_for_edhoc(request)) {
        return false;
    }
    call_t call;
    call.edhoc = edhoc;
    call.request = request;
    int result = torpor_edhoc_load(edhoc, &call.own);
    if (result == 0) {
        result = combined ? _take_combined(&call) : _take_post(&call, now);
    }
    torpor_wipe(call.own.secret, sizeof(call.own.secret));
    edhoc->error = result;
    if (result == 0 && combined) {
        return false;
    }
    if (result == 0) {
        torpor_oscore_keep(edhoc->oscore, path, request, &call.reply);
    }
    else if (result != -ECONNREFUSED) {
        _begin_reply(&call);
        call.reply.buf[1] =
            torpor_edhoc_put_error(&call.reply, result, suite_of(call.own.credential.curve));
    }
    torpor_oscore_send(edhoc->oscore, path, &call.reply);
    return true;
}
