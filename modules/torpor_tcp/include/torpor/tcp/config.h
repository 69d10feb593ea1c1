/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_tcp
 * @{
 *
 * @file
 * @brief       Features, and the settings of the RIOT back end
 */

#include "torpor/tcp/frames.h"

/**
 * @name    Features
 *
 * On RIOT each is built only with the module of its name, such as `torpor_tcp_sack`. Elsewhere
 * all are built, and @ref torpor_tcp_config_t picks among them.
 * @{
 */
#define TORPOR_TCP_WINDOW    0x01u /**< several segments in flight; follows from `segments` */
#define TORPOR_TCP_SACK      0x02u /**< selective acknowledgments, RFC 2018; needs the window */
#define TORPOR_TCP_ECN       0x04u /**< explicit congestion notification, RFC 3168 */
#define TORPOR_TCP_FAST_OPEN 0x08u /**< data in the SYN, RFC 7413 */
#define TORPOR_TCP_KEEPALIVE 0x10u /**< probes that find a dead peer, RFC 1122 */
#define TORPOR_TCP_HEARTBEAT 0x20u /**< the application's own message on an idle connection */
#define TORPOR_TCP_COCOA     0x40u /**< CoCoA's retransmission timer in place of RFC 6298's */
#define TORPOR_TCP_NO_DELAY  0x80u /**< no Nagle algorithm; part of the window's code */
/** @} */

/** The features that are compiled in */
#ifdef RIOT_OS
#  include "modules.h"
#  define TORPOR_TCP_BUILT                                                                         \
      (IS_USED(MODULE_TORPOR_TCP_WINDOW) * (TORPOR_TCP_WINDOW | TORPOR_TCP_NO_DELAY) |             \
       IS_USED(MODULE_TORPOR_TCP_SACK) * TORPOR_TCP_SACK |                                         \
       IS_USED(MODULE_TORPOR_TCP_ECN) * TORPOR_TCP_ECN |                                           \
       IS_USED(MODULE_TORPOR_TCP_FAST_OPEN) * TORPOR_TCP_FAST_OPEN |                               \
       IS_USED(MODULE_TORPOR_TCP_KEEPALIVE) * TORPOR_TCP_KEEPALIVE |                               \
       IS_USED(MODULE_TORPOR_TCP_HEARTBEAT) * TORPOR_TCP_HEARTBEAT |                               \
       IS_USED(MODULE_TORPOR_TCP_COCOA) * TORPOR_TCP_COCOA)
#else
#  define TORPOR_TCP_BUILT 0xffu
#endif

/** Of those, the ones that every connection has. On RIOT their modules decide, which saves code. */
#ifdef RIOT_OS
#  define TORPOR_TCP_ALWAYS (TORPOR_TCP_BUILT & (TORPOR_TCP_WINDOW | TORPOR_TCP_COCOA))
#else
#  define TORPOR_TCP_ALWAYS 0u
#endif

#define TORPOR_TCP_WINDOW_SEGMENTS_MIN 5       /**< fewer seldom give three duplicate ACKs */
#define TORPOR_TCP_ACK_HOLD_MAX_MS     499     /**< RFC 9293, 3.8.6.3 */
#define TORPOR_TCP_KEEPALIVE_MIN_MS    7200000 /**< two hours, RFC 1122 */

/** Most bytes of data in a segment */
#ifndef CONFIG_TORPOR_TCP_MSS
#  if TORPOR_TCP_ON_802154
#    define CONFIG_TORPOR_TCP_MSS TORPOR_TCP_MSS_OF_FRAMES(5)
#  else
#    define CONFIG_TORPOR_TCP_MSS TORPOR_TCP_MSS_FITTING
#  endif
#endif

/** Segments in the window, with the module `torpor_tcp_window` */
#ifndef CONFIG_TORPOR_TCP_WINDOW_SEGMENTS
#  define CONFIG_TORPOR_TCP_WINDOW_SEGMENTS TORPOR_TCP_WINDOW_SEGMENTS_MIN
#endif

/** Connections that can be open or closing at once; each has two buffers of one window */
#ifndef CONFIG_TORPOR_TCP_CONNECTIONS
#  define CONFIG_TORPOR_TCP_CONNECTIONS 2
#endif

/** Ports that can listen at once */
#ifndef CONFIG_TORPOR_TCP_LISTENERS
#  define CONFIG_TORPOR_TCP_LISTENERS 1
#endif

/** How long an ACK may wait for data to ride on, with `torpor_tcp_window`; 0 for not at all */
#ifndef CONFIG_TORPOR_TCP_ACK_HOLD_MS
#  define CONFIG_TORPOR_TCP_ACK_HOLD_MS 50
#endif

/**
 * @brief   A lone segment is repeated after two round trips and this long; 0 for no such probe
 *
 * The default is what RFC 8985 allows for the peer's delayed ACK. CoCoA's timer does not probe.
 */
#ifndef CONFIG_TORPOR_TCP_TAIL_PROBE_MS
#  define CONFIG_TORPOR_TCP_TAIL_PROBE_MS 200
#endif

/** A connection, or an attempt at one, fails after this long without progress */
#ifndef CONFIG_TORPOR_TCP_TIMEOUT_MS
#  define CONFIG_TORPOR_TCP_TIMEOUT_MS 180000
#endif

/** The silence after which `torpor_tcp_keepalive` probes the peer */
#ifndef CONFIG_TORPOR_TCP_KEEPALIVE_MS
#  define CONFIG_TORPOR_TCP_KEEPALIVE_MS TORPOR_TCP_KEEPALIVE_MIN_MS
#endif

/** Servers whose Fast Open cookies are remembered */
#ifndef CONFIG_TORPOR_TCP_COOKIES
#  define CONFIG_TORPOR_TCP_COOKIES 2
#endif

/** @} */
