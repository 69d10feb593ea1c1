/*
 * SPDX-License-Identifier: MIT
 */

/* Chooses the next segment to send. */

#include "internal.h"

static bool repairing(const conn_t *conn)
{
    return USES(conn, TORPOR_TCP_WINDOW) && conn->window.repair_owed;
}

/* Where the next data starts, and how much may follow before data that the peer has. */
static uint32_t next_stretch(conn_t *conn, uint32_t *seq)
{
    uint32_t gap = 0;

    *seq = repairing(conn) ? conn->window.repair_from : conn->snd_nxt;
    if (BUILT(TORPOR_TCP_SACK)) {
        gap = torpor_tcp_ranges_gap(&conn->window.sacked, seq);
    }
    if (gap == 0) {
        gap = repairing(conn) ? conn->snd_max - *seq : UINT16_MAX;
    }
    return gap;
}

/* Bytes that the windows allow from `offset` in the send buffer. */
static uint32_t room_at(conn_t *conn, uint32_t offset)
{
    uint32_t window = conn->snd_wnd;

    if (!USES(conn, TORPOR_TCP_WINDOW)) {
        return offset == 0 ? window : 0;
    }
    if (!repairing(conn)) {
        window = smaller(window, torpor_tcp_congestion_window(conn));
    }
    return window - smaller(window, offset);
}

/* RFC 9293, 3.8.6.2.1, with Minshall's Nagle algorithm: one short segment may be in flight. */
static bool worth_sending_short(const conn_t *conn, uint32_t len, uint32_t unsent)
{
    if (conn->timer_fired || repairing(conn)) {
        return true;
    }
    if (len < unsent) {
        return len >= conn->snd_wnd_max / 2u;
    }
    return !USES(conn, TORPOR_TCP_WINDOW) || !conn->window.short_in_flight || conn->write_closed ||
           USES(conn, TORPOR_TCP_NO_DELAY) || conn->snd_nxt != conn->snd_max;
}

static bool may_send_data(const conn_t *conn)
{
    if (in_handshake(conn) && !(BUILT(TORPOR_TCP_FAST_OPEN) && conn->fast_opened)) {
        return false;
    }
    if (BUILT(TORPOR_TCP_ECN) && is_armed(conn, TORPOR_TCP_TIMER_ECN_PAUSE) &&
        conn->snd_nxt == conn->snd_max && conn->tx.used > 0 && !repairing(conn)) {
        return false;
    }
    /* The peer does not count an ACK as a duplicate if it carries data. */
    return !(USES(conn, TORPOR_TCP_WINDOW) && conn->window.duplicate_ack_owed);
}

static bool fill_data(conn_t *conn, segment_t *segment)
{
    uint32_t seq;
    uint32_t full = smaller(next_stretch(conn, &seq), conn->mss - segment->options_len);
    uint32_t offset = seq - conn->snd_una - in_handshake(conn);

    if (!may_send_data(conn) || offset > conn->tx.used) {
        return false;
    }
    uint32_t unsent = conn->tx.used - offset;
    uint32_t len = smaller(smaller(unsent, full), room_at(conn, offset));
    if (len < full && !worth_sending_short(conn, len, unsent)) {
        len = 0;
    }
    bool fin = conn->fin_owed && len == unsent && !in_handshake(conn);
    if (len == 0 && !fin) {
        return false;
    }
    segment->seq = seq;
    segment->offset = (uint16_t)offset;
    segment->len = (uint16_t)len;
    segment->flags = (len > 0 && len == unsent ? FLAG_PSH : 0) | (fin ? FLAG_FIN : 0);
    if (USES(conn, TORPOR_TCP_WINDOW) && len < full && seq == conn->snd_max) {
        conn->window.short_in_flight = true;
        conn->window.short_end = seq + len;
    }
    return true;
}

static bool fill_bare(const conn_t *conn, segment_t *segment)
{
    /* A number that the peer has seen draws an ACK: the probe for its window, or its life. */
    segment->seq = conn->timer_fired ? conn->snd_una - 1 : conn->snd_max;
    return conn->timer_fired || conn->ack_owed || torpor_tcp_window_update_due(conn);
}

static void note_first_transmission(conn_t *conn, segment_t *segment)
{
    if (in_flight(conn) == 0) {
        disarm(conn, TORPOR_TCP_TIMER_RETRANSMIT);
    }
    if (!conn->timing) {
        conn->timing = true;
        conn->timed_resends = 0;
        conn->timed_seq = segment->seq;
        conn->timed_at = conn->tcp->now;
    }
    /* RFC 3168, 6.1.5: only new data may be marked in place of being dropped. */
    if (USES(conn, TORPOR_TCP_ECN) && segment->len > 0 && !(segment->flags & FLAG_SYN)) {
        segment->ecn = TORPOR_TCP_ECT_0;
        segment->flags |= conn->cwr_owed ? FLAG_CWR : 0;
        conn->cwr_owed = false;
    }
}

/* Accounts for a segment that takes sequence numbers. */
static void note_transmission(conn_t *conn, segment_t *segment)
{
    uint32_t end = segment->seq + sequence_length(segment);

    if (segment->seq == conn->snd_max) {
        note_first_transmission(conn, segment);
    }
    else {
        conn->stats.retransmissions++;
        conn->timed_resends += conn->timed_resends < UINT8_MAX;
    }
    if (repairing(conn)) {
        conn->window.repair_from = end;
        conn->window.repair_owed = false;
        disarm(conn, TORPOR_TCP_TIMER_RETRANSMIT);
    }
    if (before(conn->snd_nxt, end)) {
        conn->snd_nxt = end;
    }
    if (before(conn->snd_max, end)) {
        conn->snd_max = end;
    }
    if (USES(conn, TORPOR_TCP_WINDOW)) {
        conn->window.data_sent_at = conn->tcp->now;
    }
    if (segment->flags & FLAG_FIN && conn->state < TORPOR_TCP_FIN_WAIT_1) {
        conn->state = conn->fin_received ? TORPOR_TCP_LAST_ACK : TORPOR_TCP_FIN_WAIT_1;
    }
}

static bool fill(conn_t *conn, segment_t *segment)
{
    if (in_handshake(conn) && conn->snd_nxt == conn->snd_una) {
        torpor_tcp_fill_syn(conn, segment);
    }
    else {
        if (USES(conn, TORPOR_TCP_SACK)) {
            torpor_tcp_add_sack(conn, segment);
        }
        if (!fill_data(conn, segment)) {
            return fill_bare(conn, segment);
        }
    }
    note_transmission(conn, segment);
    return true;
}

/* RFC 9293, 3.6.1: a reset tells the peer that nobody read its data. Ours is delivered first. */
static void discard_unread(conn_t *conn)
{
    conn->data_discarded |= conn->rx.used > 0;
    torpor_tcp_ring_drop(&conn->rx, conn->rx.used);
    if (conn->data_discarded && conn->tx.used == 0) {
        torpor_tcp_reset(conn, 0);
    }
}

static bool poll_open(conn_t *conn, segment_t *segment)
{
    bool filled = fill(conn, segment);

    if (filled) {
        torpor_tcp_fill_ack(conn, segment);
        conn->timer_fired = false;
        if (BUILT(TORPOR_TCP_HEARTBEAT)) {
            disarm(conn, TORPOR_TCP_TIMER_HEARTBEAT);
        }
    }
    torpor_tcp_timers_settle(conn);
    return filled;
}

static bool poll_conn(conn_t *conn, segment_t *segment)
{
    torpor_tcp_timers_expire(conn);
    if (conn->state != TORPOR_TCP_CLOSED && is_orphan(conn)) {
        discard_unread(conn);
    }
    memset(segment, 0, sizeof(*segment));
    segment->path = conn->path;
    segment->source = &conn->tx;
    if (conn->reset_owed) {
        conn->reset_owed = false;
        segment->flags = FLAG_RST;
        segment->seq = conn->snd_max;
        return true;
    }
    return conn->state != TORPOR_TCP_CLOSED && poll_open(conn, segment);
}

bool torpor_tcp_poll(torpor_tcp_t *tcp, uint32_t now, torpor_tcp_segment_t *segment)
{
    tcp->now = now;
    if (tcp->refusal.flags) {
        *segment = tcp->refusal;
        tcp->refusal.flags = 0;
        return true;
    }
    for (conn_t *conn = tcp->conns; conn != tcp->conns_end; conn++) {
        if (poll_conn(conn, segment)) {
            conn->stats.sent++;
            return true;
        }
    }
    return false;
}
