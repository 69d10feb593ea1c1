/*
 * SPDX-License-Identifier: MIT
 */

/* For a broker that leaves its place to another. */

#include "internal.h"

void torpor_broker_dismiss(torpor_broker_t *broker)
{
    torpor_broker_flush(broker);
    for (torpor_index_t i = 1; i <= broker->observers_end; i++) {
        if (observer_at(broker, i)->check_every > 0) {
            torpor_coap_t message = { .code = TORPOR_COAP_UNAVAILABLE };
            torpor_coap_add_uint(&message, TORPOR_COAP_MAX_AGE, 1);
            torpor_observer_send(broker, observer_at(broker, i), &message);
        }
    }
    torpor_broker_forget(broker, NULL, NULL);
}
