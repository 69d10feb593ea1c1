/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_ip IPv6 packets
 * @ingroup     torpor
 * @brief       Wire layouts, the Internet checksum, and editing a packet in a flat buffer
 *
 * All members are public. Nothing here keeps state, so any thread or interrupt may call.
 * @{
 *
 * @file
 */

#include "torpor/base.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Protocol numbers */
enum {
    TORPOR_PROTO_HOP_OPTIONS = 0,          /**< hop-by-hop options */
    TORPOR_PROTO_TCP = 6,                  /**< TCP */
    TORPOR_PROTO_UDP = 17,                 /**< UDP */
    TORPOR_PROTO_IPV6 = 41,                /**< a packet in a tunnel */
    TORPOR_PROTO_ROUTING = 43,             /**< routing header */
    TORPOR_PROTO_FRAGMENT = 44,            /**< fragment header */
    TORPOR_PROTO_ESP = 50,                 /**< standard ESP */
    TORPOR_PROTO_AH = 51,                  /**< standard AH */
    TORPOR_PROTO_ICMPV6 = 58,              /**< ICMPv6 */
    TORPOR_PROTO_NONE = 59,                /**< no next header */
    TORPOR_PROTO_DESTINATION_OPTIONS = 60, /**< destination options */
    TORPOR_PROTO_MOBILITY = 135,           /**< mobility header */
};

/** Offsets and sizes in headers */
enum {
    TORPOR_IP_LENGTH = 4,       /**< payload length */
    TORPOR_IP_NEXT = 6,         /**< next header */
    TORPOR_IP_HOPS = 7,         /**< hop limit */
    TORPOR_IP_SOURCE = 8,       /**< source address */
    TORPOR_IP_DESTINATION = 24, /**< destination address */
    TORPOR_IP_SIZE = 40,        /**< the fixed IPv6 header */
    TORPOR_ADDRESS_SIZE = 16,   /**< an IPv6 address */
    TORPOR_UDP_DESTINATION = 2, /**< destination port */
    TORPOR_UDP_LENGTH = 4,      /**< UDP length */
    TORPOR_UDP_CHECKSUM = 6,    /**< UDP checksum */
    TORPOR_UDP_SIZE = 8,        /**< the UDP header */
    TORPOR_ESP_SEQUENCE = 4,    /**< ESP's sequence number, after the SPI */
    TORPOR_ESP_SIZE = 8,        /**< ESP's SPI and sequence number */
    TORPOR_AH_LENGTH = 1,       /**< AH's length in words, less two */
    TORPOR_AH_RESERVED = 2,     /**< AH's two reserved bytes */
    TORPOR_AH_SPI = 4,          /**< AH's SPI, followed by its sequence number */
    TORPOR_AH_SIZE = 12,        /**< AH without its ICV */
};

#define TORPOR_IP_FIRST_WORD      0x60000000u /**< version 6, no traffic class or flow label */
#define TORPOR_IP_DEFAULT_HOPS    64          /**< hop limit of the headers made here */
#define TORPOR_PORT_IKE           500         /**< IKE */
#define TORPOR_PORT_ENCAPSULATION 4500        /**< ESP and IKE in UDP (RFC 3948) */

/** An IPv6 packet that may grow in its buffer */
typedef struct {
    uint8_t *data; /**< starts with the IPv6 header */
    size_t len;    /**< bytes in use */
    size_t size;   /**< bytes available */
} torpor_packet_t;

/** A place in a packet's chain of headers */
typedef struct {
    size_t at;      /**< offset of a header */
    size_t type_at; /**< offset of the byte that gives its protocol number */
} torpor_place_t;

/**
 * @brief   Check the IPv6 header, cut off link-layer padding and find the payload
 *
 * Passes over options and over routing headers with no segments left. Writes nothing to the buffer.
 *
 * @return  the protocol number of the header at @p place
 * @retval  -EBADMSG    not IPv6, or shorter than its headers say
 */
int torpor_packet_payload(torpor_packet_t *packet, torpor_place_t *place);

/**
 * @brief   Move @p place past the extension header it stands on
 *
 * @return  the protocol number of the next header
 * @retval  -EBADMSG    the header runs past the packet's end
 */
int torpor_packet_skip(const torpor_packet_t *packet, torpor_place_t *place);

/** As `memmove`, which GNRC does not link and which is five times this size in newlib */
void torpor_packet_move(uint8_t *to, const uint8_t *from, size_t len);

/**
 * @brief   Replace @p removed bytes at offset @p at by @p added zeros; updates the payload length
 *
 * @return  the place of the edit, or NULL if the packet is too short or the buffer too small
 */
uint8_t *torpor_packet_splice(torpor_packet_t *packet, size_t at, size_t removed, size_t added);

/** Write an IPv6 header for a payload of @p len bytes */
void torpor_ip_header(uint8_t ip[TORPOR_IP_SIZE], const uint8_t source[TORPOR_ADDRESS_SIZE],
                      const uint8_t destination[TORPOR_ADDRESS_SIZE], uint8_t protocol, size_t len);

/** The Internet checksum of a segment between two addresses; zero if it holds a right one */
uint16_t torpor_ip_checksum_between(const uint8_t source[TORPOR_ADDRESS_SIZE],
                                    const uint8_t destination[TORPOR_ADDRESS_SIZE],
                                    uint8_t protocol, const uint8_t *segment, size_t len);

/** The same for a segment under the header @p ip */
static inline uint16_t torpor_ip_checksum(const uint8_t ip[TORPOR_IP_SIZE], uint8_t protocol,
                                          const uint8_t *segment, size_t len)
{
    return torpor_ip_checksum_between(ip + TORPOR_IP_SOURCE, ip + TORPOR_IP_DESTINATION, protocol,
                                      segment, len);
}

/** Fill in the length and checksum of a UDP datagram of @p len bytes, header included */
void torpor_udp_finish(const uint8_t ip[TORPOR_IP_SIZE], uint8_t *udp, size_t len);

/** Whether a datagram's length and checksum are those that @ref torpor_udp_finish gives */
bool torpor_udp_is_right(const uint8_t ip[TORPOR_IP_SIZE], const uint8_t *udp, size_t len);

/** Whether a datagram is ESP for port 4500, as opposed to IKE, a keepalive or anything else */
bool torpor_udp_is_esp(const uint8_t *udp, size_t len);

/**
 * @brief   Put a UDP header from and to @p port before the payload at @p place
 *
 * @retval  0           done
 * @retval  -EMSGSIZE   the buffer is too small
 */
int torpor_udp_encapsulate(torpor_packet_t *packet, const torpor_place_t *place, uint16_t port);

#ifdef __cplusplus
}
#endif

/** @} */
