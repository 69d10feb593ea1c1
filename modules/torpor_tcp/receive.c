/*
 * SPDX-License-Identifier: MIT
 */

/* The data that the peer sends, and our acknowledgments of it. */

#include "internal.h"

static uint32_t free_space(const conn_t *conn)
{
    return conn->rx.size - conn->rx.used;
}

/* RFC 9293, 3.8.6.2.2: a smaller window is not worth offering. */
static uint32_t window_step(const conn_t *conn)
{
    return smaller(conn->rx.size / 2u, conn->mss);
}

static bool has_gap(const conn_t *conn)
{
    return USES(conn, TORPOR_TCP_WINDOW) && conn->window.early.count > 0;
}

void torpor_tcp_hold_ack(conn_t *conn)
{
    uint16_t hold_ms = conn->tcp->config.ack_hold_ms;

    if (!USES(conn, TORPOR_TCP_WINDOW) || hold_ms == 0) {
        conn->ack_owed = true;
    }
    else if (!is_armed(conn, TORPOR_TCP_TIMER_ACK)) {
        torpor_tcp_arm(conn, TORPOR_TCP_TIMER_ACK, hold_ms);
    }
}

/* One segment's ACK may wait for data to ride on or for a second segment, if the peer has room to
 * send that. */
static void acknowledge_soon(conn_t *conn)
{
    if (USES(conn, TORPOR_TCP_WINDOW) && !conn->window.segment_unacked &&
        conn->rcv_wnd >= conn->mss) {
        conn->window.segment_unacked = true;
        torpor_tcp_hold_ack(conn);
    }
    else {
        conn->ack_owed = true;
    }
}

static void on_fin(conn_t *conn)
{
    conn->rcv_nxt++;
    conn->fin_received = true;
    if (conn->state == TORPOR_TCP_ESTABLISHED) {
        conn->state = TORPOR_TCP_CLOSE_WAIT;
        return;
    }
    conn->state = conn->fin_owed ? TORPOR_TCP_CLOSING : TORPOR_TCP_TIME_WAIT;
    conn->ack_owed = true;
    disarm(conn, TORPOR_TCP_TIMER_LINGER);
}

/* Keeps data that is ahead of a gap. A FIN there only marks where the stream will end. */
static void keep_early(conn_t *conn, const segment_t *segment)
{
    torpor_tcp_window_t *window = &conn->window;
    uint32_t ahead = segment->seq - conn->rcv_nxt;
    uint32_t len = smaller(segment->len, conn->rcv_wnd - ahead);

    if (len > 0 && torpor_tcp_ranges_add(&window->early, segment->seq, segment->seq + len)) {
        torpor_tcp_ring_put(&conn->rx, conn->rx.used + ahead, segment->data, len);
    }
    if (segment->flags & FLAG_FIN && len == segment->len) {
        window->fin_early = true;
        window->fin_seq = segment->seq + len;
    }
    window->latest_early = segment->seq;
    window->duplicate_ack_owed = true;
}

static void take_in_order(conn_t *conn, const segment_t *segment)
{
    uint32_t known = conn->rcv_nxt - segment->seq;
    uint32_t len = smaller(segment->len - known, conn->rcv_wnd);
    uint32_t end = conn->rcv_nxt + len;

    torpor_tcp_ring_put(&conn->rx, conn->rx.used, segment->data + known, len);
    if (has_gap(conn)) {
        end = torpor_tcp_ranges_take(&conn->window.early, end);
        conn->ack_owed = true;
    }
    conn->rx.used += (uint16_t)(end - conn->rcv_nxt);
    conn->rcv_wnd -= (uint16_t)(end - conn->rcv_nxt);
    conn->rcv_nxt = end;
    acknowledge_soon(conn);

    bool ends_here = segment->flags & FLAG_FIN && segment->seq + segment->len == end;
    bool ended_early =
        USES(conn, TORPOR_TCP_WINDOW) && conn->window.fin_early && conn->window.fin_seq == end;
    if ((ends_here || ended_early) && !in_handshake(conn)) {
        on_fin(conn);
    }
}

static void note_congestion(conn_t *conn, const segment_t *segment)
{
    if (segment->flags & FLAG_CWR) {
        conn->ece_owed = false;
    }
    if (segment->ecn == TORPOR_TCP_CE && segment->len > 0) {
        conn->ece_owed = conn->ack_owed = true;
    }
}

void torpor_tcp_on_text(conn_t *conn, const segment_t *segment)
{
    if (conn->fin_received || sequence_length(segment) == 0) {
        return;
    }
    if (USES(conn, TORPOR_TCP_ECN)) {
        note_congestion(conn, segment);
    }
    if (!before(conn->rcv_nxt, segment->seq)) {
        take_in_order(conn, segment);
        return;
    }
    conn->ack_owed = true;
    if (USES(conn, TORPOR_TCP_WINDOW)) {
        keep_early(conn, segment);
    }
}

bool torpor_tcp_window_update_due(const conn_t *conn)
{
    return !conn->fin_received && !has_gap(conn) && conn->rcv_wnd <= conn->rx.size / 2u &&
           free_space(conn) - conn->rcv_wnd >= window_step(conn);
}

void torpor_tcp_fill_ack(conn_t *conn, segment_t *segment)
{
    /* The peer counts duplicate ACKs only while the window stays the same. */
    if (free_space(conn) >= window_step(conn) && !has_gap(conn)) {
        conn->rcv_wnd = (uint16_t)free_space(conn);
    }
    segment->window = conn->rcv_wnd;
    segment->ack = conn->rcv_nxt;
    if (conn->state != TORPOR_TCP_SYN_SENT) {
        segment->flags |= FLAG_ACK;
    }
    if (BUILT(TORPOR_TCP_ECN) && conn->ece_owed) {
        segment->flags |= FLAG_ECE;
    }
    conn->ack_owed = false;
    if (USES(conn, TORPOR_TCP_WINDOW)) {
        conn->window.duplicate_ack_owed = conn->window.segment_unacked = false;
        disarm(conn, TORPOR_TCP_TIMER_ACK);
    }
}

void torpor_tcp_add_sack(const conn_t *conn, segment_t *segment)
{
    const torpor_tcp_ranges_t *early = &conn->window.early;
    size_t latest = 0;

    if (early->count == 0) {
        return;
    }
    /* RFC 2018, 4: the block that holds the latest segment comes first. */
    while (latest + 1 < early->count && before(early->at[latest].end, conn->window.latest_early)) {
        latest++;
    }
    uint8_t *block = torpor_tcp_add_option(segment, OPTION_SACK, early->count * SACK_BLOCK_SIZE);
    for (size_t i = 0; i < early->count; i++, block += SACK_BLOCK_SIZE) {
        const torpor_tcp_range_t *range = &early->at[i == 0 ? latest : i - (i <= latest)];
        torpor_be_put(block, 4, range->start);
        torpor_be_put(block + sizeof(uint32_t), 4, range->end);
    }
}
