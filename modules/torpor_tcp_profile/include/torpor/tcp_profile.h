/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_tcp_profile Presets for stock GNRC TCP
 * @ingroup     torpor
 * @brief       Sets GNRC TCP's sizes and timers consistently for the link
 *
 * Choose with `TORPOR_TCP_PROFILE = minimal`, `transactional` or `bulk` in the Makefile. The build
 * puts this header before every source file. A value that the application sets itself wins, and
 * the rest follow from it.
 * @{
 *
 * @file
 */

#include "torpor/tcp/frames.h"

/** @cond INTERNAL */
#if defined(TORPOR_TCP_PROFILE_MINIMAL)
#  define TORPOR_TCP_PRESET(minimal, transactional, bulk) (minimal)
#elif defined(TORPOR_TCP_PROFILE_BULK)
#  define TORPOR_TCP_PRESET(minimal, transactional, bulk) (bulk)
#else
#  define TORPOR_TCP_PRESET(minimal, transactional, bulk) (transactional)
#endif
/** @endcond */

/** Most bytes of data in a segment */
#ifndef CONFIG_GNRC_TCP_MSS
#  if TORPOR_TCP_ON_802154
#    define CONFIG_GNRC_TCP_MSS                                                                    \
        TORPOR_TCP_MSS_OF_FRAMES(TORPOR_TCP_PRESET(2u, 5u, TORPOR_TCP_FRAMES_MAX))
#  else
#    define CONFIG_GNRC_TCP_MSS TORPOR_TCP_PRESET(256u, 536u, TORPOR_TCP_MSS_FITTING)
#  endif
#endif

/** Segments in the receive window; GNRC always sends one at a time */
#ifndef CONFIG_GNRC_TCP_MSS_MULTIPLICATOR
#  define CONFIG_GNRC_TCP_MSS_MULTIPLICATOR TORPOR_TCP_PRESET(1u, 1u, 5u)
#endif

/** The receive window in bytes */
#ifndef CONFIG_GNRC_TCP_DEFAULT_WINDOW
#  define CONFIG_GNRC_TCP_DEFAULT_WINDOW (CONFIG_GNRC_TCP_MSS * CONFIG_GNRC_TCP_MSS_MULTIPLICATOR)
#endif

/** Bytes in each receive buffer */
#ifndef GNRC_TCP_RCV_BUF_SIZE
#  define GNRC_TCP_RCV_BUF_SIZE CONFIG_GNRC_TCP_DEFAULT_WINDOW
#endif

/** Connections at once */
#ifndef CONFIG_GNRC_TCP_RCV_BUFFERS
#  define CONFIG_GNRC_TCP_RCV_BUFFERS TORPOR_TCP_PRESET(1u, 2u, 1u)
#endif

/** Shortest retransmission timeout */
#ifndef CONFIG_GNRC_TCP_RTO_LOWER_BOUND_MS
#  define CONFIG_GNRC_TCP_RTO_LOWER_BOUND_MS TORPOR_TCP_PRESET(1000u, 500u, 1000u)
#endif

/** Longest retransmission timeout */
#ifndef CONFIG_GNRC_TCP_RTO_UPPER_BOUND_MS
#  define CONFIG_GNRC_TCP_RTO_UPPER_BOUND_MS TORPOR_TCP_PRESET(30000u, 10000u, 60000u)
#endif

/** A connection fails after this much silence */
#ifndef CONFIG_GNRC_TCP_CONNECTION_TIMEOUT_DURATION_MS
#  define CONFIG_GNRC_TCP_CONNECTION_TIMEOUT_DURATION_MS                                           \
      TORPOR_TCP_PRESET(100000u, 100000u, 180000u)
#endif

/** Half the time for which a close blocks */
#ifndef CONFIG_GNRC_TCP_MSL_MS
#  define CONFIG_GNRC_TCP_MSL_MS TORPOR_TCP_PRESET(1000u, 1000u, 2000u)
#endif

/** What the packet buffer spends on a packet beside its bytes: descriptors and the link's header */
#define TORPOR_TCP_PACKET_OVERHEAD (64u + 24u * __SIZEOF_POINTER__)

/**
 * @brief   Packet buffer that the settings need
 *
 * It holds one datagram of the link's full size, which IPv6 must be able to take at any time, and
 * for each connection a window of arriving segments and one kept for retransmission.
 */
#define TORPOR_TCP_PKTBUF_NEEDED                                                                   \
    ((TORPOR_TCP_ON_802154 ? 1280u : 1500u) + TORPOR_TCP_PACKET_OVERHEAD +                         \
     CONFIG_GNRC_TCP_RCV_BUFFERS * (CONFIG_GNRC_TCP_DEFAULT_WINDOW / CONFIG_GNRC_TCP_MSS + 1) *    \
         (CONFIG_GNRC_TCP_MSS + TORPOR_TCP_HEADERS_SIZE + TORPOR_TCP_PACKET_OVERHEAD))

/** Bytes in the packet buffer */
#ifndef CONFIG_GNRC_PKTBUF_SIZE
#  define CONFIG_GNRC_PKTBUF_SIZE ((TORPOR_TCP_PKTBUF_NEEDED + 127u) / 128u * 128u)
#endif

/** @} */
