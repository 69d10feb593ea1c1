/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "format.h"
#include "torpor/onehop.h"

/* Reading past the end gives zeros, and leaves `at` beyond `len`. */
typedef struct {
    const uint8_t *frame;
    size_t len;
    size_t at;
} reader_t;

static uint8_t _byte(reader_t *in)
{
    return in->at++ < in->len ? in->frame[in->at - 1] : 0;
}

static uint16_t _word(reader_t *in)
{
    unsigned high = _byte(in);
    return (uint16_t)(high << 8 | _byte(in));
}

static void _get_port(reader_t *in, uint8_t *port, bool is_short)
{
    port[0] = is_short ? SHORT_PORT_HIGH : _byte(in);
    port[1] = _byte(in);
}

static bool _get_udp(reader_t *in, uint8_t *head)
{
    uint8_t nhc = _byte(in);

    if ((nhc & NHC_PORTS_MASK) == NHC_PORTS_MASK) {
        uint8_t both = _byte(in);
        head[UDP_SOURCE] = head[UDP_DESTINATION] = SHORT_PORT_HIGH;
        head[UDP_SOURCE + 1] = TINY_PORT_LOW | both >> 4;
        head[UDP_DESTINATION + 1] = TINY_PORT_LOW | (both & 0x0f);
    }
    else {
        _get_port(in, head + UDP_SOURCE, nhc & NHC_SHORT_SOURCE);
        _get_port(in, head + UDP_DESTINATION, nhc & NHC_SHORT_DESTINATION);
    }
    head[UDP_CHECKSUM] = _byte(in);
    head[UDP_CHECKSUM + 1] = _byte(in);
    /* Also refuses extension headers, and UDP without its checksum. */
    return (nhc & ~NHC_PORTS_MASK) == NHC_UDP;
}

/* Returns whether the headers are of a kind that this module takes. */
static bool _get_headers(reader_t *in, torpor_onehop_packet_t *packet)
{
    static const uint8_t flow_sizes[] = { 4, 3, 1, 0 };
    static const uint8_t hop_limits[] = { 0, 1, 64, 255 };
    uint8_t first = _byte(in);
    uint8_t second = _byte(in);
    uint8_t addresses = second & ~IPHC_CONTEXTS;
    uint8_t hop_limit = hop_limits[first & IPHC_HOP_LIMIT_MASK];
    bool compressed = first & IPHC_UDP_COMPRESSED;

    in->at += (second != addresses) + flow_sizes[(first & IPHC_NO_FLOW) >> IPHC_FLOW_SHIFT];
    packet->protocol = compressed ? TORPOR_ONEHOP_UDP : _byte(in);
    packet->hop_limit = hop_limit ? hop_limit : _byte(in);
    packet->group = addresses == IPHC_TO_GROUP ? _byte(in) : 0;
    for (size_t i = 0; !compressed && i < sizeof(packet->head); i++) {
        packet->head[i] = _byte(in);
    }
    return (first & IPHC_MASK) == IPHC &&
           (addresses == IPHC_BOTH_ELIDED || packet->group == TORPOR_ONEHOP_ALL_NODES) &&
           (packet->protocol == TORPOR_ONEHOP_UDP || packet->protocol == TORPOR_ONEHOP_ICMP) &&
           (!compressed || _get_udp(in, packet->head));
}

static bool _continues(const torpor_onehop_packet_t *packet, const torpor_onehop_packet_t *next)
{
    return packet->done < packet->size && packet->done == next->done &&
           packet->size == next->size && packet->tag == next->tag &&
           memcmp(packet->neighbour, next->neighbour, sizeof(next->neighbour)) == 0;
}

int torpor_onehop_get(torpor_onehop_packet_t *packet, torpor_onehop_piece_t *piece,
                      const uint8_t source[TORPOR_ONEHOP_ADDRESS_SIZE], const uint8_t *frame,
                      size_t len)
{
    reader_t in = { frame, len, 0 };
    torpor_onehop_packet_t next = { 0 };
    uint8_t kind = len > 0 ? frame[0] & FRAGMENT_MASK : 0;
    bool first = kind != FRAGMENT_NEXT;
    bool fragment = !first || kind == FRAGMENT_FIRST;

    memcpy(next.neighbour, source, sizeof(next.neighbour));
    if (fragment) {
        /* A size below the headers' wraps, and is refused as too large. */
        next.size = (uint16_t)((_word(&in) & FRAGMENT_SIZE_MASK) - BEFORE_BODY);
        next.tag = _word(&in);
    }
    if (!first) {
        next.done = (uint16_t)(_byte(&in) * FRAGMENT_UNIT - BEFORE_BODY);
    }
    else if (!_get_headers(&in, &next)) {
        return -ENOTSUP;
    }
    if (in.at > len || len - in.at > TORPOR_ONEHOP_BODY_MAX) {
        return -EBADMSG;
    }
    *piece = (torpor_onehop_piece_t){ frame + in.at, (uint16_t)(len - in.at), next.done, first };
    next.size = fragment ? next.size : piece->len;
    if (!first && !_continues(packet, &next)) {
        return -ENOENT;
    }
    if (next.size > TORPOR_ONEHOP_BODY_MAX || piece->len > next.size - next.done) {
        return -EBADMSG;
    }
    if (first && next.protocol == TORPOR_ONEHOP_UDP) {
        next.head[UDP_LENGTH] = (uint8_t)((sizeof(next.head) + next.size) >> 8);
        next.head[UDP_LENGTH + 1] = (uint8_t)(sizeof(next.head) + next.size);
    }
    if (first) {
        *packet = next;
    }
    packet->done += piece->len;
    return 0;
}
