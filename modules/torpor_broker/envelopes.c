/*
 * SPDX-License-Identifier: MIT
 */

/*
 * The envelope of a sensor that has an owner. It would make a registration too large for a board, so
 * it comes just before one, and waits in RAM until that is accepted.
 */

#include <errno.h>
#include <string.h>

#include "internal.h"

#define ENVELOPE_ITEMS 3
#define ENVELOPE_MAX   200
#define HOLD_SECONDS   180 /* as long as the Echo value that both come with */

static torpor_shelf_key_t _key(const call_t *call, const uint8_t *identity)
{
    torpor_shelf_key_t key = torpor_call_key(call, KEPT_ENVELOPE);

    memcpy(&key.hash, identity, sizeof(key.hash));
    return key;
}

/* The identity in a well-formed envelope, or NULL. */
static const uint8_t *_identity(const torpor_cose_t *envelope)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(envelope->payload.data, envelope->payload.len);
    bool good = torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY) == ENVELOPE_ITEMS;
    torpor_bytes_t identity = torpor_cbor_get_bytes(&reader);

    good &= torpor_cbor_get_bytes(&reader).len == TORPOR_FINGERPRINT_SIZE;
    good &= torpor_cbor_get_bytes(&reader).len == torpor_curve_public_size(envelope->curve);
    return good && identity.len == TORPOR_IDENTITY_SIZE && torpor_cbor_done(&reader) ?
               identity.data :
               NULL;
}

void torpor_envelope_hold(call_t *call, const torpor_cose_t *envelope, torpor_bytes_t object)
{
    torpor_broker_t *broker = call->broker;
    const uint8_t *identity = _identity(envelope);

    if (!identity || object.len > ENVELOPE_MAX) {
        torpor_call_refuse(call, TORPOR_COAP_BAD_REQUEST, "malformed envelope");
        return;
    }
    /* A request that came in blocks lies on the shelf itself. */
    torpor_shelf_key_t key = _key(call, identity);
    memcpy(broker->scratch, object.data, object.len);
    uint8_t *held = torpor_shelf_reserve(&broker->transfers, &key, object.len,
                                         now_seconds(broker) + HOLD_SECONDS);
    if (!held) {
        torpor_call_refuse(call, TORPOR_COAP_UNAVAILABLE, "no room for an envelope");
        return;
    }
    memcpy(held, broker->scratch, object.len);
    call->exchange.response->code = TORPOR_COAP_CHANGED;
}

static torpor_bytes_t _held(call_t *call)
{
    torpor_shelf_key_t key = _key(call, call->record.lineage.identity);

    return torpor_shelf_get(&call->broker->transfers, &key, now_seconds(call->broker));
}

int torpor_envelope_check(call_t *call, uint64_t counter)
{
    const torpor_lineage_t *lineage = &call->record.lineage;
    torpor_bytes_t held = _held(call);
    torpor_cose_t envelope;
    int len = -ENOENT;

    if (held.data && torpor_cose_parse(&envelope, held) == 0 &&
        envelope.header.counter == counter &&
        memcmp(_identity(&envelope), lineage->identity, TORPOR_IDENTITY_SIZE) == 0) {
        len = torpor_cose_verify(&envelope, &lineage->key, call->broker->block, OBJECT_LIMIT);
    }
    if (len < 0) {
        torpor_call_reject(call, lineage->identity, TORPOR_COAP_INCOMPLETE,
                           "the registration's envelope is missing or not the sensor's");
    }
    return len;
}

int torpor_envelope_store(call_t *call, size_t len)
{
    return torpor_slot_put(call->broker, call->record.slot, ITEM_ENVELOPE, call->broker->block,
                           len);
}

void torpor_envelope_get(call_t *call)
{
    /* Without topics it never registered, and a cut may have left another's envelope in its slot. */
    int len = call->record.places.len > 0 ?
                  torpor_slot_get(call->broker, call->record.slot, ITEM_ENVELOPE) :
                  -ENOENT;

    if (len == -ENOENT) {
        torpor_call_refuse(call, TORPOR_COAP_NOT_FOUND, "the sensor has no owner");
    }
    else if (torpor_call_stored(call, len) && torpor_call_content(call, TORPOR_FORMAT_COSE_SIGN1)) {
        torpor_coap_add_uint(call->exchange.response, TORPOR_COAP_MAX_AGE, 0);
        torpor_body_put(&call->exchange.body, call->broker->scratch, (size_t)len);
    }
}
