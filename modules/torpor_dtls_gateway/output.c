/*
 * SPDX-License-Identifier: MIT
 */

#include "internal.h"

void torpor_dtls_emit(torpor_dtls_gateway_t *gateway, torpor_dtls_side_t side,
                      const torpor_dtls_route_t *route, const void *data, size_t len)
{
    const bool inward = side == TORPOR_DTLS_INSIDE;
    const torpor_dtls_datagram_t datagram = { .source = inward ? route->peer : route->sensor,
                                              .destination = inward ? route->sensor : route->peer,
                                              .payload = { data, len } };

    if (len <= sizeof(gateway->packet) - TORPOR_DTLS_UDP_OVERHEAD) {
        size_t size = torpor_dtls_packet_build(gateway->packet, &datagram);
        gateway->config.send(gateway->config.context, side, gateway->packet, size);
    }
}

void torpor_dtls_log(torpor_dtls_gateway_t *gateway, const char *what,
                     const torpor_dtls_route_t *route, const char *detail)
{
    const torpor_dtls_event_t event = { .what = what, .detail = detail, .route = route };

    gateway->config.log(gateway->config.context, &event);
}
