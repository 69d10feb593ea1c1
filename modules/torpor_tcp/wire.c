/*
 * SPDX-License-Identifier: MIT
 */

/* Segments as bytes. */

#include "internal.h"

#define MULTICAST_PREFIX   0xff
#define OPTION_HEADER_SIZE 2
#define WORD_SIZE          4

enum {
    AT_SOURCE_PORT = 0,
    AT_DESTINATION_PORT = 2,
    AT_SEQ = 4,
    AT_ACK = 8,
    AT_HEADER_WORDS = 12,
    AT_FLAGS = 13,
    AT_WINDOW = 14,
    AT_CHECKSUM = 16,
};

bool torpor_tcp_is_unspecified(const uint8_t *address)
{
    static const uint8_t unspecified[TORPOR_TCP_ADDRESS_SIZE];
    return same_address(address, unspecified);
}

bool torpor_tcp_is_unicast(const uint8_t *address)
{
    return address[0] != MULTICAST_PREFIX && !torpor_tcp_is_unspecified(address);
}

void torpor_tcp_set_checksum(uint8_t *segment, size_t len, const uint8_t *source,
                             const uint8_t *destination)
{
    torpor_be_put(segment + AT_CHECKSUM, 2, 0);
    torpor_be_put(segment + AT_CHECKSUM, 2,
                  torpor_ip_checksum_between(source, destination, TORPOR_PROTO_TCP, segment, len));
}

bool torpor_tcp_decode(segment_t *segment, const torpor_tcp_datagram_t *datagram)
{
    const uint8_t *bytes = datagram->data;
    size_t len = datagram->len;

    if (len < TORPOR_TCP_HEADER_SIZE || len > UINT16_MAX) {
        return false;
    }
    size_t header_len = (size_t)(bytes[AT_HEADER_WORDS] >> 4) * WORD_SIZE;
    if (header_len < TORPOR_TCP_HEADER_SIZE || header_len > len ||
        !torpor_tcp_is_unicast(datagram->source) || !torpor_tcp_is_unicast(datagram->destination) ||
        torpor_ip_checksum_between(datagram->source, datagram->destination, TORPOR_PROTO_TCP, bytes,
                                   len) != 0) {
        return false;
    }
    segment->ecn = datagram->ecn;
    segment->flags = bytes[AT_FLAGS];
    segment->window = torpor_be_get(bytes + AT_WINDOW, 2);
    segment->seq = torpor_be_get(bytes + AT_SEQ, 4);
    segment->ack = torpor_be_get(bytes + AT_ACK, 4);
    segment->data = bytes + header_len;
    segment->len = (uint16_t)(len - header_len);
    segment->options_len = (uint8_t)(header_len - TORPOR_TCP_HEADER_SIZE);
    memcpy(segment->options, bytes + TORPOR_TCP_HEADER_SIZE, segment->options_len);
    segment->path.remote_port = torpor_be_get(bytes + AT_SOURCE_PORT, 2);
    segment->path.local_port = torpor_be_get(bytes + AT_DESTINATION_PORT, 2);
    segment->path.netif = datagram->netif;
    memcpy(segment->path.local, datagram->destination, TORPOR_TCP_ADDRESS_SIZE);
    memcpy(segment->path.remote, datagram->source, TORPOR_TCP_ADDRESS_SIZE);
    return segment->path.remote_port != 0;
}

void torpor_tcp_encode(const torpor_tcp_segment_t *segment, uint8_t *out)
{
    size_t header_len = TORPOR_TCP_HEADER_SIZE + segment->options_len;

    torpor_be_put(out + AT_SOURCE_PORT, 2, segment->path.local_port);
    torpor_be_put(out + AT_DESTINATION_PORT, 2, segment->path.remote_port);
    torpor_be_put(out + AT_SEQ, 4, segment->seq);
    torpor_be_put(out + AT_ACK, 4, segment->ack);
    out[AT_HEADER_WORDS] = (uint8_t)(header_len / WORD_SIZE << 4);
    out[AT_FLAGS] = segment->flags;
    torpor_be_put(out + AT_WINDOW, 2, segment->window);
    /* The checksum and the urgent pointer. */
    torpor_be_put(out + AT_CHECKSUM, 4, 0);
    memcpy(out + TORPOR_TCP_HEADER_SIZE, segment->options, segment->options_len);
    torpor_tcp_ring_get(segment->source, segment->offset, out + header_len, segment->len);
}

int torpor_tcp_find_option(const segment_t *segment, uint8_t kind, const uint8_t **value)
{
    const uint8_t *option = segment->options;
    size_t left = segment->options_len;

    while (left >= OPTION_HEADER_SIZE && option[0] != OPTION_END) {
        size_t len = 1;
        if (option[0] != OPTION_NOP) {
            len = option[1];
            if (len < OPTION_HEADER_SIZE || len > left) {
                break;
            }
            if (option[0] == kind) {
                *value = option + OPTION_HEADER_SIZE;
                return (int)(len - OPTION_HEADER_SIZE);
            }
        }
        option += len;
        left -= len;
    }
    return -1;
}

uint8_t *torpor_tcp_add_option(segment_t *segment, uint8_t kind, size_t len)
{
    uint8_t *option = segment->options + segment->options_len;

    len += OPTION_HEADER_SIZE;
    for (size_t padded = len; padded % WORD_SIZE != 0; padded++) {
        *option++ = OPTION_NOP;
    }
    option[0] = kind;
    option[1] = (uint8_t)len;
    segment->options_len = (uint8_t)(option + len - segment->options);
    return option + OPTION_HEADER_SIZE;
}
