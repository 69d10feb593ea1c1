/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* Lets requests reach the broker only while it is the active one, and answers 5.03 otherwise. */

#include "torpor/broker.h"
#include "torpor/linux/postgres.h"

typedef enum {
    ROLE_WAITING, /* for the database */
    ROLE_STANDBY,
    ROLE_ACTIVE,
} role_t;

/* The broker is open, and is active while its claim on `site` holds; with NULL, for good. */
void role_take(torpor_postgres_t *site);

void role_give_up(void);

/* In the place of torpor_broker_handle() and torpor_broker_receive() */
bool role_handle(torpor_broker_t *broker, const torpor_broker_peer_t *peer,
                 const torpor_coap_t *request, torpor_coap_t *response, torpor_now_t now);
void role_receive(torpor_broker_t *broker, const torpor_broker_peer_t *peer,
                  const torpor_coap_t *message, torpor_now_t now);
