/*
 * SPDX-License-Identifier: MIT
 */

/* Congestion control: RFC 5681 with NewReno (RFC 6582), limited transmit (RFC 3042), repairs
 * guided by SACK, and the response to ECN (RFC 3168). */

#include "internal.h"

#define DUPLICATE_THRESHOLD 3

/* RFC 5681, 3.1: four segments up to this size, and three of any larger size that we allow. */
#define FOUR_SEGMENTS_MSS_MAX 1095

static uint32_t initial_window(const conn_t *conn)
{
    return conn->mss * (conn->mss > FOUR_SEGMENTS_MSS_MAX ? 3u : 4u);
}

void torpor_tcp_congestion_start(conn_t *conn)
{
    conn->window.cwnd = conn->syn_resent ? conn->mss : initial_window(conn);
    conn->window.ssthresh = UINT16_MAX;
    conn->window.recover = conn->snd_una;
    conn->window.data_sent_at = conn->tcp->now;
}

uint32_t torpor_tcp_congestion_window(conn_t *conn)
{
    torpor_tcp_window_t *window = &conn->window;

    /* RFC 5681, 4.1: after a pause, what was known of the path is stale. */
    if (in_flight(conn) == 0 && conn->tcp->now - window->data_sent_at > conn->stats.rto_ms) {
        window->cwnd = smaller(window->cwnd, initial_window(conn));
    }
    bool limited_transmit = !window->recovering && window->duplicate_acks < DUPLICATE_THRESHOLD &&
                            conn->snd_nxt == conn->snd_max;
    return window->cwnd + (limited_transmit ? window->duplicate_acks * conn->mss : 0u);
}

/* Losses and marks within one window of data count once. */
static void reduce(conn_t *conn, uint32_t flight)
{
    if (!conn->reduced) {
        conn->window.ssthresh = larger(flight / 2, 2u * conn->mss);
        conn->reduced_until = conn->snd_max;
        conn->reduced = conn->cwr_owed = true;
    }
}

static void end_reduction(conn_t *conn)
{
    if (before(conn->reduced_until, conn->snd_una)) {
        conn->reduced = false;
    }
}

void torpor_tcp_congestion_on_echo(conn_t *conn, const segment_t *segment)
{
    end_reduction(conn);
    if (!(segment->flags & FLAG_ECE) || conn->reduced) {
        return;
    }
    uint32_t cwnd = USES(conn, TORPOR_TCP_WINDOW) ? conn->window.cwnd : conn->mss;
    reduce(conn, cwnd);
    conn->window.cwnd = larger(cwnd / 2, conn->mss);
    /* A window of one segment cannot shrink, so the sender waits out a timeout instead. */
    if (cwnd <= conn->mss) {
        torpor_tcp_arm(conn, TORPOR_TCP_TIMER_ECN_PAUSE, conn->stats.rto_ms);
    }
}

/* Returns whether the blocks told us anything new. */
static bool note_sack(conn_t *conn, const segment_t *segment)
{
    const uint8_t *block;
    int len = torpor_tcp_find_option(segment, OPTION_SACK, &block);
    bool news = false;

    torpor_tcp_ranges_take(&conn->window.sacked, conn->snd_una);
    for (; len >= SACK_BLOCK_SIZE; len -= SACK_BLOCK_SIZE, block += SACK_BLOCK_SIZE) {
        uint32_t start = torpor_be_get(block, 4) - conn->snd_una;
        uint32_t end = torpor_be_get(block + sizeof(uint32_t), 4) - conn->snd_una;
        if (start > 0 && start < end && end <= in_flight(conn)) {
            news |= torpor_tcp_ranges_add(&conn->window.sacked, conn->snd_una + start,
                                          conn->snd_una + end);
        }
    }
    return news;
}

/* Whether SACK shows a gap that has not been sent again. */
static bool another_gap(conn_t *conn)
{
    return BUILT(TORPOR_TCP_SACK) &&
           torpor_tcp_ranges_gap(&conn->window.sacked, &conn->window.repair_from) > 0;
}

static void on_duplicate(conn_t *conn)
{
    torpor_tcp_window_t *window = &conn->window;

    if (window->recovering) {
        /* A segment has left the network. A repair takes its place, or else new data. */
        if (another_gap(conn)) {
            window->repair_owed = true;
        }
        else {
            window->cwnd = smaller(window->cwnd + conn->mss, conn->tx.size);
        }
    }
    else if (window->duplicate_acks < DUPLICATE_THRESHOLD &&
             ++window->duplicate_acks == DUPLICATE_THRESHOLD &&
             !before(conn->snd_una, window->recover)) {
        reduce(conn, smaller(in_flight(conn), window->cwnd));
        window->cwnd = window->ssthresh + DUPLICATE_THRESHOLD * conn->mss;
        window->recover = conn->snd_max;
        window->repair_from = conn->snd_una;
        window->recovering = window->repair_owed = true;
    }
}

static void on_ack_in_recovery(conn_t *conn, uint32_t acked)
{
    torpor_tcp_window_t *window = &conn->window;

    if (!before(conn->snd_una, window->recover)) {
        window->recovering = window->repair_owed = false;
        window->cwnd = smaller(window->ssthresh, larger(in_flight(conn), conn->mss) + conn->mss);
        return;
    }
    window->cwnd -= smaller(acked, window->cwnd);
    window->cwnd = larger(window->cwnd + (acked >= conn->mss ? conn->mss : 0u), conn->mss);
    if (!before(conn->snd_una, window->repair_from)) {
        window->repair_from = conn->snd_una;
        window->repair_owed = true;
    }
    else {
        window->repair_owed = another_gap(conn);
    }
}

static void grow(conn_t *conn, uint32_t acked)
{
    torpor_tcp_window_t *window = &conn->window;
    uint32_t step = smaller(acked, conn->mss);

    if (window->cwnd >= window->ssthresh) {
        step = larger(step * conn->mss / window->cwnd, 1);
    }
    window->cwnd = smaller(window->cwnd + step, conn->tx.size);
}

void torpor_tcp_congestion_on_ack(conn_t *conn, const segment_t *segment, uint32_t acked)
{
    torpor_tcp_window_t *window = &conn->window;
    bool news = USES(conn, TORPOR_TCP_SACK) && note_sack(conn, segment);

    if (acked == 0) {
        bool repeats = sequence_length(segment) == 0 && segment->window == conn->snd_wnd;
        if (in_flight(conn) > 0 && (USES(conn, TORPOR_TCP_SACK) ? news : repeats)) {
            on_duplicate(conn);
        }
        return;
    }
    end_reduction(conn);
    window->duplicate_acks = 0;
    if (!before(conn->snd_una, window->short_end)) {
        window->short_in_flight = false;
    }
    if (window->recovering) {
        on_ack_in_recovery(conn, acked);
    }
    else if (!(USES(conn, TORPOR_TCP_ECN) && segment->flags & FLAG_ECE)) {
        grow(conn, acked);
    }
    /* The mark follows along, or it would seem to lie ahead again after 2 GiB. */
    if (before(window->recover, conn->snd_una)) {
        window->recover = conn->snd_una;
    }
}

void torpor_tcp_congestion_on_timeout(conn_t *conn)
{
    torpor_tcp_window_t *window = &conn->window;

    if (!in_handshake(conn)) {
        /* RFC 5681, 4.3: a lost repair is a second sign of congestion. */
        conn->reduced &= !window->recovering;
        reduce(conn, smaller(in_flight(conn), window->ssthresh));
        /* Going back may repeat data that arrived, and those ACKs must not start a recovery. */
        window->recover = conn->snd_max + 1;
    }
    window->cwnd = conn->mss;
    window->duplicate_acks = 0;
    window->recovering = window->repair_owed = false;
    /* RFC 2018, 5.1: the peer may have discarded what it reported. */
    window->sacked.count = 0;
}
