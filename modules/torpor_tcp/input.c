/*
 * SPDX-License-Identifier: MIT
 */

/* Finds a segment's connection and decides whether to believe it: RFC 9293, 3.10.7, and RFC 5961. */

#include "internal.h"

/* Each connection has its own limit. A shared one would tell an attacker of the others. */
#define CHALLENGE_INTERVAL_MS 500

static void challenge(conn_t *conn)
{
    if (conn->tcp->now - conn->challenged_at >= CHALLENGE_INTERVAL_MS) {
        conn->challenged_at = conn->tcp->now;
        conn->ack_owed = true;
    }
}

static void on_reset(conn_t *conn, const segment_t *segment)
{
    if (segment->seq == conn->rcv_nxt) {
        torpor_tcp_finish(conn,
                          in_handshake(conn) && !conn->fast_opened ? -ECONNREFUSED : -ECONNRESET);
    }
    else if (segment->seq - conn->rcv_nxt < conn->rcv_wnd) {
        challenge(conn);
    }
}

static void on_syn(conn_t *conn, const segment_t *segment)
{
    bool repeated = in_handshake(conn) && segment->seq == conn->snd_wl1;

    if (repeated && !(segment->flags & FLAG_ACK)) {
        conn->snd_nxt = conn->snd_una;
    }
    else {
        challenge(conn);
    }
}

/* The right edge counts, so that ACKs and a FIN get through a closed window. */
static bool in_window(const conn_t *conn, const segment_t *segment)
{
    return segment->seq - conn->rcv_nxt <= conn->rcv_wnd ||
           conn->rcv_nxt - segment->seq < sequence_length(segment);
}

static void on_outside_window(conn_t *conn, const segment_t *segment)
{
    bool retransmitted =
        sequence_length(segment) > 0 && conn->rcv_nxt - segment->seq <= conn->rx.size + 1u;

    if (!retransmitted) {
        challenge(conn);
        return;
    }
    conn->ack_owed = true;
    /* In TIME-WAIT this starts the wait again. */
    if (segment->flags & FLAG_FIN) {
        disarm(conn, TORPOR_TCP_TIMER_LINGER);
    }
}

static void on_acceptable(conn_t *conn, const segment_t *segment)
{
    uint32_t behind = conn->snd_max - segment->ack;

    if (in_handshake(conn) && behind >= in_flight(conn)) {
        torpor_tcp_refuse(conn->tcp, segment);
        return;
    }
    if (behind > in_flight(conn) + conn->snd_wnd_max) {
        challenge(conn);
        return;
    }
    if (BUILT(TORPOR_TCP_KEEPALIVE)) {
        disarm(conn, TORPOR_TCP_TIMER_KEEPALIVE);
        conn->probing = false;
    }
    if (behind <= in_flight(conn)) {
        torpor_tcp_on_ack(conn, segment);
    }
    torpor_tcp_on_text(conn, segment);
}

static void on_synchronised(conn_t *conn, const segment_t *segment)
{
    if (segment->flags & FLAG_RST) {
        on_reset(conn, segment);
    }
    else if (segment->flags & FLAG_SYN) {
        on_syn(conn, segment);
    }
    else if (!in_window(conn, segment)) {
        on_outside_window(conn, segment);
    }
    else if (segment->flags & FLAG_ACK) {
        on_acceptable(conn, segment);
    }
}

/* RFC 9293, 3.6.1: a SYN beyond the old stream may reopen a connection from TIME-WAIT. */
static bool reopens(const conn_t *conn, const segment_t *segment)
{
    return conn->state == TORPOR_TCP_TIME_WAIT &&
           (segment->flags & (FLAG_SYN | FLAG_ACK | FLAG_RST)) == FLAG_SYN &&
           before(conn->rcv_nxt, segment->seq);
}

int torpor_tcp_input(torpor_tcp_t *tcp, uint32_t now, const torpor_tcp_datagram_t *datagram)
{
    segment_t segment;

    if (!torpor_tcp_decode(&segment, datagram)) {
        return -EBADMSG;
    }
    tcp->now = now;
    conn_t *conn = torpor_tcp_find(tcp, &segment.path);
    if (conn && reopens(conn, &segment)) {
        torpor_tcp_finish(conn, 0);
        conn = NULL;
    }
    if (!conn) {
        torpor_tcp_on_unknown(tcp, &segment);
        return 0;
    }
    conn->stats.received++;
    if (conn->state == TORPOR_TCP_SYN_SENT) {
        torpor_tcp_on_syn_sent(conn, &segment);
    }
    else {
        on_synchronised(conn, &segment);
    }
    return 0;
}
