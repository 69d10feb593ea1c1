/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_tcp
 * @{
 *
 * @file
 * @brief       The engine's state, which the caller owns
 *
 * Members are public unless their struct says otherwise.
 * Only the thread that runs the engine may read its members.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "torpor/tcp/config.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_TCP_ADDRESS_SIZE 16 /**< bytes in an IPv6 address */
#define TORPOR_TCP_SECRET_SIZE  16 /**< bytes in the engine's secret */
#define TORPOR_TCP_HEADER_SIZE  20 /**< bytes in a header without options */
#define TORPOR_TCP_OPTIONS_MAX  40 /**< most bytes of options in a header */
#define TORPOR_TCP_COOKIE_MAX   16 /**< most bytes in a Fast Open cookie */
#define TORPOR_TCP_RANGES_MAX   4  /**< islands of data that a connection tracks beyond a loss */

/** The states of RFC 9293. LISTEN is a @ref torpor_tcp_listener_t. */
typedef enum {
    TORPOR_TCP_CLOSED,       /**< no connection */
    TORPOR_TCP_SYN_SENT,     /**< waiting for the peer's SYN */
    TORPOR_TCP_SYN_RECEIVED, /**< waiting for the ACK of our SYN */
    TORPOR_TCP_ESTABLISHED,  /**< open both ways */
    TORPOR_TCP_CLOSE_WAIT,   /**< the peer has closed */
    TORPOR_TCP_FIN_WAIT_1,   /**< we have closed */
    TORPOR_TCP_LAST_ACK,     /**< the peer closed, then we did */
    TORPOR_TCP_CLOSING,      /**< both closed at once */
    TORPOR_TCP_FIN_WAIT_2,   /**< the peer has all that we sent, and may send more */
    TORPOR_TCP_TIME_WAIT,    /**< done, but the peer may repeat its FIN */
} torpor_tcp_state_t;

/** Settings that all of an engine's connections share */
typedef struct {
    uint8_t
        features; /**< `TORPOR_TCP_SACK` and the like; see @ref TORPOR_TCP_BUILT and @ref TORPOR_TCP_ALWAYS */
    uint8_t segments;       /**< the window: 1, or @ref TORPOR_TCP_WINDOW_SEGMENTS_MIN and more */
    uint16_t mss;           /**< most bytes of data in a segment */
    uint16_t ack_hold_ms;   /**< how long an ACK may wait, with a window of several segments */
    uint32_t timeout_ms;    /**< a connection fails after this long without progress */
    uint32_t keepalive_ms;  /**< the silence after which keep-alive probes the peer */
    uint16_t tail_probe_ms; /**< see @ref CONFIG_TORPOR_TCP_TAIL_PROBE_MS */
} torpor_tcp_config_t;

/** The two ends of a connection */
typedef struct {
    uint16_t local_port;                     /**< our port */
    uint16_t remote_port;                    /**< the peer's port */
    uint16_t netif;                          /**< the interface, or 0 for any */
    uint8_t local[TORPOR_TCP_ADDRESS_SIZE];  /**< our address, or zeros for any */
    uint8_t remote[TORPOR_TCP_ADDRESS_SIZE]; /**< the peer's address */
} torpor_tcp_path_t;

/** A connection's counters */
typedef struct {
    uint32_t sent;            /**< segments sent, of every kind */
    uint32_t received;        /**< segments received with a good checksum */
    uint32_t retransmissions; /**< segments sent that repeated data, a SYN or a FIN */
    uint32_t timeouts;        /**< retransmission timeouts; a tail loss probe is none */
    uint32_t rtt_ms;          /**< smoothed round-trip time; 0 before the first measurement */
    uint32_t rto_ms;          /**< retransmission timeout, before any back-off */
} torpor_tcp_stats_t;

/** What a client remembers of one Fast Open server */
typedef struct {
    uint8_t len;                             /**< bytes in the cookie; 0 for none */
    uint8_t failures;                        /**< grows while the path drops Fast Open */
    uint16_t mss;                            /**< the MSS last agreed with the server */
    uint8_t server[TORPOR_TCP_ADDRESS_SIZE]; /**< its address */
    uint8_t bytes[TORPOR_TCP_COOKIE_MAX];    /**< the cookie */
} torpor_tcp_cookie_t;

/** A port that takes connections. Fill in all but `next`. */
typedef struct torpor_tcp_listener {
    uint8_t backlog;                  /**< most connections that may wait to be accepted */
    bool fast_open;                   /**< take data in a SYN, which may be a duplicate */
    torpor_tcp_path_t path;           /**< where to listen; the remote end is ignored */
    struct torpor_tcp_listener *next; /**< private */
} torpor_tcp_listener_t;

/** @cond INTERNAL */

typedef struct {
    uint8_t *data;
    uint16_t size;
    uint16_t start;
    uint16_t used;
} torpor_tcp_ring_t;

typedef struct {
    uint32_t start;
    uint32_t end;
} torpor_tcp_range_t;

/* Ascending, with gaps between them. */
typedef struct {
    uint8_t count;
    torpor_tcp_range_t at[TORPOR_TCP_BUILT & TORPOR_TCP_WINDOW ? TORPOR_TCP_RANGES_MAX : 1];
} torpor_tcp_ranges_t;

/* In milliseconds, scaled as in Jacobson's algorithm. Zero until the first measurement. */
typedef struct {
    uint32_t mean_x8;
    uint32_t deviation_x4;
} torpor_tcp_estimator_t;

typedef enum {
    TORPOR_TCP_TIMER_RETRANSMIT, /* also paces probes */
    TORPOR_TCP_TIMER_LINGER,
    TORPOR_TCP_TIMER_ACK,
    TORPOR_TCP_TIMER_ECN_PAUSE,
    TORPOR_TCP_TIMER_KEEPALIVE,
    TORPOR_TCP_TIMER_HEARTBEAT,
    TORPOR_TCP_TIMERS,
} torpor_tcp_timer_t;

/* State for a window of several segments. */
typedef struct {
    uint8_t duplicate_acks;
    bool recovering;
    bool repair_owed;
    bool duplicate_ack_owed;
    bool segment_unacked;
    bool short_in_flight;
    bool fin_early;
    uint32_t cwnd;
    uint32_t ssthresh;
    uint32_t recover;
    uint32_t repair_from;
    uint32_t short_end;
    uint32_t fin_seq;
    uint32_t latest_early;
    uint32_t data_sent_at;
    torpor_tcp_ranges_t early;
    torpor_tcp_ranges_t sacked;
} torpor_tcp_window_t;

/** @endcond */

/** A segment that @ref torpor_tcp_poll wants sent */
typedef struct {
    uint8_t ecn;                     /**< the ECN field for the IPv6 header */
    uint8_t flags;                   /**< control bits */
    uint8_t options_len;             /**< bytes of options, padded */
    uint16_t window;                 /**< the window offered */
    uint16_t len;                    /**< bytes of data */
    uint16_t offset;                 /**< private */
    torpor_tcp_path_t path;          /**< if `local` is zeros, the network layer picks the source */
    uint32_t seq;                    /**< sequence number */
    uint32_t ack;                    /**< acknowledgment number */
    const torpor_tcp_ring_t *source; /**< private */
    const uint8_t *data;             /**< private */
    uint8_t options[TORPOR_TCP_OPTIONS_MAX]; /**< the options */
} torpor_tcp_segment_t;

/** A connection. Only `state`, `features`, `path` and `stats` are public, for reading. */
typedef struct torpor_tcp_conn {
    /* Small members come first: Thumb code reaches them with shorter instructions. */
    uint8_t state;    /**< a @ref torpor_tcp_state_t */
    uint8_t features; /**< the configured features, less those that the peer lacks */
    /** @cond INTERNAL */
    uint8_t timers_armed;
    uint8_t timed_resends;
    bool timing;
    bool held; /* by the application */
    bool write_closed;
    bool fin_owed; /* until it is acknowledged */
    bool fin_received;
    bool ack_owed;
    bool reset_owed;
    bool data_discarded;
    bool timer_fired;
    bool rtt_fresh;    /* measured since the timer last fired */
    bool peer_stalled; /* it answers, but offers no window */
    bool probing;
    bool syn_resent;
    bool fast_open_offered;
    bool fast_opened;
    bool ece_owed;
    bool cwr_owed;
    bool reduced;
    int16_t error;
    uint16_t mss;
    uint16_t snd_wnd;
    uint16_t snd_wnd_max;
    uint16_t rcv_wnd;
    torpor_tcp_ring_t tx;
    torpor_tcp_ring_t rx;
    struct torpor_tcp *tcp;
    torpor_tcp_listener_t *listener; /* until accepted */
    uint32_t snd_una;
    uint32_t snd_nxt; /* goes back to snd_una on a timeout */
    uint32_t snd_max;
    uint32_t snd_wl1;
    uint32_t rcv_nxt;
    uint32_t timed_seq;
    uint32_t timed_at;
    uint32_t interval;
    uint32_t waiting_since;
    uint32_t challenged_at;
    /** @endcond */
    torpor_tcp_stats_t stats; /**< counters */
    torpor_tcp_path_t path;   /**< the two ends */
    /** @cond INTERNAL */
    torpor_tcp_window_t window;
    torpor_tcp_estimator_t strong;
    uint32_t opened_at;
    uint32_t deadlines[TORPOR_TCP_TIMERS];
    uint32_t reduced_until;
    torpor_tcp_estimator_t weak;
    uint32_t estimated_at;
    uint32_t dither;
    const void *heartbeat;
    uint32_t heartbeat_ms;
    uint16_t heartbeat_len;
    /** @endcond */
} torpor_tcp_conn_t;

/** An engine. Only `cookies` is public. */
typedef struct torpor_tcp {
    /** @cond INTERNAL */
    torpor_tcp_config_t config;
    uint32_t now;
    uint32_t ports_tried;
    torpor_tcp_conn_t *conns;
    torpor_tcp_conn_t *conns_end;
    torpor_tcp_listener_t *listeners;
    uint8_t *buffers;
    uint8_t secret[TORPOR_TCP_SECRET_SIZE];
    torpor_tcp_segment_t refusal; /* a RST to send, if it has flags */
    /** @endcond */
    /** Fast Open servers, the newest first */
    torpor_tcp_cookie_t
        cookies[TORPOR_TCP_BUILT & TORPOR_TCP_FAST_OPEN ? CONFIG_TORPOR_TCP_COOKIES : 1];
} torpor_tcp_t;

#ifdef __cplusplus
}
#endif

/** @} */
