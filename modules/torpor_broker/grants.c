/*
 * SPDX-License-Identifier: MIT
 */

/* /ps/grant: topics' keys, wrapped by a sensor's owner for its readers. The broker cannot open them. */

#include <errno.h>
#include <string.h>

#include "internal.h"

#define HASH_SIZE    16
#define LEDGER_MAX   48
#define PART_SEGMENT 4 /* of /ps/grant/<id>/<reader>/<part> */

/* What keeps a grant from being replayed */
typedef struct {
    uint8_t controller[HASH_SIZE]; /* who signed the last one */
    uint64_t counter;
    uint8_t last[HASH_SIZE];
    unsigned places; /* that have ever been used */
} ledger_t;

static int _load_ledger(call_t *call, ledger_t *ledger)
{
    int len = torpor_slot_get(call->broker, call->record.slot, ITEM_GRANT_LEDGER);

    *ledger = (ledger_t){ 0 };
    if (len < 0) {
        return len == -ENOENT ? 0 : len;
    }
    torpor_cbor_reader_t reader = torpor_cbor_reader(call->broker->scratch, (size_t)len);
    torpor_cbor_get_fixed(&reader, ledger->controller, HASH_SIZE);
    ledger->counter = torpor_cbor_get_uint(&reader, UINT64_MAX);
    torpor_cbor_get_fixed(&reader, ledger->last, HASH_SIZE);
    ledger->places = (unsigned)torpor_cbor_get_uint(&reader, grants_max(call->broker));
    return torpor_cbor_done(&reader) ? 0 : -EBADMSG;
}

static int _save_ledger(call_t *call, const ledger_t *ledger)
{
    uint8_t stored[LEDGER_MAX];
    torpor_cbor_writer_t writer = torpor_cbor_writer(stored, sizeof(stored));

    torpor_cbor_put_bytes(&writer, ledger->controller, HASH_SIZE);
    torpor_cbor_put_head(&writer, TORPOR_CBOR_UINT, ledger->counter);
    torpor_cbor_put_bytes(&writer, ledger->last, HASH_SIZE);
    torpor_cbor_put_int(&writer, ledger->places);
    return torpor_slot_put(call->broker, call->record.slot, ITEM_GRANT_LEDGER, stored, writer.len);
}

/*
 * Reads this reader's part into the scratch buffer, and returns its length and its `place`. Without
 * one it returns 0, and `place` is the first that is free.
 */
static int _find(call_t *call, const ledger_t *ledger, const uint8_t *reader, uint64_t part,
                 unsigned *place)
{
    *place = ledger->places;
    for (unsigned i = 0; i < ledger->places; i++) {
        int len = torpor_slot_get(call->broker, call->record.slot, ITEM_GRANT + i);
        torpor_cose_t cose;
        torpor_grant_t grant;

        if (len == -ENOENT) {
            *place = i < *place ? i : *place;
            continue;
        }
        if (len < 0 ||
            torpor_cose_parse(&cose, (torpor_bytes_t){ call->broker->scratch, (size_t)len }) < 0 ||
            torpor_grant_parse(&grant, &cose) < 0) {
            return len < 0 ? len : -EBADMSG;
        }
        if (grant.part == part && memcmp(grant.reader, reader, TORPOR_FINGERPRINT_SIZE) == 0) {
            *place = i;
            return len;
        }
    }
    return 0;
}

static void _get(call_t *call, torpor_bytes_t reader_text)
{
    const torpor_coap_t *request = call->exchange.request;
    uint8_t reader[TORPOR_FINGERPRINT_SIZE];
    ledger_t ledger;
    uint64_t part;
    unsigned place;
    int len = 0;

    if (torpor_hex_decode(reader, sizeof(reader), reader_text) == sizeof(reader) &&
        torpor_coap_decimal(&part, torpor_coap_get(request, TORPOR_COAP_URI_PATH, PART_SEGMENT)) &&
        !torpor_coap_get(request, TORPOR_COAP_URI_PATH, PART_SEGMENT + 1).data) {
        len = _load_ledger(call, &ledger);
        len = len < 0 ? len : _find(call, &ledger, reader, part, &place);
    }
    if (len == 0) {
        torpor_call_refuse(call, TORPOR_COAP_NOT_FOUND, "no such grant");
    }
    else if (torpor_call_stored(call, len) && torpor_call_content(call, TORPOR_FORMAT_COSE_SIGN1)) {
        torpor_coap_add_uint(call->exchange.response, TORPOR_COAP_MAX_AGE, 0);
        torpor_body_put(&call->exchange.body, call->broker->scratch, (size_t)len);
    }
}

/* Brings the ledger up to this grant, or refuses the call. A copy of the last is stored again. */
static bool _is_fresh(call_t *call, ledger_t *ledger, const torpor_cose_t *cose)
{
    ledger_t next = { .counter = cose->header.counter, .places = ledger->places };

    torpor_fingerprint(next.controller, HASH_SIZE, call->record.controller.data,
                       call->record.controller.len);
    torpor_fingerprint(next.last, HASH_SIZE, cose->payload.data, cose->payload.len);
    bool copy = next.counter == ledger->counter && memcmp(next.last, ledger->last, HASH_SIZE) == 0;
    if (memcmp(next.controller, ledger->controller, HASH_SIZE) == 0 &&
        next.counter <= ledger->counter && !copy) {
        return torpor_call_refuse(call, TORPOR_COAP_CONFLICT, "the grant's counter was used");
    }
    *ledger = next;
    return true;
}

/* Stores the `len` bytes in the block buffer in place of the same part; a `len` of 0 deletes it. */
static void _replace(call_t *call, ledger_t *ledger, const torpor_grant_t *grant, size_t len)
{
    torpor_broker_t *broker = call->broker;
    unsigned place;
    int found = _find(call, ledger, grant->reader, grant->part, &place);

    if (found >= 0 && len > 0 && place == grants_max(broker)) {
        torpor_call_refuse(call, TORPOR_COAP_UNAVAILABLE, "the sensor has no room for more grants");
        return;
    }
    ledger->places += len > 0 && place == ledger->places;
    int result = found < 0 ? found : _save_ledger(call, ledger);
    if (result == 0 && (len > 0 || found > 0)) {
        result = torpor_slot_put(broker, call->record.slot, ITEM_GRANT + place, broker->block, len);
    }
    if (torpor_call_stored(call, result < 0 ? result : torpor_broker_commit(broker))) {
        call->exchange.response->code = TORPOR_COAP_CHANGED;
    }
}

static void _post(call_t *call)
{
    torpor_bytes_t object = call->exchange.request->payload;
    torpor_cose_t cose;
    torpor_grant_t grant;
    ledger_t ledger;

    if (!torpor_call_format(call, TORPOR_FORMAT_COSE_SIGN1) ||
        !torpor_call_fits(call, object.len, TORPOR_GRANT_SIZE_MAX)) {
        return;
    }
    if (torpor_cose_parse(&cose, object) < 0 || torpor_grant_parse(&grant, &cose) < 0 ||
        cose.header.counter == 0 ||
        memcmp(grant.identity, call->record.lineage.identity, TORPOR_IDENTITY_SIZE) != 0) {
        torpor_call_refuse(call, TORPOR_COAP_BAD_REQUEST, "not a grant for this sensor");
        return;
    }
    int len = torpor_commands_verify_grant(call, &cose);
    if (len >= 0 && torpor_call_stored(call, _load_ledger(call, &ledger)) &&
        _is_fresh(call, &ledger, &cose)) {
        _replace(call, &ledger, &grant, grant.wrapped.len > 0 ? (size_t)len : 0);
    }
}

void torpor_grants_handle(call_t *call, torpor_bytes_t reader)
{
    if (!reader.data) {
        if (torpor_call_method(call, TORPOR_COAP_POST)) {
            _post(call);
        }
    }
    else if (torpor_call_method(call, TORPOR_COAP_GET)) {
        _get(call, reader);
    }
}
