/*
 * SPDX-License-Identifier: MIT
 */

/* Keeps a reading that goes out in blocks, so that the next reading does not spoil the transfer. */

#include <string.h>

#include "internal.h"

#if TORPOR_BROKER_HOSTED

#  define KEPT_SECONDS    100 /* a client's retransmissions of one block take up to 93 s */
#  define ANSWER_HEAD_MAX 32  /* the header, the token and the options */

static torpor_shelf_key_t _key(const torpor_endpoint_t *client, uint32_t slot, uint8_t place)
{
    return (torpor_shelf_key_t){ *client, KEPT_READING << 2, slot * TORPOR_TOPICS_MAX + place };
}

static bool _may_be_cut(call_t *call, size_t len)
{
    return len > call->exchange.body.size ||
           (ANSWER_HEAD_MAX + len > call->allowance && !torpor_call_verified(call));
}

/* The copy starts with the identity, since the slot may go to another sensor meanwhile. */
torpor_bytes_t torpor_snapshot_take(call_t *call, const torpor_publication_t *latest)
{
    torpor_broker_t *broker = call->broker;
    const uint8_t *identity = broker->config->slots[latest->slot].identity;
    torpor_bytes_t object = latest->object;

    if (!call->exchange.peer) {
        return object;
    }
    torpor_shelf_key_t key = _key(&call->exchange.peer->endpoint, latest->slot, latest->place);
    if (call->exchange.body.offset > 0) {
        torpor_bytes_t copy = torpor_shelf_get(&broker->transfers, &key, now_seconds(broker));
        if (copy.len > TORPOR_IDENTITY_SIZE &&
            memcmp(copy.data, identity, TORPOR_IDENTITY_SIZE) == 0) {
            return (torpor_bytes_t){ copy.data + TORPOR_IDENTITY_SIZE,
                                     copy.len - TORPOR_IDENTITY_SIZE };
        }
    }
    else if (_may_be_cut(call, object.len)) {
        uint8_t *copy =
            torpor_shelf_reserve(&broker->transfers, &key, TORPOR_IDENTITY_SIZE + object.len,
                                 now_seconds(broker) + KEPT_SECONDS);
        if (copy) {
            memcpy(copy, identity, TORPOR_IDENTITY_SIZE);
            memcpy(copy + TORPOR_IDENTITY_SIZE, object.data, object.len);
        }
    }
    return object;
}

void torpor_snapshot_drop(torpor_broker_t *broker, const torpor_broker_observer_t *observer,
                          const torpor_coap_t *notification)
{
    torpor_shelf_key_t key = _key(&observer->endpoint, observer->slot, observer->place);

    if (torpor_coap_get_uint(notification, TORPOR_COAP_BLOCK2) != TORPOR_COAP_ABSENT &&
        torpor_shelf_get(&broker->transfers, &key, now_seconds(broker)).data) {
        torpor_shelf_reserve(&broker->transfers, &key, 0, 0);
    }
}

#endif
