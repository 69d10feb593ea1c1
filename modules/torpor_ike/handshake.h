/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The four messages that make keys. They work on `ike->other` and write to `ike->request`. */

#include "message.h"

typedef enum {
    INIT_IGNORED,
    INIT_REFUSED, /* anyone can send a refusal, so it is only a hint */
    INIT_AGAIN,   /* the request now holds a cookie, or more proposals */
    INIT_DONE,    /* the request is now IKE_AUTH */
} ike_init_result_t;

/* Makes the IKE_SA_INIT request; fails only without entropy. */
bool torpor_ike_start(torpor_ike_t *ike, uint32_t spi_in_use);

ike_init_result_t torpor_ike_take_init(torpor_ike_t *ike, const ike_message_t *response);

/* Takes a decrypted response. With TORPOR_IKE_ESTABLISHED, `handshake.child` is complete. */
torpor_ike_event_t torpor_ike_take_auth(torpor_ike_t *ike, const ike_message_t *response);

/* Whether the message holds an error, and which. */
bool torpor_ike_find_error(const ike_message_t *message, torpor_ike_event_t *event);
