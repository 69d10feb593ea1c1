/*
 * SPDX-License-Identifier: MIT
 */

/* What the engine's files share. */

#pragma once

#include <errno.h>
#include <string.h>

#include "torpor/ip.h"
#include "torpor/tcp.h"

enum {
    FLAG_FIN = 0x01,
    FLAG_SYN = 0x02,
    FLAG_RST = 0x04,
    FLAG_PSH = 0x08,
    FLAG_ACK = 0x10,
    FLAG_ECE = 0x40,
    FLAG_CWR = 0x80,
};

enum {
    OPTION_END = 0,
    OPTION_NOP = 1,
    OPTION_MSS = 2,
    OPTION_SACK_PERMITTED = 4,
    OPTION_SACK = 5,
    OPTION_FAST_OPEN = 34,
};

#define SACK_BLOCK_SIZE 8

/* Twice the maximum segment lifetime that RIOT and Linux assume. */
#define LINGER_MS 60000

typedef torpor_tcp_conn_t conn_t;
typedef torpor_tcp_segment_t segment_t;

/* Enough of a check before state that only this feature ever sets. */
#define BUILT(feature) (TORPOR_TCP_BUILT & (feature))

/* Constant where the build decides, so that the code for the other case is dropped. */
#define USES(conn, feature)                                                                        \
    (BUILT(feature) && (TORPOR_TCP_ALWAYS & (feature) || (conn)->features & (feature)))

/* Order of sequence numbers and of times, both of which wrap. */
static inline bool before(uint32_t one, uint32_t other)
{
    return (int32_t)(one - other) < 0;
}

static inline uint32_t smaller(uint32_t one, uint32_t other)
{
    return one < other ? one : other;
}

static inline uint32_t larger(uint32_t one, uint32_t other)
{
    return one > other ? one : other;
}

static inline bool same_address(const uint8_t *one, const uint8_t *other)
{
    return memcmp(one, other, TORPOR_TCP_ADDRESS_SIZE) == 0;
}

static inline bool in_handshake(const conn_t *conn)
{
    return conn->state < TORPOR_TCP_ESTABLISHED;
}

/* The application has closed it, and the engine finishes alone. */
static inline bool is_orphan(const conn_t *conn)
{
    return !conn->held && !conn->listener;
}

static inline uint32_t in_flight(const conn_t *conn)
{
    return conn->snd_max - conn->snd_una;
}

static inline uint32_t sequence_length(const segment_t *segment)
{
    return segment->len + !!(segment->flags & FLAG_SYN) + !!(segment->flags & FLAG_FIN);
}

static inline bool is_armed(const conn_t *conn, torpor_tcp_timer_t timer)
{
    return conn->timers_armed & (1u << timer);
}

static inline void disarm(conn_t *conn, torpor_tcp_timer_t timer)
{
    conn->timers_armed &= ~(1u << timer);
}

/* wire.c */
bool torpor_tcp_is_unspecified(const uint8_t *address);
bool torpor_tcp_is_unicast(const uint8_t *address);
bool torpor_tcp_decode(segment_t *segment, const torpor_tcp_datagram_t *datagram);
/* The length of the option's value, or -1 if the segment has none of this kind. */
int torpor_tcp_find_option(const segment_t *segment, uint8_t kind, const uint8_t **value);
/* Returns where the value goes. */
uint8_t *torpor_tcp_add_option(segment_t *segment, uint8_t kind, size_t len);

/* ring.c: offsets count from the oldest byte, and may lie beyond `used`. */
void torpor_tcp_ring_put(torpor_tcp_ring_t *ring, size_t offset, const uint8_t *data, size_t len);
void torpor_tcp_ring_get(const torpor_tcp_ring_t *ring, size_t offset, uint8_t *out, size_t len);
void torpor_tcp_ring_drop(torpor_tcp_ring_t *ring, size_t len);

/* ranges.c */
/* Returns whether the set grew. A range that would need one entry too many is refused. */
bool torpor_tcp_ranges_add(torpor_tcp_ranges_t *ranges, uint32_t start, uint32_t end);
/* Removes the ranges that `seq` has reached, and returns how far they carry it. */
uint32_t torpor_tcp_ranges_take(torpor_tcp_ranges_t *ranges, uint32_t seq);
/* Moves `seq` out of any range. Returns the bytes from there to the next range; 0 if none. */
uint32_t torpor_tcp_ranges_gap(const torpor_tcp_ranges_t *ranges, uint32_t *seq);

/* engine.c */
enum {
    DIGEST_PORT,
    DIGEST_SEQUENCE,
    DIGEST_DITHER,
    DIGEST_COOKIE,
    DIGEST_WORDS = 8
};
void torpor_tcp_digest(const torpor_tcp_t *tcp, const torpor_tcp_path_t *path,
                       uint32_t digest[DIGEST_WORDS]);
conn_t *torpor_tcp_find(const torpor_tcp_t *tcp, const torpor_tcp_path_t *path);
torpor_tcp_listener_t *torpor_tcp_find_listener(const torpor_tcp_t *tcp,
                                                const torpor_tcp_path_t *path);
conn_t *torpor_tcp_vacancy(const torpor_tcp_t *tcp);
void torpor_tcp_open(torpor_tcp_t *tcp, conn_t *conn, const torpor_tcp_path_t *path);
void torpor_tcp_finish(conn_t *conn, int error);
void torpor_tcp_reset(conn_t *conn, int error);

/* handshake.c */
void torpor_tcp_refuse(torpor_tcp_t *tcp, const segment_t *segment);
void torpor_tcp_on_unknown(torpor_tcp_t *tcp, segment_t *segment);
void torpor_tcp_on_syn_sent(conn_t *conn, segment_t *segment);
void torpor_tcp_fill_syn(conn_t *conn, segment_t *segment);

/* acknowledge.c */
void torpor_tcp_on_ack(conn_t *conn, const segment_t *segment);

/* receive.c */
void torpor_tcp_on_text(conn_t *conn, const segment_t *segment);
void torpor_tcp_hold_ack(conn_t *conn);
bool torpor_tcp_window_update_due(const conn_t *conn);
void torpor_tcp_fill_ack(conn_t *conn, segment_t *segment);
void torpor_tcp_add_sack(const conn_t *conn, segment_t *segment);

/* congestion.c */
void torpor_tcp_congestion_start(conn_t *conn);
void torpor_tcp_congestion_on_ack(conn_t *conn, const segment_t *segment, uint32_t acked);
void torpor_tcp_congestion_on_timeout(conn_t *conn);
void torpor_tcp_congestion_on_echo(conn_t *conn, const segment_t *segment);
uint32_t torpor_tcp_congestion_window(conn_t *conn);

/* rto.c */
void torpor_tcp_rto_init(conn_t *conn);
void torpor_tcp_rto_on_ack(conn_t *conn);
/* Returns the time until the timer is to fire. */
uint32_t torpor_tcp_rto_begin(conn_t *conn);
void torpor_tcp_rto_back_off(conn_t *conn);

/* timers.c */
void torpor_tcp_arm(conn_t *conn, torpor_tcp_timer_t timer, uint32_t delay);
void torpor_tcp_timers_expire(conn_t *conn);
void torpor_tcp_timers_settle(conn_t *conn);

/* fast_open.c */
void torpor_tcp_fast_open_begin(conn_t *conn);
void torpor_tcp_fast_open_fill_syn(conn_t *conn, segment_t *segment);
void torpor_tcp_fast_open_on_syn(conn_t *conn, const segment_t *segment);
void torpor_tcp_fast_open_on_syn_ack(conn_t *conn, const segment_t *segment);
