/*
 * SPDX-License-Identifier: MIT
 */

/* The header of CoAP over TCP: RFC 8323, 3.2. */

#include <errno.h>

#include "torpor/coap.h"
#include "torpor/sensor/tcp.h"

/* Nibbles from this one up say that 1, 2 or 4 bytes follow, which count from a base. */
#define FIRST_EXTENDED 13
#define ONE_BYTE_BASE  13u
#define TWO_BYTES_BASE 269u

#define FIXED_SIZE 2

size_t torpor_frame_put(uint8_t out[TORPOR_FRAME_HEADER_MAX], const torpor_frame_header_t *header)
{
    unsigned nibble = header->len;
    size_t at = 1;

    if (header->len >= TWO_BYTES_BASE) {
        nibble = FIRST_EXTENDED + 1;
        out[at++] = (uint8_t)((header->len - TWO_BYTES_BASE) >> 8);
        out[at++] = (uint8_t)(header->len - TWO_BYTES_BASE);
    }
    else if (header->len >= ONE_BYTE_BASE) {
        nibble = FIRST_EXTENDED;
        out[at++] = (uint8_t)(header->len - ONE_BYTE_BASE);
    }
    out[0] = (uint8_t)(nibble << 4 | header->token_len);
    out[at++] = header->code;
    return at;
}

size_t torpor_frame_header_size(uint8_t first)
{
    unsigned nibble = first >> 4;
    return FIXED_SIZE + (nibble < FIRST_EXTENDED ? 0 : 1u << (nibble - FIRST_EXTENDED));
}

int torpor_frame_get(torpor_frame_header_t *header, const uint8_t *bytes, uint16_t message_max)
{
    size_t size = torpor_frame_header_size(bytes[0]);
    uint32_t len = bytes[0] >> 4;

    if (size == FIXED_SIZE + 1) {
        len = ONE_BYTE_BASE + bytes[1];
    }
    else if (size == FIXED_SIZE + 2) {
        len = TWO_BYTES_BASE + torpor_be_get(bytes + 1, 2);
    }
    header->code = bytes[size - 1];
    header->token_len = bytes[0] & 0x0f;
    header->len = (uint16_t)len;
    if (header->token_len > TORPOR_COAP_TOKEN_MAX) {
        return -EBADMSG;
    }
    /* The longest form starts above any 16-bit limit. */
    bool too_long = size == TORPOR_FRAME_HEADER_MAX || size + header->token_len + len > message_max;
    return too_long ? -EMSGSIZE : 0;
}
