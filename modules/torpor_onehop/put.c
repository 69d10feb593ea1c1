/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "format.h"
#include "torpor/onehop.h"

#define USUAL_HOP_LIMIT 64

static uint8_t *_put_udp(uint8_t *out, const uint8_t *head)
{
    bool short_source = head[UDP_SOURCE] == SHORT_PORT_HIGH;
    size_t ports = UDP_LENGTH - short_source;

    *out++ = NHC_UDP | (short_source ? NHC_SHORT_SOURCE : 0);
    memcpy(out, head + short_source, ports);
    memcpy(out + ports, head + UDP_CHECKSUM, sizeof(uint16_t));
    return out + ports + sizeof(uint16_t);
}

static size_t _put_headers(uint8_t *frame, const torpor_onehop_packet_t *packet)
{
    bool udp = packet->protocol == TORPOR_ONEHOP_UDP;
    bool usual = packet->hop_limit == USUAL_HOP_LIMIT;
    uint8_t *out = frame;

    *out++ =
        IPHC | IPHC_NO_FLOW | (udp ? IPHC_UDP_COMPRESSED : 0) | (usual ? IPHC_HOP_LIMIT_64 : 0);
    *out++ = packet->group ? IPHC_TO_GROUP : IPHC_BOTH_ELIDED;
    if (!udp) {
        *out++ = packet->protocol;
    }
    if (!usual) {
        *out++ = packet->hop_limit;
    }
    if (packet->group) {
        *out++ = packet->group;
    }
    if (udp) {
        return (size_t)(_put_udp(out, packet->head) - frame);
    }
    memcpy(out, packet->head, sizeof(packet->head));
    return (size_t)(out - frame) + sizeof(packet->head);
}

static void _put_fragment_header(uint8_t *frame, const torpor_onehop_packet_t *packet, uint8_t kind)
{
    unsigned whole = BEFORE_BODY + packet->size;

    frame[0] = (uint8_t)(kind | whole >> 8);
    frame[1] = (uint8_t)whole;
    frame[2] = (uint8_t)(packet->tag >> 8);
    frame[3] = (uint8_t)packet->tag;
}

size_t torpor_onehop_put(torpor_onehop_packet_t *packet, const uint8_t *body, uint8_t *frame,
                         size_t room)
{
    size_t left = (size_t)packet->size - packet->done;
    size_t used = FRAGMENT_NEXT_SIZE;

    if (packet->done > 0) {
        _put_fragment_header(frame, packet, FRAGMENT_NEXT);
        frame[FRAGMENT_FIRST_SIZE] = (uint8_t)((BEFORE_BODY + packet->done) / FRAGMENT_UNIT);
    }
    else if ((used = _put_headers(frame, packet)) + left > room) {
        _put_fragment_header(frame, packet, FRAGMENT_FIRST);
        used = FRAGMENT_FIRST_SIZE + _put_headers(frame + FRAGMENT_FIRST_SIZE, packet);
    }
    size_t len = used + left > room ? (room - used) / FRAGMENT_UNIT * FRAGMENT_UNIT : left;
    if (len > 0) {
        memcpy(frame + used, body + packet->done, len);
    }
    packet->done += len;
    return used + len;
}
