/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The broker's own resource directory, or its registrations with an outside one. */

#include "options.h"
#include "torpor/broker.h"
#include "torpor/linux/coap.h"

/* Returns the service for the broker's configuration, which is empty without an own directory. */
torpor_broker_service_t directory_open(torpor_broker_t *broker, const options_t *options);

/* Takes a message that is no request. */
void directory_response(const torpor_endpoint_t *from, const torpor_coap_t *message);

/* Does what is due without waiting; returns the milliseconds until it has more to do. */
uint32_t directory_poll(torpor_now_t now);

/* Call it before the broker closes. */
void directory_close(void);

/* outside.c */

void outside_open(torpor_broker_t *broker, const options_t *options);
uint32_t outside_poll(torpor_now_t now);
void outside_close(void);
