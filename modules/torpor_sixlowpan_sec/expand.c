/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "format.h"

/* Walks the packet from front to back, putting elided fields back. The first error sticks. */
typedef struct {
    torpor_packet_t *packet;
    size_t at;
    int error;
} cursor_t;

static void _fail(cursor_t *cursor, int error)
{
    if (!cursor->error) {
        cursor->error = error;
    }
}

static bool _has(cursor_t *cursor, size_t len)
{
    if (cursor->at + len > cursor->packet->len) {
        _fail(cursor, -EBADMSG);
    }
    return !cursor->error;
}

/* Removes a number from the packet. */
static uint32_t _take(cursor_t *cursor, size_t width)
{
    if (!_has(cursor, width)) {
        return 0;
    }
    uint32_t value = torpor_be_get(cursor->packet->data + cursor->at, width);
    torpor_packet_splice(cursor->packet, cursor->at, width, 0);
    return value;
}

static void _insert(cursor_t *cursor, size_t width, uint32_t value)
{
    if (!_has(cursor, 0)) {
        return;
    }
    uint8_t *field = torpor_packet_splice(cursor->packet, cursor->at, 0, width);
    if (!field) {
        _fail(cursor, -EMSGSIZE);
        return;
    }
    torpor_be_put(field, width, value);
    cursor->at += width;
}

static void _keep(cursor_t *cursor, size_t len)
{
    if (_has(cursor, len)) {
        cursor->at += len;
    }
}

static void _expand_udp(cursor_t *cursor, const uint8_t *ip)
{
    size_t at = cursor->at;

    _keep(cursor, TORPOR_UDP_LENGTH);
    _insert(cursor, WORD, 0);
    if (!cursor->error) {
        torpor_udp_finish(ip, cursor->packet->data + at, cursor->packet->len - at);
    }
}

static void _expand_address(cursor_t *cursor, bool elided, size_t outer_at)
{
    for (size_t i = 0; i < TORPOR_ADDRESS_SIZE; i += WORD) {
        if (elided) {
            _insert(cursor, WORD, torpor_be_get(cursor->packet->data + outer_at + i, WORD));
        }
        else {
            _keep(cursor, WORD);
        }
    }
}

static void _expand_inner(cursor_t *cursor)
{
    size_t at = cursor->at;
    uint8_t *inner = cursor->packet->data + at;
    uint8_t elided = _take(cursor, 1);

    if (elided & INNER_RESERVED) {
        _fail(cursor, -ENOTSUP);
    }
    _insert(cursor, WORD, elided & INNER_FIRST_WORD ? TORPOR_IP_FIRST_WORD : _take(cursor, WORD));
    _insert(cursor, 2, 0);
    _insert(cursor, 1, elided & INNER_UDP ? TORPOR_PROTO_UDP : _take(cursor, 1));
    _insert(cursor, 1, elided & INNER_HOPS ? TORPOR_IP_DEFAULT_HOPS : _take(cursor, 1));
    _expand_address(cursor, elided & INNER_SOURCE, TORPOR_IP_SOURCE);
    _expand_address(cursor, elided & INNER_DESTINATION, TORPOR_IP_DESTINATION);
    if (elided & INNER_UDP) {
        _expand_udp(cursor, inner);
    }
    if (!cursor->error) {
        torpor_be_put(inner + TORPOR_IP_LENGTH, 2, cursor->packet->len - at - TORPOR_IP_SIZE);
    }
}

static uint8_t _take_next(cursor_t *cursor, uint8_t control)
{
    switch (control & AH_NEXT_MASK) {
    case AH_NEXT_UDP:
        return TORPOR_PROTO_UDP;
    case AH_NEXT_ICMPV6:
        return TORPOR_PROTO_ICMPV6;
    case AH_NEXT_TUNNEL:
        return TORPOR_PROTO_IPV6;
    default:
        return _take(cursor, 1);
    }
}

static size_t _take_ah_size(cursor_t *cursor, uint8_t control)
{
    switch (control & AH_ICV_MASK) {
    case AH_ICV_96:
        return AH_SIZE_96;
    case AH_ICV_128:
        return AH_SIZE_128;
    case AH_ICV_OTHER:
        return ah_size(_take(cursor, 1));
    default:
        _fail(cursor, -ENOTSUP);
        return 0;
    }
}

static void _expand_ah(cursor_t *cursor, uint8_t control)
{
    size_t at = cursor->at;

    _keep(cursor, FIELD_IV_HIGH);
    uint8_t next = _take_next(cursor, control);
    size_t size = _take_ah_size(cursor, control);
    size_t padding = (control & AH_ICV_MASK) == AH_ICV_128 ? WORD : 0;

    if (size < TORPOR_AH_SIZE) {
        _fail(cursor, -EBADMSG);
        return;
    }
    cursor->at = at;
    _insert(cursor, 1, next);
    _insert(cursor, 1, size / WORD - 2);
    _insert(cursor, 2, 0);
    _keep(cursor, size - TORPOR_AH_SPI - padding);
    _insert(cursor, padding, 0);

    if ((control & AH_NEXT_MASK) == AH_NEXT_UDP) {
        _expand_udp(cursor, cursor->packet->data);
    }
    else if ((control & AH_NEXT_MASK) == AH_NEXT_TUNNEL) {
        _expand_inner(cursor);
    }
}

unsigned torpor_sixlowpan_sec_inline(uint8_t control)
{
    const unsigned whole = (1u << WORD) - 1;
    unsigned spi = control & LONG_SPI ? whole : whole << SHORT_WIDTH & whole;
    unsigned sequence = whole << (SHORT_WIDTH - (control & SEQUENCE_MASK)) & whole;
    unsigned iv = (control & (IS_AH | ESP_IV_HIGH_HALF)) == ESP_IV_HIGH_HALF ? whole : 0;

    return spi << FIELD_SPI | sequence << FIELD_SEQUENCE | iv << FIELD_IV_HIGH;
}

static bool _is_known(uint8_t control)
{
    if ((control & SEQUENCE_MASK) == SEQUENCE_MASK) {
        return false;
    }
    if (control & IS_AH) {
        return WITH_AH;
    }
    return !(control & ESP_RESERVED) && (control & ESP_IV_MASK) != ESP_IV_MASK &&
           (TORPOR_ESP_IN_UDP || !(control & ESP_IN_UDP));
}

/* Replaces the control byte at `at`, and the bytes that it announces, by `size` bytes of fields. */
static int _expand_fields(torpor_packet_t *packet, size_t at, size_t size)
{
    unsigned present = torpor_sixlowpan_sec_inline(packet->data[at]);
    uint8_t fields[FIELDS_SIZE];
    size_t next = at + 1;

    for (size_t i = 0; i < FIELD_IV_LOW; i++, present >>= 1) {
        if (present & 1 && next == packet->len) {
            return -EBADMSG;
        }
        fields[i] = present & 1 ? packet->data[next++] : 0;
    }
    memcpy(fields + FIELD_IV_LOW, fields + FIELD_SEQUENCE, WORD);
    uint8_t *place = torpor_packet_splice(packet, at, next - at, size);
    if (!place) {
        return -EMSGSIZE;
    }
    memcpy(place, fields, size);
    return 0;
}

int torpor_sixlowpan_sec_expand(torpor_packet_t *packet)
{
    torpor_place_t place;
    int protocol = torpor_packet_payload(packet, &place);

    if (protocol != CONFIG_TORPOR_SIXLOWPAN_SEC_PROTOCOL) {
        return protocol < 0 ? protocol : 0;
    }
    if (place.at == packet->len) {
        return -EBADMSG;
    }
    uint8_t control = packet->data[place.at];
    if (!_is_known(control)) {
        return -ENOTSUP;
    }
    bool is_ah = WITH_AH && control & IS_AH;
    size_t size = !is_ah && control & ESP_IV_MASK ? FIELDS_SIZE : FIELD_IV_HIGH;
    int error = _expand_fields(packet, place.at, size);
    if (error) {
        return error;
    }
    packet->data[place.type_at] = is_ah ? TORPOR_PROTO_AH : TORPOR_PROTO_ESP;
    if (is_ah) {
        cursor_t cursor = { .packet = packet, .at = place.at };
        _expand_ah(&cursor, control);
        error = cursor.error;
    }
    else if (TORPOR_ESP_IN_UDP && control & ESP_IN_UDP) {
        /* Without an SPI it would expand to an IKE message. */
        error = torpor_be_get(packet->data + place.at, WORD) ?
                    torpor_udp_encapsulate(packet, &place, TORPOR_PORT_ENCAPSULATION) :
                    -EBADMSG;
    }
    return error ? error : 1;
}
