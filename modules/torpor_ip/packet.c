/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "torpor/ip.h"

#define IP_VERSION       6
#define EXTENSION_UNIT   8
#define EXTENSION_LENGTH 1
#define SEGMENTS_LEFT    3

int torpor_packet_skip(const torpor_packet_t *packet, torpor_place_t *place)
{
    const uint8_t *header = packet->data + place->at;
    size_t left = packet->len - place->at;

    if (left < EXTENSION_UNIT) {
        return -EBADMSG;
    }
    size_t len = (header[EXTENSION_LENGTH] + 1u) * EXTENSION_UNIT;
    if (len > left) {
        return -EBADMSG;
    }
    place->type_at = place->at;
    place->at += len;
    return header[0];
}

static bool _precedes_payload(const torpor_packet_t *packet, int protocol, size_t at)
{
    if (protocol == TORPOR_PROTO_ROUTING) {
        return at + SEGMENTS_LEFT >= packet->len || packet->data[at + SEGMENTS_LEFT] == 0;
    }
    return protocol == TORPOR_PROTO_HOP_OPTIONS || protocol == TORPOR_PROTO_DESTINATION_OPTIONS;
}

int torpor_packet_payload(torpor_packet_t *packet, torpor_place_t *place)
{
    if (packet->len < TORPOR_IP_SIZE || packet->data[0] >> 4 != IP_VERSION) {
        return -EBADMSG;
    }
    size_t len = TORPOR_IP_SIZE + torpor_be_get(packet->data + TORPOR_IP_LENGTH, 2);
    if (len > packet->len) {
        return -EBADMSG;
    }
    packet->len = len;

    *place = (torpor_place_t){ .at = TORPOR_IP_SIZE, .type_at = TORPOR_IP_NEXT };
    int protocol = packet->data[TORPOR_IP_NEXT];
    while (_precedes_payload(packet, protocol, place->at)) {
        protocol = torpor_packet_skip(packet, place);
    }
    return protocol;
}

void torpor_packet_move(uint8_t *to, const uint8_t *from, size_t len)
{
    if (to < from) {
        for (size_t i = 0; i < len; i++) {
            to[i] = from[i];
        }
    }
    else if (to > from) {
        while (len--) {
            to[len] = from[len];
        }
    }
}

uint8_t *torpor_packet_splice(torpor_packet_t *packet, size_t at, size_t removed, size_t added)
{
    size_t len = packet->len - removed + added;

    if (at + removed > packet->len || len > packet->size || len - TORPOR_IP_SIZE > UINT16_MAX) {
        return NULL;
    }
    uint8_t *place = packet->data + at;
    torpor_packet_move(place + added, place + removed, packet->len - at - removed);
    memset(place, 0, added);
    packet->len = len;
    torpor_be_put(packet->data + TORPOR_IP_LENGTH, 2, len - TORPOR_IP_SIZE);
    return place;
}

void torpor_ip_header(uint8_t ip[TORPOR_IP_SIZE], const uint8_t source[TORPOR_ADDRESS_SIZE],
                      const uint8_t destination[TORPOR_ADDRESS_SIZE], uint8_t protocol, size_t len)
{
    torpor_be_put(ip, 4, TORPOR_IP_FIRST_WORD);
    torpor_be_put(ip + TORPOR_IP_LENGTH, 2, len);
    ip[TORPOR_IP_NEXT] = protocol;
    ip[TORPOR_IP_HOPS] = TORPOR_IP_DEFAULT_HOPS;
    memcpy(ip + TORPOR_IP_SOURCE, source, TORPOR_ADDRESS_SIZE);
    memcpy(ip + TORPOR_IP_DESTINATION, destination, TORPOR_ADDRESS_SIZE);
}

static uint32_t _sum(const uint8_t *bytes, size_t len)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < len; i++) {
        sum += (uint32_t)bytes[i] << (i % 2 ? 0 : 8);
    }
    return sum;
}

uint16_t torpor_ip_checksum_between(const uint8_t source[TORPOR_ADDRESS_SIZE],
                                    const uint8_t destination[TORPOR_ADDRESS_SIZE],
                                    uint8_t protocol, const uint8_t *segment, size_t len)
{
    uint32_t sum = _sum(source, TORPOR_ADDRESS_SIZE) + _sum(destination, TORPOR_ADDRESS_SIZE) +
                   protocol + len + _sum(segment, len);
    while (sum > UINT16_MAX) {
        sum = (sum & UINT16_MAX) + (sum >> 16);
    }
    return (uint16_t)~sum;
}

void torpor_udp_finish(const uint8_t ip[TORPOR_IP_SIZE], uint8_t *udp, size_t len)
{
    torpor_be_put(udp + TORPOR_UDP_LENGTH, 4, (uint32_t)len << 16);
    uint16_t checksum = torpor_ip_checksum(ip, TORPOR_PROTO_UDP, udp, len);
    torpor_be_put(udp + TORPOR_UDP_CHECKSUM, 2, checksum ? checksum : UINT16_MAX);
}

bool torpor_udp_is_right(const uint8_t ip[TORPOR_IP_SIZE], const uint8_t *udp, size_t len)
{
    return len >= TORPOR_UDP_SIZE && torpor_be_get(udp + TORPOR_UDP_LENGTH, 2) == len &&
           torpor_be_get(udp + TORPOR_UDP_CHECKSUM, 2) != 0 &&
           torpor_ip_checksum(ip, TORPOR_PROTO_UDP, udp, len) == 0;
}

bool torpor_udp_is_esp(const uint8_t *udp, size_t len)
{
    return len >= TORPOR_UDP_SIZE + TORPOR_ESP_SIZE &&
           torpor_be_get(udp + TORPOR_UDP_DESTINATION, 2) == TORPOR_PORT_ENCAPSULATION &&
           torpor_be_get(udp + TORPOR_UDP_SIZE, 4) != 0;
}

int torpor_udp_encapsulate(torpor_packet_t *packet, const torpor_place_t *place, uint16_t port)
{
    uint8_t *udp = torpor_packet_splice(packet, place->at, 0, TORPOR_UDP_SIZE);
    if (!udp) {
        return -EMSGSIZE;
    }
    packet->data[place->type_at] = TORPOR_PROTO_UDP;
    torpor_be_put(udp, 4, (uint32_t)port << 16 | port);
    torpor_udp_finish(packet->data, udp, packet->len - place->at);
    return 0;
}
