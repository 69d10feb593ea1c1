/*
 * SPDX-License-Identifier: MIT
 */

/* Timers. Other files mostly disarm them; `settle` then arms those that the state calls for. */

#include "internal.h"

void torpor_tcp_arm(conn_t *conn, torpor_tcp_timer_t timer, uint32_t delay)
{
    conn->timers_armed |= 1u << timer;
    conn->deadlines[timer] = conn->tcp->now + delay;
}

static bool fires(conn_t *conn, torpor_tcp_timer_t timer)
{
    if (!is_armed(conn, timer) || before(conn->tcp->now, conn->deadlines[timer])) {
        return false;
    }
    disarm(conn, timer);
    return true;
}

static void on_retransmit_timer(conn_t *conn)
{
    uint32_t waited = conn->tcp->now - conn->waiting_since;
    bool tail_probe = !USES(conn, TORPOR_TCP_COCOA) && waited < conn->interval;

    /* Only a lone segment is probed. Anything else waits for the rest of the timeout. */
    if (tail_probe && (in_flight(conn) == 0 || in_flight(conn) > conn->mss)) {
        torpor_tcp_arm(conn, TORPOR_TCP_TIMER_RETRANSMIT, conn->interval - waited);
        return;
    }
    /* RFC 6429: a peer that answers probes may keep its window closed, unless nobody waits. */
    if (conn->peer_stalled && conn->held) {
        conn->waiting_since = conn->tcp->now;
    }
    conn->peer_stalled = false;
    if (conn->tcp->now - conn->waiting_since >= conn->tcp->config.timeout_ms) {
        torpor_tcp_reset(conn, in_handshake(conn) ? -ETIMEDOUT : -ECONNABORTED);
        return;
    }
    if (in_flight(conn) > 0) {
        conn->stats.timeouts += !tail_probe;
        /* Nothing will tell whether a probe was needed, so it counts as a loss too. */
        if (USES(conn, TORPOR_TCP_WINDOW)) {
            torpor_tcp_congestion_on_timeout(conn);
        }
    }
    conn->snd_nxt = conn->snd_una;
    conn->timer_fired = true;
    conn->rtt_fresh = false;
    if (!tail_probe) {
        torpor_tcp_rto_back_off(conn);
    }
    torpor_tcp_arm(conn, TORPOR_TCP_TIMER_RETRANSMIT, conn->interval);
}

void torpor_tcp_timers_expire(conn_t *conn)
{
    if (fires(conn, TORPOR_TCP_TIMER_LINGER)) {
        torpor_tcp_reset(conn, 0);
    }
    if (fires(conn, TORPOR_TCP_TIMER_RETRANSMIT)) {
        on_retransmit_timer(conn);
    }
    if (USES(conn, TORPOR_TCP_WINDOW) && fires(conn, TORPOR_TCP_TIMER_ACK)) {
        conn->ack_owed = true;
    }
    if (BUILT(TORPOR_TCP_ECN)) {
        fires(conn, TORPOR_TCP_TIMER_ECN_PAUSE);
    }
    if (BUILT(TORPOR_TCP_KEEPALIVE) && fires(conn, TORPOR_TCP_TIMER_KEEPALIVE)) {
        conn->probing = conn->timer_fired = true;
    }
    if (BUILT(TORPOR_TCP_HEARTBEAT) && fires(conn, TORPOR_TCP_TIMER_HEARTBEAT) &&
        conn->tx.used == 0) {
        torpor_tcp_write(conn, conn->heartbeat, conn->heartbeat_len);
    }
}

static void keep_armed(conn_t *conn, torpor_tcp_timer_t timer, bool wanted, uint32_t delay)
{
    if (!wanted) {
        disarm(conn, timer);
    }
    else if (!is_armed(conn, timer)) {
        torpor_tcp_arm(conn, timer, delay);
    }
}

void torpor_tcp_timers_settle(conn_t *conn)
{
    bool paused = BUILT(TORPOR_TCP_ECN) && is_armed(conn, TORPOR_TCP_TIMER_ECN_PAUSE);
    bool probing = BUILT(TORPOR_TCP_KEEPALIVE) && conn->probing;
    bool waiting = in_flight(conn) > 0 || (conn->tx.used > 0 && !paused) || probing;
    bool lingering = conn->state == TORPOR_TCP_TIME_WAIT ||
                     (conn->state == TORPOR_TCP_FIN_WAIT_2 && !conn->held);

    if (waiting && !is_armed(conn, TORPOR_TCP_TIMER_RETRANSMIT)) {
        conn->waiting_since = conn->tcp->now;
        torpor_tcp_arm(conn, TORPOR_TCP_TIMER_RETRANSMIT, torpor_tcp_rto_begin(conn));
    }
    else if (!waiting) {
        disarm(conn, TORPOR_TCP_TIMER_RETRANSMIT);
    }
    keep_armed(conn, TORPOR_TCP_TIMER_LINGER, lingering, LINGER_MS);
    if (USES(conn, TORPOR_TCP_KEEPALIVE)) {
        keep_armed(conn, TORPOR_TCP_TIMER_KEEPALIVE, !waiting && !lingering,
                   conn->tcp->config.keepalive_ms);
    }
    if (BUILT(TORPOR_TCP_HEARTBEAT)) {
        keep_armed(conn, TORPOR_TCP_TIMER_HEARTBEAT, conn->heartbeat_ms > 0 && !conn->write_closed,
                   conn->heartbeat_ms);
    }
}

uint32_t torpor_tcp_idle_ms(const torpor_tcp_t *tcp)
{
    uint32_t idle = TORPOR_TCP_FOREVER;

    for (conn_t *conn = tcp->conns; conn != tcp->conns_end; conn++) {
        for (torpor_tcp_timer_t timer = 0; timer < TORPOR_TCP_TIMERS; timer++) {
            if (is_armed(conn, timer)) {
                idle = smaller(idle, torpor_time_left(tcp->now, conn->deadlines[timer]));
            }
        }
    }
    return idle;
}
