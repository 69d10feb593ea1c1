/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_tcp
 * @{
 *
 * @file
 * @brief       Segment sizes that fill whole IEEE 802.15.4 frames
 *
 * This header holds macros only, since `torpor_tcp_profile` puts it before every source file.
 */

/** Bytes in a frame after the MAC header and checksum, as RIOT's drivers report them */
#ifndef CONFIG_TORPOR_TCP_FRAME_PAYLOAD
#  define CONFIG_TORPOR_TCP_FRAME_PAYLOAD 102
#endif

/**
 * @brief   Bytes of the compressed IPv6 header on the hop where it is longest
 *
 * The default allows for two whole addresses, a hop limit and the ECN bits.
 */
#ifndef CONFIG_TORPOR_TCP_IPHC_SIZE
#  define CONFIG_TORPOR_TCP_IPHC_SIZE 37
#endif

#define TORPOR_TCP_IPV6_HEADER_SIZE 40   /**< uncompressed */
#define TORPOR_TCP_HEADERS_SIZE     60   /**< IPv6 and TCP, without options */
#define TORPOR_TCP_MSS_MAX          1220 /**< keeps a datagram within 1,280 bytes */
#define TORPOR_TCP_MSS_MIN          64   /**< leaves room for data beside any options */
#define TORPOR_TCP_FRAG1_SIZE       4    /**< header of a first fragment, RFC 4944 */
#define TORPOR_TCP_FRAGN_SIZE       5    /**< header of a later fragment */

#define TORPOR_TCP_IPSEC_ROOM 105 /**< the most bytes that `torpor_ipsec` adds to a datagram */

/** The largest MSS whose datagrams stay within 1,280 bytes in this firmware */
#ifdef MODULE_TORPOR_IPSEC
#  define TORPOR_TCP_MSS_FITTING (TORPOR_TCP_MSS_MAX - TORPOR_TCP_IPSEC_ROOM)
#else
#  define TORPOR_TCP_MSS_FITTING TORPOR_TCP_MSS_MAX
#endif

/** Uncompressed bytes in the first fragment; offsets count in units of 8 */
#define TORPOR_TCP_FIRST_FRAME                                                                     \
    ((CONFIG_TORPOR_TCP_FRAME_PAYLOAD - TORPOR_TCP_FRAG1_SIZE - CONFIG_TORPOR_TCP_IPHC_SIZE +      \
      TORPOR_TCP_IPV6_HEADER_SIZE) /                                                               \
     8 * 8)

/** Bytes in each later fragment */
#define TORPOR_TCP_LATER_FRAME ((CONFIG_TORPOR_TCP_FRAME_PAYLOAD - TORPOR_TCP_FRAGN_SIZE) / 8 * 8)

/** The MSS that fills @p frames frames, two or more */
#define TORPOR_TCP_MSS_OF_FRAMES(frames)                                                           \
    (TORPOR_TCP_FIRST_FRAME + ((frames) - 1) * TORPOR_TCP_LATER_FRAME - TORPOR_TCP_HEADERS_SIZE)

/** The most frames that one segment can fill */
#define TORPOR_TCP_FRAMES_MAX                                                                      \
    ((TORPOR_TCP_MSS_FITTING - TORPOR_TCP_MSS_OF_FRAMES(1)) / TORPOR_TCP_LATER_FRAME + 1)

/** Whether @p mss leaves its last frame full */
#define TORPOR_TCP_MSS_FILLS_FRAMES(mss)                                                           \
    (((mss) - TORPOR_TCP_MSS_OF_FRAMES(1)) % TORPOR_TCP_LATER_FRAME == 0)

/** Whether the firmware sends 6LoWPAN fragments over IEEE 802.15.4 */
#ifndef TORPOR_TCP_ON_802154
#  if defined(MODULE_GNRC_SIXLOWPAN) && defined(MODULE_IEEE802154)
#    define TORPOR_TCP_ON_802154 1
#  else
#    define TORPOR_TCP_ON_802154 0
#  endif
#endif

/** @} */
