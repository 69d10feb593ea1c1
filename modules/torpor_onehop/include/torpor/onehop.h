/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_onehop UDP to a neighbour
 * @ingroup     torpor
 * @brief       The part of 6LoWPAN that a node needs to talk to one neighbour's link-local address
 *
 * Both IPv6 addresses follow from the frame's long link-layer addresses (RFC 6282, 3.2.2), so there
 * are no tables. Fragments (RFC 4944, 5.3) must arrive in order, as they do over one hop.
 *
 * All members are public. One thread at a time may use a packet.
 * @{
 *
 * @file
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_ONEHOP_ADDRESS_SIZE 8    /**< bytes in a long link-layer address */
#define TORPOR_ONEHOP_HEAD_SIZE    8    /**< bytes in a UDP header, or at the start of ICMPv6 */
#define TORPOR_ONEHOP_BODY_MAX     1232 /**< bytes after the head in a packet of IPv6's least MTU */
#define TORPOR_ONEHOP_ROOM_MIN     32   /**< bytes that a frame must have room for */
#define TORPOR_ONEHOP_UDP          17   /**< a protocol */
#define TORPOR_ONEHOP_ICMP         58   /**< a protocol */
#define TORPOR_ONEHOP_ALL_NODES    1    /**< a group */
#define TORPOR_ONEHOP_ALL_ROUTERS  2    /**< a group */

/** A packet on its way in or out. The caller holds its body, and sees to the checksum. */
typedef struct {
    uint8_t neighbour[TORPOR_ONEHOP_ADDRESS_SIZE]; /**< the other end */
    uint8_t head[TORPOR_ONEHOP_HEAD_SIZE];         /**< what follows the IPv6 header */
    uint16_t size;                                 /**< bytes in the body */
    uint16_t done;                                 /**< of those, sent or received so far */
    uint16_t tag;                                  /**< tells its fragments from others' */
    uint8_t protocol;                              /**< UDP or ICMPv6 */
    uint8_t hop_limit;                             /**< as in the IPv6 header */
    uint8_t group;                                 /**< the N of a destination ff02::N, or 0 */
} torpor_onehop_packet_t;

/** The part of a body that one frame brought */
typedef struct {
    const uint8_t *data; /**< points into the frame */
    uint16_t len;        /**< bytes at data */
    uint16_t offset;     /**< their place in the body */
    bool first;          /**< the frame began a new packet */
} torpor_onehop_piece_t;

/**
 * @brief   Write the payload of a packet's next frame. Repeat until `done` equals `size`.
 *
 * @param[in,out] packet    with `done` 0 at first, and a size up to @ref TORPOR_ONEHOP_BODY_MAX
 * @param[in]     body      the whole body
 * @param[out]    frame     gets the payload
 * @param[in]     room      bytes in @p frame, at least @ref TORPOR_ONEHOP_ROOM_MIN
 *
 * @return  the length in @p frame
 */
size_t torpor_onehop_put(torpor_onehop_packet_t *packet, const uint8_t *body, uint8_t *frame,
                         size_t room);

/**
 * @brief   Read the payload of a frame from @p source. It begins a new @p packet or continues it.
 *
 * The packet is whole when `done` equals `size`. Start with a packet of zeros.
 *
 * @retval  0           @p piece belongs in the body
 * @retval  -EBADMSG    malformed; this and the other errors leave @p packet as it was
 * @retval  -ENOTSUP    not UDP or ICMPv6 from a link-local address to ours or to all nodes
 * @retval  -ENOENT     a fragment that is not the next one of @p packet
 */
int torpor_onehop_get(torpor_onehop_packet_t *packet, torpor_onehop_piece_t *piece,
                      const uint8_t source[TORPOR_ONEHOP_ADDRESS_SIZE], const uint8_t *frame,
                      size_t len);

#ifdef __cplusplus
}
#endif

/** @} */
