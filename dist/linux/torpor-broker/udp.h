/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/*
 * The plain UDP port. libcoap is only its codec: as a server it acknowledges each request at once,
 * and does not say when a non-confirmable notification is reset.
 */

#include "torpor/broker.h"
#include "torpor/linux/coap.h"

/* Returns the socket, or -1 with errno. */
int udp_open(const coap_address_t *address);

/* Passes one datagram to `take`, if one has come. */
void udp_receive(void (*take)(const torpor_broker_peer_t *peer, const torpor_coap_t *message));

/* False, with errno, if the datagram could not leave. */
bool udp_send(const torpor_endpoint_t *to, const void *link, const torpor_coap_t *message);

/* Whether a peer's `link` is one of this port's rather than a session of libcoap. NULL is. */
bool udp_owns(const void *link);

/* The address at which that peer reached the port */
torpor_endpoint_t udp_local(const void *link);

/* The link of the peers that reach the port at this IPv6 or mapped address. Hold it to keep it. */
void *udp_link_at(const uint8_t *address);

void udp_hold(void *link, bool held);
void udp_close(void);
