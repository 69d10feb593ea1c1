/*
 * SPDX-License-Identifier: MIT
 */

#include "torpor/sensor/failover.h"

static void _load(torpor_failover_t *failover)
{
    failover->loaded = true;
    failover->second = torpor_store_next(failover->store, TORPOR_FAILOVER_RECORD_MOVED) ==
                       TORPOR_FAILOVER_RECORD_MOVED;
}

/* If the write fails, the next boot only asks the other address first. */
static void _move(torpor_failover_t *failover)
{
    failover->second = !failover->second;
    if (failover->second) {
        torpor_store_put(failover->store, TORPOR_FAILOVER_RECORD_MOVED, "", 1);
    }
    else {
        torpor_store_delete(failover->store, TORPOR_FAILOVER_RECORD_MOVED);
    }
}

/* The brokers share their state, so a request that reaches both counts as a retransmission. */
int torpor_failover_exchange(void *context, const torpor_coap_t *request, torpor_coap_t *response)
{
    torpor_failover_t *failover = context;
    /* An Echo value holds only for the broker that made it. */
    bool bound = torpor_coap_get(request, TORPOR_COAP_ECHO, 0).data != NULL;

    if (!failover->loaded) {
        _load(failover);
    }
    for (unsigned tries = 1;; tries++) {
        bool other = tries % 2 == 0;
        int result =
            failover->exchange(failover->context, failover->second != other, request, response);
        bool served = !response || (result == 0 && response->code != TORPOR_COAP_UNAVAILABLE);

        if (served && other) {
            _move(failover);
        }
        if (served || bound || tries >= failover->tries) {
            return result;
        }
        if (result == 0 && tries > 1 && failover->pause) {
            failover->pause(failover->context);
        }
    }
}
