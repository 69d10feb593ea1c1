/*
 * SPDX-License-Identifier: MIT
 */

/* Decides whether an object is a new reading of its topic, and delivers its values. */

#include <errno.h>

#include "internal.h"
#include "torpor/fresh.h"
#include "torpor/sign/jws.h"

typedef struct {
    torpor_cose_header_t header;
    bool is_jws;
    torpor_cose_t cose;
    torpor_jws_t jws;
} object_t;

typedef struct {
    const torpor_subscriber_t *subscriber;
    torpor_delivery_t delivery;
    uint64_t delivered; /* the highest counter before this object */
} visit_t;

static bool _visit(const object_t *object, torpor_record_visit_t visit, void *context)
{
    return object->is_jws ?
               torpor_subscriber_visit_json(object->jws.payload, &object->header, visit, context) :
               torpor_reading_visit(&object->cose, visit, context) == 0;
}

#define IS_PRIVATE(object)                                                                         \
    (WITH_PRIVATE && !(object)->is_jws && torpor_type_is_private((object)->header.type))

static bool _parse(torpor_subscriber_t *subscriber, object_t *object, torpor_bytes_t bytes)
{
    if (bytes.len == 0 || bytes.len > TORPOR_OBJECT_MAX) {
        return false;
    }
    object->is_jws = torpor_cose_parse(&object->cose, bytes) != 0;
    if (object->is_jws && torpor_jws_parse(&object->jws, bytes, subscriber->scratch,
                                           sizeof(subscriber->scratch)) != 0) {
        return false;
    }
    object->header = object->is_jws ? object->jws.header : object->cose.header;
    return IS_PRIVATE(object) || _visit(object, NULL, NULL);
}

static bool _signed_by(torpor_subscriber_t *subscriber, const object_t *object,
                       const torpor_public_key_t *key)
{
    return object->is_jws ? torpor_jws_verify(&object->jws, key) == 0 :
                            torpor_cose_verify(&object->cose, key, subscriber->scratch,
                                               sizeof(subscriber->scratch)) >= 0;
}

static int _check_freshness(const torpor_subscriber_t *subscriber, uint64_t highest,
                            const torpor_cose_header_t *header)
{
    const torpor_subscriber_config_t *config = subscriber->config;

    if (header->counter <= highest) {
        return header->counter == highest ? TORPOR_REFUSED_DUPLICATE : TORPOR_REFUSED_REPLAYED;
    }
    if (config->max_age == 0 || subscriber->time == 0 || header->time == 0) {
        return ACCEPTED;
    }
    switch (torpor_fresh_age(subscriber->time, header->time, config->max_age, config->max_skew)) {
    case TORPOR_FRESH:
        return ACCEPTED;
    case TORPOR_TOO_OLD:
        return TORPOR_REFUSED_TOO_OLD;
    default:
        return TORPOR_REFUSED_FROM_FUTURE;
    }
}

static void _deliver(void *context, const torpor_record_t *record)
{
    visit_t *visit = context;
    const torpor_subscriber_t *subscriber = visit->subscriber;
    torpor_cose_header_t own = { .counter = record->counter, .time = record->time };

    /* A batch may list readings that came alone before, or that are too old by now. */
    if (_check_freshness(subscriber, visit->delivered, &own) == ACCEPTED) {
        visit->delivery.record = record;
        visit->delivery.age_known = subscriber->time > 0 && record->time > 0;
        visit->delivery.age =
            visit->delivery.age_known ? (int64_t)(subscriber->time - record->time) : 0;
        subscriber->config->deliver(subscriber->config->context, &visit->delivery);
    }
}

static torpor_trust_t _trust(const torpor_subscriber_t *subscriber,
                             const torpor_subscription_t *subscription)
{
    if (torpor_subscriber_trusts(subscriber, subscription->lineage.identity)) {
        return TORPOR_TRUST_GIVEN;
    }
    return subscription->highest > 0 ? TORPOR_TRUST_PINNED : TORPOR_TRUST_FIRST_USE;
}

#if WITH_PRIVATE
/* One that cannot be read leaves the counter alone, so that it is delivered once a grant has come. */
static int _accept_private(torpor_subscriber_t *subscriber, torpor_subscription_t *subscription,
                           const object_t *object, visit_t *visit)
{
    torpor_private_t reading;

    if (torpor_private_parse(&reading, &object->cose) < 0 ||
        !torpor_subscription_is_of(subscription, reading.identity)) {
        return TORPOR_REFUSED_MALFORMED;
    }
    int result = torpor_private_visit(&reading, subscription->topic_key, NULL, NULL);
    if (result < 0) {
        return result == -EACCES ? TORPOR_REFUSED_PRIVATE : TORPOR_REFUSED_MALFORMED;
    }
    if (torpor_subscriber_advance(subscriber, subscription, object->header.counter) < 0) {
        return TORPOR_REFUSED_STORE;
    }
    visit->delivery.decrypted = true;
    torpor_private_visit(&reading, subscription->topic_key, _deliver, visit);
    return ACCEPTED;
}
#endif

int torpor_subscriber_accept(torpor_subscriber_t *subscriber, torpor_subscription_t *subscription,
                             torpor_bytes_t bytes)
{
    object_t object;

    if (!_parse(subscriber, &object, bytes)) {
        return TORPOR_REFUSED_MALFORMED;
    }
    if (object.header.counter <= subscription->lineage.since) {
        return TORPOR_REFUSED_RETIRED;
    }
    if (!_signed_by(subscriber, &object, &subscription->lineage.key)) {
        return TORPOR_REFUSED_SIGNATURE;
    }
    if (!torpor_bytes_are(object.header.topic, subscription->name)) {
        return TORPOR_REFUSED_TOPIC;
    }
    int result = _check_freshness(subscriber, subscription->highest, &object.header);
    if (result != ACCEPTED) {
        return result;
    }

    visit_t visit = {
        .subscriber = subscriber,
        .delivery = { .subscription = subscription, .trust = _trust(subscriber, subscription) },
        .delivered = subscription->highest,
    };
#if WITH_PRIVATE
    if (IS_PRIVATE(&object)) {
        return _accept_private(subscriber, subscription, &object, &visit);
    }
#endif
    if (torpor_subscriber_advance(subscriber, subscription, object.header.counter) < 0) {
        return TORPOR_REFUSED_STORE;
    }
    _visit(&object, _deliver, &visit);
    return ACCEPTED;
}

const char *torpor_trust_text(torpor_trust_t trust)
{
    static const char *const texts[] = {
        [TORPOR_TRUST_FIRST_USE] = "first use",
        [TORPOR_TRUST_PINNED] = "pinned",
        [TORPOR_TRUST_GIVEN] = "trusted",
    };
    return texts[trust];
}

const char *torpor_refusal_text(torpor_refusal_t refusal)
{
    static const char *const texts[] = {
        [TORPOR_REFUSED_DUPLICATE] = "duplicate",
        [TORPOR_REFUSED_REPLAYED] = "replayed",
        [TORPOR_REFUSED_SIGNATURE] = "wrong signature",
        [TORPOR_REFUSED_RETIRED] = "from a retired key",
        [TORPOR_REFUSED_TOPIC] = "signed for another topic",
        [TORPOR_REFUSED_MALFORMED] = "not a reading",
        [TORPOR_REFUSED_TOO_OLD] = "too old",
        [TORPOR_REFUSED_FROM_FUTURE] = "from the future",
        [TORPOR_REFUSED_KEY] = "the key is not this identity's, or not supported",
        [TORPOR_REFUSED_FORK] = "the chain of keys has forked: someone else holds a key",
        [TORPOR_REFUSED_STORE] = "the store cannot be written",
        [TORPOR_REFUSED_NO_ROOM] = "no room for another topic",
#if WITH_PRIVATE
        [TORPOR_REFUSED_PRIVATE] = "private, and not shared with this reader",
#endif
    };
    return texts[refusal];
}
