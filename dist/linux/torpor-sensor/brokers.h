/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The way to the broker, and to its standby if --broker names one after a comma. */

#include "torpor/linux/coap.h"
#include "torpor/sensor/failover.h"

typedef struct {
    torpor_linux_client_t clients[2];
    torpor_linux_client_t *last; /* the one that was asked last */
    torpor_failover_t failover;  /* give it the store before the first exchange */
} brokers_t;

/* Ends the program if `uris` cannot be used. */
torpor_coap_client_t brokers_open(brokers_t *brokers, const char *uris);

void brokers_close(brokers_t *brokers);
