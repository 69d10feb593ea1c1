/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* RFC 4944, 5.3 */
#define FRAGMENT_MASK       0xf8
#define FRAGMENT_FIRST      0xc0
#define FRAGMENT_NEXT       0xe0
#define FRAGMENT_SIZE_MASK  0x7ff
#define FRAGMENT_FIRST_SIZE 4
#define FRAGMENT_NEXT_SIZE  5
#define FRAGMENT_UNIT       8

/* Sizes and offsets count the IPv6 header and the head as if uncompressed. */
#define BEFORE_BODY 48

/* RFC 6282, 3.1.1: the first byte */
#define IPHC_MASK           0xe0
#define IPHC                0x60
#define IPHC_FLOW_SHIFT     3
#define IPHC_NO_FLOW        0x18
#define IPHC_UDP_COMPRESSED 0x04
#define IPHC_HOP_LIMIT_MASK 0x03
#define IPHC_HOP_LIMIT_64   0x02

/* The second byte */
#define IPHC_CONTEXTS    0x80
#define IPHC_BOTH_ELIDED 0x33
#define IPHC_TO_GROUP    0x3b

/* RFC 6282, 4.3.3 */
#define NHC_UDP               0xf0
#define NHC_PORTS_MASK        0x03
#define NHC_SHORT_SOURCE      0x02
#define NHC_SHORT_DESTINATION 0x01
#define SHORT_PORT_HIGH       0xf0
#define TINY_PORT_LOW         0xb0

/* Places in a UDP header */
enum {
    UDP_SOURCE = 0,
    UDP_DESTINATION = 2,
    UDP_LENGTH = 4,
    UDP_CHECKSUM = 6
};
