/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "format.h"

/* Fields are cut from the back of the packet to the front, so that offsets stay valid. */

#define HEAD_MAX (1 + FIELD_IV_LOW)

typedef struct {
    size_t len;
    uint8_t bytes[HEAD_MAX];
} head_t;

static void _append(head_t *head, uint8_t byte)
{
    head->bytes[head->len++] = byte;
}

/* Adds the widths of the SPI and the sequence number to `control`. */
static void _start_head(head_t *head, uint8_t control, const uint8_t *fields)
{
    control |= fields[FIELD_SPI] | fields[FIELD_SPI + 1] ? LONG_SPI : 0;
    control |= fields[FIELD_SEQUENCE] ? 2 : fields[FIELD_SEQUENCE + 1] != 0;
    head->len = 0;
    _append(head, control);
    for (unsigned left = torpor_sixlowpan_sec_inline(control); left; left >>= 1, fields++) {
        if (left & 1) {
            _append(head, *fields);
        }
    }
}

static void _cut(torpor_packet_t *packet, size_t at, size_t len)
{
    torpor_packet_splice(packet, at, len, 0);
}

static void _replace(torpor_packet_t *packet, const torpor_place_t *place, size_t len,
                     const head_t *head)
{
    if (torpor_packet_splice(packet, place->at, len, head->len)) {
        memcpy(packet->data + place->at, head->bytes, head->len);
        packet->data[place->type_at] = CONFIG_TORPOR_SIXLOWPAN_SEC_PROTOCOL;
    }
}

static int _compress_esp(torpor_packet_t *packet, const torpor_place_t *place, size_t udp_size)
{
    const uint8_t *fields = packet->data + place->at + udp_size;
    size_t left = packet->len - place->at - udp_size;
    size_t replaced = udp_size + TORPOR_ESP_SIZE;
    uint8_t control = udp_size ? ESP_IN_UDP : 0;
    head_t head;

    if (left < TORPOR_ESP_SIZE) {
        return -EBADMSG;
    }
    /* The codec does not know the suite: it elides any bytes that repeat the sequence number. */
    if (left >= FIELDS_SIZE && memcmp(fields + FIELD_IV_LOW, fields + FIELD_SEQUENCE, WORD) == 0) {
        control |= torpor_be_get(fields + FIELD_IV_HIGH, WORD) ? ESP_IV_HIGH_HALF : ESP_IV_ELIDED;
        replaced = udp_size + FIELDS_SIZE;
    }
    _start_head(&head, control, fields);
    if (head.len < replaced) {
        _replace(packet, place, replaced, &head);
    }
    return 0;
}

/* Cuts the length and checksum of the datagram at `at`, if expansion would rebuild them. */
static bool _compress_udp(torpor_packet_t *packet, const uint8_t *ip, size_t at)
{
    if (!torpor_udp_is_right(ip, packet->data + at, packet->len - at)) {
        return false;
    }
    _cut(packet, at + TORPOR_UDP_LENGTH, WORD);
    return true;
}

static bool _compress_inner(torpor_packet_t *packet, size_t at)
{
    uint8_t *inner = packet->data + at;
    uint8_t elided = 0;

    if (at + TORPOR_IP_SIZE > packet->len ||
        torpor_be_get(inner + TORPOR_IP_LENGTH, 2) != packet->len - at - TORPOR_IP_SIZE) {
        return false;
    }
    if (inner[TORPOR_IP_NEXT] == TORPOR_PROTO_UDP &&
        _compress_udp(packet, inner, at + TORPOR_IP_SIZE)) {
        elided |= INNER_UDP;
    }
    if (memcmp(inner + TORPOR_IP_DESTINATION, packet->data + TORPOR_IP_DESTINATION,
               TORPOR_ADDRESS_SIZE) == 0) {
        elided |= INNER_DESTINATION;
        _cut(packet, at + TORPOR_IP_DESTINATION, TORPOR_ADDRESS_SIZE);
    }
    if (memcmp(inner + TORPOR_IP_SOURCE, packet->data + TORPOR_IP_SOURCE, TORPOR_ADDRESS_SIZE) ==
        0) {
        elided |= INNER_SOURCE;
        _cut(packet, at + TORPOR_IP_SOURCE, TORPOR_ADDRESS_SIZE);
    }
    if (inner[TORPOR_IP_HOPS] == TORPOR_IP_DEFAULT_HOPS) {
        elided |= INNER_HOPS;
        _cut(packet, at + TORPOR_IP_HOPS, 1);
    }
    _cut(packet, at + TORPOR_IP_LENGTH, elided & INNER_UDP ? 3 : 2);
    if (torpor_be_get(inner, WORD) == TORPOR_IP_FIRST_WORD) {
        elided |= INNER_FIRST_WORD;
    }
    torpor_packet_splice(packet, at, elided & INNER_FIRST_WORD ? WORD : 0, 1);
    *inner = elided;
    return true;
}

static uint8_t _compress_next(torpor_packet_t *packet, uint8_t next, size_t at)
{
    if (next == TORPOR_PROTO_UDP && _compress_udp(packet, packet->data, at)) {
        return AH_NEXT_UDP;
    }
    if (next == TORPOR_PROTO_IPV6 && _compress_inner(packet, at)) {
        return AH_NEXT_TUNNEL;
    }
    return next == TORPOR_PROTO_ICMPV6 ? AH_NEXT_ICMPV6 : AH_NEXT_INLINE;
}

static int _compress_ah(torpor_packet_t *packet, const torpor_place_t *place)
{
    const uint8_t *ah = packet->data + place->at;
    size_t left = packet->len - place->at;
    head_t head;

    if (left < TORPOR_AH_SIZE) {
        return -EBADMSG;
    }
    size_t size = ah_size(ah[TORPOR_AH_LENGTH]);
    if (size < TORPOR_AH_SIZE || size > left) {
        return -EBADMSG;
    }
    if (torpor_be_get(ah + TORPOR_AH_RESERVED, 2) != 0) {
        return 0;
    }

    _start_head(&head, IS_AH | _compress_next(packet, ah[0], place->at + size), ah + TORPOR_AH_SPI);
    if ((head.bytes[0] & AH_NEXT_MASK) == AH_NEXT_INLINE) {
        _append(&head, ah[0]);
    }
    if (size == AH_SIZE_128 && torpor_be_get(ah + size - WORD, WORD) == 0) {
        head.bytes[0] |= AH_ICV_128;
        _cut(packet, place->at + size - WORD, WORD);
    }
    else if (size != AH_SIZE_96) {
        head.bytes[0] |= AH_ICV_OTHER;
        _append(&head, ah[TORPOR_AH_LENGTH]);
    }
    _replace(packet, place, TORPOR_AH_SIZE, &head);
    return 0;
}

static bool _is_plain_encapsulation(const torpor_packet_t *packet, size_t at)
{
    const uint8_t *udp = packet->data + at;
    size_t len = packet->len - at;

    return torpor_udp_is_esp(udp, len) && torpor_be_get(udp, 2) == TORPOR_PORT_ENCAPSULATION &&
           torpor_udp_is_right(packet->data, udp, len);
}

int torpor_sixlowpan_sec_compress(torpor_packet_t *packet)
{
    torpor_place_t place;
    int result = torpor_packet_payload(packet, &place);
    size_t before = packet->len;

    if (result == TORPOR_PROTO_ESP) {
        result = _compress_esp(packet, &place, 0);
    }
    else if (TORPOR_ESP_IN_UDP && result == TORPOR_PROTO_UDP &&
             _is_plain_encapsulation(packet, place.at)) {
        result = _compress_esp(packet, &place, TORPOR_UDP_SIZE);
    }
    else if (WITH_AH && result == TORPOR_PROTO_AH) {
        result = _compress_ah(packet, &place);
    }
    return result < 0 ? result : (int)(before - packet->len);
}
