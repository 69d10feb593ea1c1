/*
 * SPDX-License-Identifier: MIT
 */

/* Security contexts: their derivation, their records, and the sequence numbers. */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"
#include "torpor/store/keys.h"

#define RECORD_COUNTER  TORPOR_KEYS_OSCORE
#define RECORD_CONTEXTS (TORPOR_KEYS_OSCORE + 0x40)
#define RECORD_WINDOWS  (TORPOR_KEYS_OSCORE + 0x80)
#define RECORD_VERSION  1
#define WINDOW_SIZE     32

/* Ranks of contexts, above any generation */
#define NOT_OLDEST UINT32_C(0x40000000)
#define OLDEST     UINT32_C(0x80000000)

#define CBOR_BYTES  0x40 /* plus a length below 24 */
#define CBOR_ARRAY5 0x85
#define CBOR_NULL   0xf6

_Static_assert(sizeof(torpor_oscore_record_t) == 124, "this is a stored format");
_Static_assert(CONFIG_TORPOR_OSCORE_CONTEXTS <= RECORD_WINDOWS - RECORD_CONTEXTS, "too few keys");

typedef torpor_oscore_record_t record_t;

bool torpor_oscore_same_endpoint(const torpor_endpoint_t *a, const torpor_endpoint_t *b)
{
    return memcmp(a, b, offsetof(torpor_endpoint_t, zone)) == 0;
}

static uint16_t _index(const torpor_oscore_t *oscore, const context_t *context)
{
    return (uint16_t)(context - oscore->contexts);
}

static int _open_window(torpor_oscore_t *oscore, context_t *context)
{
    return torpor_peer_open(&context->window, oscore->config.store,
                            RECORD_WINDOWS + _index(oscore, context), &oscore->policy);
}

int torpor_oscore_open(torpor_oscore_t *oscore, const torpor_oscore_config_t *config)
{
    memset(oscore, 0, sizeof(*oscore));
    oscore->config = *config;
    oscore->policy.max_jump = UINT64_MAX;
    oscore->policy.reserve = config->reserve;
    oscore->policy.window = WINDOW_SIZE;

    for (context_t *context = oscore->contexts; context < END(oscore->contexts); context++) {
        record_t *record = &context->record;
        int result = torpor_store_get(config->store, RECORD_CONTEXTS + _index(oscore, context),
                                      record, sizeof(*record));
        if (result == (int)sizeof(*record) && record->version == RECORD_VERSION) {
            result = _open_window(oscore, context);
        }
        else if (result >= 0 || result == -ENOBUFS) {
            result = -EBADMSG;
        }
        if (result < 0 && result != -ENOENT) {
            return result;
        }
    }
    return torpor_counter_open(&oscore->counter, config->store, RECORD_COUNTER);
}

/* One counter serves all contexts and outlives them, so no mistake with secrets repeats it. */
int torpor_oscore_next_piv(torpor_oscore_t *oscore, uint8_t piv[PIV_SIZE])
{
    uint64_t number;
    int result = torpor_counter_next(&oscore->counter, &number);

    if (result < 0) {
        return result;
    }
    piv[0] = (uint8_t)((number - 1) >> 32);
    torpor_be_put(piv + 1, 4, (uint32_t)(number - 1));
    return number >> (8 * PIV_SIZE) ? -EOVERFLOW : 0;
}

/* RFC 8613, 3.2.1. `ending` is the algorithm, the type and the length, in CBOR. */
static void _expand(uint8_t *out, const torpor_oscore_master_t *master, const torpor_bytes_t *id,
                    const char *ending)
{
    uint8_t info[2 + TORPOR_OSCORE_ID_MAX + 1 + TORPOR_OSCORE_ID_CONTEXT_MAX + 6];
    torpor_cbor_writer_t writer = torpor_cbor_writer(info, sizeof(info));
    size_t context_len = master->id_context.len;

    torpor_oscore_put_byte(&writer, CBOR_ARRAY5);
    torpor_oscore_put_byte(&writer, CBOR_BYTES + (unsigned)id->len);
    torpor_cbor_put_raw(&writer, id->data, id->len);
    torpor_oscore_put_byte(&writer, context_len ? CBOR_BYTES + (unsigned)context_len : CBOR_NULL);
    torpor_cbor_put_raw(&writer, master->id_context.data, context_len);
    torpor_cbor_put_raw(&writer, ending, strlen(ending));
    torpor_hkdf_sha256(out, info[writer.len - 1], master->salt.data, master->salt.len,
                       master->secret.data, master->secret.len, info, writer.len);
}

static uint8_t _copy(uint8_t *to, const torpor_bytes_t *from)
{
    if (from->len > 0) {
        memcpy(to, from->data, from->len);
    }
    return (uint8_t)from->len;
}

int torpor_oscore_derive(record_t *record, const torpor_oscore_peer_t *peer,
                         const torpor_oscore_master_t *master)
{
    static const char key[] = "\x0a\x63Key\x10";
    static const char iv[] = "\x0a\x62IV\x0d";

    if (torpor_bytes_equal(master->sender, master->recipient.data, master->recipient.len)) {
        return -EINVAL;
    }
    memset(record, 0, sizeof(*record));
    record->peer = *peer;
    record->generation = 1;
    record->version = RECORD_VERSION;
    record->sender.len = _copy(record->sender.bytes, &master->sender);
    record->recipient.len = _copy(record->recipient.bytes, &master->recipient);
    record->id_context_len = _copy(record->id_context, &master->id_context);
    _expand(record->sender_key, master, &master->sender, key);
    _expand(record->recipient_key, master, &master->recipient, key);
    _expand(record->common_iv, master, &(torpor_bytes_t){ NULL, 0 }, iv);
    return 0;
}

static bool _belongs(const context_t *context, const char *name)
{
    return context->record.generation && strcmp(context->record.peer.name, name) == 0;
}

/* Whether `context` is in use, and newer than `other` unless that is NULL */
static bool _newer(const context_t *context, const context_t *other)
{
    return context->record.generation > (other ? other->record.generation : 0);
}

torpor_oscore_context_t *torpor_oscore_find(torpor_oscore_t *oscore,
                                            const torpor_oscore_header_t *header)
{
    context_t *found = NULL;

    for (context_t *context = oscore->contexts; context < END(oscore->contexts); context++) {
        const record_t *record = &context->record;
        if (_newer(context, found) &&
            torpor_bytes_equal(header->kid, record->recipient.bytes, record->recipient.len) &&
            (!header->kid_context.data ||
             torpor_bytes_equal(header->kid_context, record->id_context, record->id_context_len))) {
            found = context;
        }
    }
    return found;
}

context_t *torpor_oscore_route(torpor_oscore_t *oscore, const torpor_endpoint_t *server)
{
    context_t *found = NULL;

    for (context_t *context = oscore->contexts; context < END(oscore->contexts); context++) {
        if (_newer(context, found) &&
            torpor_oscore_same_endpoint(&context->record.peer.server, server)) {
            found = context;
        }
    }
    return found;
}

/* The context goes before its window, so that no cut leaves it without one. */
static int _delete(torpor_oscore_t *oscore, context_t *context)
{
    int result =
        torpor_store_delete(oscore->config.store, RECORD_CONTEXTS + _index(oscore, context));

    if (result < 0) {
        return result;
    }
    for (exchange_t *exchange = oscore->exchanges; exchange < END(oscore->exchanges); exchange++) {
        if (exchange->context == context) {
            exchange->role = UNUSED;
        }
    }
    torpor_wipe(context, sizeof(*context));
    return torpor_store_delete(oscore->config.store, RECORD_WINDOWS + _index(oscore, context));
}

/* Gives the number deleted, or an error. */
static int _delete_older(torpor_oscore_t *oscore, const char *name, uint32_t generation)
{
    int count = 0;

    for (context_t *context = oscore->contexts; context < END(oscore->contexts); context++) {
        if (_belongs(context, name) && context->record.generation < generation) {
            int result = _delete(oscore, context);
            if (result < 0) {
                return result;
            }
            count++;
        }
    }
    return count;
}

int torpor_oscore_retire(torpor_oscore_t *oscore, const context_t *context)
{
    int result = _delete_older(oscore, context->record.peer.name, context->record.generation);

    return result < 0 ? result : 0;
}

int torpor_oscore_remove(torpor_oscore_t *oscore, const char *name)
{
    int result = _delete_older(oscore, name, UINT32_MAX);

    return result == 0 ? -ENOENT : result < 0 ? result : 0;
}

int torpor_oscore_rekey(torpor_oscore_t *oscore, const char *name)
{
    int result = -ENOENT;

    for (context_t *context = oscore->contexts; context < END(oscore->contexts); context++) {
        if (_belongs(context, name)) {
            context->stale = true;
            result = 0;
        }
    }
    return result;
}

/*
 * What it costs to give up `context` for `fresh`; UINT32_MAX if that may not be. A peer that takes an
 * ID again no longer has the context that had it. Of its others the oldest goes last, since that is
 * the latest one that was seen in use.
 */
static uint32_t _worth(const torpor_oscore_t *oscore, const context_t *context,
                       const record_t *fresh)
{
    const record_t *record = &context->record;
    bool replaced = _belongs(context, fresh->peer.name);
    uint32_t rank = OLDEST;

    if (!record->generation ||
        (replaced && memcmp(&record->sender, &fresh->sender, sizeof(fresh->sender)) == 0)) {
        return record->generation;
    }
    for (const context_t *other = oscore->contexts; other < END(oscore->contexts); other++) {
        if (KEYING(oscore) && _belongs(other, record->peer.name)) {
            replaced |= _newer(other, context);
            rank = _newer(context, other) ? NOT_OLDEST : rank;
        }
    }
    return replaced ? rank + record->generation : UINT32_MAX;
}

static int _store(torpor_oscore_t *oscore, context_t *place, record_t *record)
{
    for (const context_t *context = oscore->contexts; context < END(oscore->contexts); context++) {
        if (context->record.generation >= record->generation) {
            record->generation = context->record.generation + 1;
        }
    }
    int result = torpor_store_put(oscore->config.store, RECORD_CONTEXTS + _index(oscore, place),
                                  record, sizeof(*record));
    if (result == 0) {
        place->record = *record;
    }
    return result;
}

int torpor_oscore_install(torpor_oscore_t *oscore, record_t *record, context_t **installed)
{
    context_t *place = NULL;
    uint32_t least = UINT32_MAX;

    for (context_t *context = oscore->contexts; context < END(oscore->contexts); context++) {
        uint32_t worth = _worth(oscore, context, record);
        if (worth < least) {
            least = worth;
            place = context;
        }
    }
    int result = place ? _delete(oscore, place) : -ENOMEM;
    if (result == 0 && (result = _open_window(oscore, place)) == 0 &&
        (result = _store(oscore, place, record)) == 0) {
        *installed = place;
    }
    return result;
}

static int _replace(torpor_oscore_t *oscore, record_t *record)
{
    context_t *place = NULL;

    for (context_t *context = oscore->contexts; context < END(oscore->contexts); context++) {
        const record_t *held = &context->record;
        if (held->generation && !_belongs(context, record->peer.name) &&
            memcmp(&held->recipient, &record->recipient,
                   sizeof(held->recipient) + sizeof(held->id_context)) == 0) {
            return -EEXIST;
        }
        /* Keys that are given again keep their place, and so their window. */
        if (torpor_equal(held->recipient_key, record->recipient_key, sizeof(held->recipient_key))) {
            place = context;
        }
    }
    int result =
        place ? _store(oscore, place, record) : torpor_oscore_install(oscore, record, &place);
    return result < 0 ? result : torpor_oscore_retire(oscore, place);
}

int torpor_oscore_add(torpor_oscore_t *oscore, const torpor_oscore_peer_t *peer,
                      const torpor_oscore_master_t *master)
{
    record_t record;

    if (master->sender.len > TORPOR_OSCORE_ID_MAX || master->recipient.len > TORPOR_OSCORE_ID_MAX ||
        master->id_context.len > TORPOR_OSCORE_ID_CONTEXT_MAX) {
        return -ERANGE;
    }
    if (!peer->name[0] || peer->name[TORPOR_OSCORE_NAME_MAX] ||
        master->secret.len < TORPOR_OSCORE_SECRET_MIN) {
        return -EINVAL;
    }
    int result = torpor_oscore_derive(&record, peer, master);
    result = result < 0 ? result : _replace(oscore, &record);
    torpor_wipe(&record, sizeof(record));
    return result;
}
