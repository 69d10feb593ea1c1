/*
 * SPDX-License-Identifier: MIT
 */

/* Sorts datagrams to the client and the server, and follows the empty ones. */

#include <errno.h>

#include "internal.h"

/* A reset ends the observation whose notification it names, whichever end sends it. */
static void _follow_reset(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                          const message_t *message)
{
    for (exchange_t *exchange = oscore->exchanges; exchange < END(oscore->exchanges); exchange++) {
        if (message->type == TORPOR_COAP_RST && exchange->observing && exchange->answered &&
            exchange->notified_id == message->id &&
            torpor_oscore_same_endpoint(&exchange->path.remote, &path->remote)) {
            exchange->role = UNUSED;
        }
    }
}

int torpor_oscore_output(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                         const uint8_t *datagram, size_t len, uint32_t now)
{
    message_t message;

    if (!(len > CONFIG_TORPOR_OSCORE_MESSAGE_MAX ? torpor_oscore_parse_head :
                                                   torpor_oscore_parse)(&message, datagram, len)) {
        return -EBADMSG;
    }
    if (message.code == TORPOR_COAP_EMPTY) {
        _follow_reset(oscore, path, &message);
        return TORPOR_OSCORE_PLAIN;
    }
    return is_request(message.code) ?
               torpor_oscore_client_output(oscore, path, &message,
                                           (torpor_bytes_t){ datagram, len }, now) :
               torpor_oscore_server_output(oscore, path, &message, len);
}

/* Gives an acknowledgement or a reset the Message ID that the library knows. */
static size_t _take_empty(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                          const message_t *message, uint8_t *datagram)
{
    _follow_reset(oscore, path, message);
    for (const exchange_t *exchange = oscore->exchanges; exchange < END(oscore->exchanges);
         exchange++) {
        if (exchange->role == CLIENT && message->type >= TORPOR_COAP_ACK &&
            exchange->id == message->id &&
            torpor_oscore_same_endpoint(&exchange->path.remote, &path->remote)) {
            /* The library's retransmissions must go on, to carry the handshake's next step. */
            if (KEYING(oscore) && !exchange->context && message->type == TORPOR_COAP_ACK) {
                return 0;
            }
            datagram[2] = exchange->message[2];
            datagram[3] = exchange->message[3];
        }
    }
    return HEADER_SIZE;
}

size_t torpor_oscore_input(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                           uint8_t *datagram, size_t len, uint32_t now)
{
    message_t message;

    if (!torpor_oscore_parse(&message, datagram, len)) {
        return 0;
    }
    if (message.code == TORPOR_COAP_EMPTY) {
        return len == HEADER_SIZE ? _take_empty(oscore, path, &message, datagram) : 0;
    }
    if (is_request(message.code)) {
        return message.type < TORPOR_COAP_ACK ?
                   torpor_oscore_server_input(oscore, path, &message, datagram, len, now) :
                   0;
    }
    return message.type == TORPOR_COAP_RST ?
               0 :
               torpor_oscore_client_input(oscore, path, &message, datagram, len);
}
