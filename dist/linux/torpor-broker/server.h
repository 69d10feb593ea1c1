/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The broker's sockets. */

#include "options.h"
#include "torpor/broker.h"
#include "torpor/linux/coap.h"

torpor_now_t server_now(void);
/* Looks up `host`, or ends the program. */
coap_address_t server_resolve(const char *host, uint16_t port);

/* Whether `address` is one that only this machine can reach. Ends the program if it is none. */
bool server_is_loopback(const char *address);

/* Whether a peer's `link` is a DTLS or TLS session */
bool server_is_secure(const void *link);

/* Starts to listen for `broker`, or ends the program. */
void server_open(torpor_broker_t *broker, const options_t *options);

/* Serves what arrives within `wait_ms`, which is above 0. */
void server_run(uint32_t wait_ms);

/* For torpor_broker_config_t */
void server_notify(void *context, const torpor_endpoint_t *to, void *link,
                   const torpor_coap_t *message);
void server_hold(void *context, void *link, bool held);

void server_close(void);
