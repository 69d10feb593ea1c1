/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "torpor/subscriber.h"

#define WITH_PRIVATE TORPOR_HAS(MODULE_TORPOR_SUBSCRIBER_PRIVATE)

/* What the checks return beside a torpor_refusal_t, and beside a negative errno where they fetch */
#define ACCEPTED 0x100

/* The loop over the table, free entries too */
#define FOR_EACH_SUBSCRIPTION(each, subscriber)                                                    \
    for (torpor_subscription_t * (each) = (subscriber)->config->subscriptions;                     \
         (each) < (subscriber)->config->subscriptions + (subscriber)->config->subscription_count;  \
         (each)++)

/* fetch.c */

/* A GET of all blocks. Each goes to `take` if that is set, or else into `buf`. */
typedef struct {
    const char *path;
    const char *queries[2];
    const torpor_subscription_t *observed; /* optional: also observe, with this one's token */
    void (*take)(void *context, torpor_bytes_t block);
    void *context;
    uint8_t *buf;
    uint32_t size; /* the longest body */
} torpor_fetch_t;

/* The body's length; -ENOENT, -EMSGSIZE, -EAGAIN if it changed meanwhile, -EPROTO or the client's */
int32_t torpor_subscriber_fetch(torpor_subscriber_t *subscriber, const torpor_fetch_t *fetch);
/* Whose token `message` has, or NULL */
torpor_subscription_t *torpor_subscriber_observed(torpor_subscriber_t *subscriber,
                                                  const torpor_coap_t *message);
bool torpor_subscriber_is_whole(const torpor_coap_t *message);
/* keys.c */

/* Brings the key up to date. With `audit`, also compares the broker's whole chain with the pin. */
int torpor_subscriber_update_key(torpor_subscriber_t *subscriber,
                                 torpor_subscription_t *subscription, bool audit);

/* accept.c */

/* Checks an object under the known key and, if it is good and new, delivers its values. */
int torpor_subscriber_accept(torpor_subscriber_t *subscriber, torpor_subscription_t *subscription,
                             torpor_bytes_t bytes);

/* reader.c */

/* Looks for the key of a verified private `object` in the grants for this reader. */
int torpor_subscriber_find_topic_key(torpor_subscriber_t *subscriber,
                                     torpor_subscription_t *subscription, torpor_bytes_t object);

/* senml_json.c */

/* As torpor_reading_visit, for the payload of a JWS; returns whether it is well formed. */
bool torpor_subscriber_visit_json(torpor_bytes_t payload, const torpor_cose_header_t *header,
                                  torpor_record_visit_t visit, void *context);

/* pins.c */

int torpor_subscriber_load(torpor_subscriber_t *subscriber);
/* Gives all topics of the sensor this key, unless they know a later one. */
void torpor_subscriber_share_key(torpor_subscriber_t *subscriber, const torpor_lineage_t *lineage);
/* Makes `counter` the highest, in the store first. */
int torpor_subscriber_advance(torpor_subscriber_t *subscriber, torpor_subscription_t *subscription,
                              uint64_t counter);
bool torpor_subscription_is_of(const torpor_subscription_t *subscription, const uint8_t *identity);
bool torpor_subscriber_trusts(const torpor_subscriber_t *subscriber, const uint8_t *identity);
