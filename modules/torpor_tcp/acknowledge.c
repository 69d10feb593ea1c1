/*
 * SPDX-License-Identifier: MIT
 */

/* What an ACK means for the data that we sent. */

#include "internal.h"

static void on_fin_acknowledged(conn_t *conn)
{
    conn->fin_owed = false;
    if (conn->state == TORPOR_TCP_LAST_ACK) {
        torpor_tcp_finish(conn, 0);
    }
    else {
        conn->state = conn->fin_received ? TORPOR_TCP_TIME_WAIT : TORPOR_TCP_FIN_WAIT_2;
    }
}

static void advance(conn_t *conn, uint32_t ack)
{
    uint32_t data = ack - conn->snd_una - in_handshake(conn);

    conn->snd_una = ack;
    if (before(conn->snd_nxt, ack)) {
        conn->snd_nxt = ack;
    }
    disarm(conn, TORPOR_TCP_TIMER_RETRANSMIT);
    torpor_tcp_rto_on_ack(conn);
    if (in_handshake(conn)) {
        conn->state = TORPOR_TCP_ESTABLISHED;
    }
    if (data > conn->tx.used) {
        data--;
        on_fin_acknowledged(conn);
    }
    torpor_tcp_ring_drop(&conn->tx, data);
}

static void update_window(conn_t *conn, const segment_t *segment)
{
    /* What went into a closed window was dropped, and the probes' back-off is over. */
    if (conn->snd_wnd == 0 && segment->window > 0) {
        conn->snd_nxt = conn->snd_una;
        conn->interval = conn->stats.rto_ms;
        disarm(conn, TORPOR_TCP_TIMER_RETRANSMIT);
    }
    conn->snd_wl1 = segment->seq;
    conn->snd_wnd = segment->window;
    conn->snd_wnd_max = (uint16_t)larger(conn->snd_wnd_max, segment->window);
    conn->peer_stalled = segment->window == 0;
}

void torpor_tcp_on_ack(conn_t *conn, const segment_t *segment)
{
    uint32_t acked = segment->ack - conn->snd_una;
    bool opens = in_handshake(conn);

    if (acked > 0) {
        advance(conn, segment->ack);
    }
    if (!opens) {
        if (USES(conn, TORPOR_TCP_ECN)) {
            torpor_tcp_congestion_on_echo(conn, segment);
        }
        if (USES(conn, TORPOR_TCP_WINDOW)) {
            torpor_tcp_congestion_on_ack(conn, segment, acked);
        }
    }
    if (acked > 0 || !before(segment->seq, conn->snd_wl1)) {
        update_window(conn, segment);
    }
}
