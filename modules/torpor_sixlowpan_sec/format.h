/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The code points of doc/spec/ipsec.md. */

#include "torpor/sixlowpan_sec.h"

/* A RIOT node that uses ESP alone leaves AH's code out. */
#define WITH_AH TORPOR_HAS(MODULE_TORPOR_SIXLOWPAN_SEC_AH)

/* The control byte */
#define IS_AH         0x80
#define LONG_SPI      0x04
#define SEQUENCE_MASK 0x03 /* the width less SHORT_WIDTH */

#define ESP_RESERVED     0x40
#define ESP_IN_UDP       0x20
#define ESP_IV_MASK      0x18
#define ESP_IV_INLINE    0x00
#define ESP_IV_ELIDED    0x08
#define ESP_IV_HIGH_HALF 0x10

#define AH_NEXT_MASK   0x60
#define AH_NEXT_INLINE 0x00
#define AH_NEXT_UDP    0x20
#define AH_NEXT_ICMPV6 0x40
#define AH_NEXT_TUNNEL 0x60
#define AH_ICV_MASK    0x18
#define AH_ICV_96      0x00
#define AH_ICV_128     0x08
#define AH_ICV_OTHER   0x10

/* The byte that leads the inner header of an AH tunnel: each bit leaves a field out */
#define INNER_FIRST_WORD  0x10
#define INNER_UDP         0x08
#define INNER_HOPS        0x04
#define INNER_SOURCE      0x02
#define INNER_DESTINATION 0x01
#define INNER_RESERVED    0xe0

#define SHORT_WIDTH 2
#define WORD        4
#define AH_SIZE_96  24
#define AH_SIZE_128 32 /* the last word is padding */

/* Offsets in a standard header, counted from its SPI. AH has the first two fields. */
enum {
    FIELD_SPI = 0,
    FIELD_SEQUENCE = 4,
    FIELD_IV_HIGH = 8,
    FIELD_IV_LOW = 12,
    FIELDS_SIZE = 16,
};

/* A bit for each byte of those fields that follows the control byte */
unsigned torpor_sixlowpan_sec_inline(uint8_t control);

static inline size_t ah_size(uint8_t length_field)
{
    return (length_field + 2u) * WORD;
}
