/*
 * SPDX-License-Identifier: MIT
 */

/* Opening: what a SYN says, and segments that belong to no synchronised connection. */

#include "internal.h"

#define ECN_REQUEST (FLAG_ECE | FLAG_CWR)

void torpor_tcp_refuse(torpor_tcp_t *tcp, const segment_t *segment)
{
    segment_t *reset = &tcp->refusal;

    if (segment->flags & FLAG_RST) {
        return;
    }
    bool has_ack = segment->flags & FLAG_ACK;
    reset->path = segment->path;
    reset->flags = has_ack ? FLAG_RST : FLAG_RST | FLAG_ACK;
    reset->seq = has_ack ? segment->ack : 0;
    reset->ack = has_ack ? 0 : segment->seq + sequence_length(segment);
}

/* Takes what the peer's SYN offers, and leaves the segment as if it had no SYN. */
static void synchronise(conn_t *conn, segment_t *segment)
{
    const uint8_t *value;

    /* Without the option, IPv6 allows 1220, which no configured MSS exceeds. */
    if (torpor_tcp_find_option(segment, OPTION_MSS, &value) == sizeof(uint16_t)) {
        conn->mss =
            (uint16_t)smaller(conn->mss, larger(torpor_be_get(value, 2), TORPOR_TCP_MSS_MIN));
    }
    if (USES(conn, TORPOR_TCP_SACK) &&
        torpor_tcp_find_option(segment, OPTION_SACK_PERMITTED, &value) != 0) {
        conn->features &= ~TORPOR_TCP_SACK;
    }
    if (USES(conn, TORPOR_TCP_ECN) &&
        (segment->flags & ECN_REQUEST) != (segment->flags & FLAG_ACK ? FLAG_ECE : ECN_REQUEST)) {
        conn->features &= ~TORPOR_TCP_ECN;
    }
    memcpy(conn->path.local, segment->path.local, TORPOR_TCP_ADDRESS_SIZE);
    conn->state = TORPOR_TCP_SYN_RECEIVED;
    conn->snd_wnd = conn->snd_wnd_max = segment->window;
    conn->snd_wl1 = segment->seq;
    conn->rcv_nxt = ++segment->seq;
    segment->flags &= ~(FLAG_SYN | ECN_REQUEST);
    if (USES(conn, TORPOR_TCP_WINDOW)) {
        torpor_tcp_congestion_start(conn);
    }
}

/* A half-open connection that has left a SYN-ACK unanswered gives way, so that one forged SYN
 * cannot shut a port for minutes. */
static conn_t *place_for(const torpor_tcp_t *tcp, const torpor_tcp_listener_t *listener)
{
    conn_t *stale = NULL;
    unsigned waiting = 0;

    for (conn_t *conn = tcp->conns; conn != tcp->conns_end; conn++) {
        waiting += conn->listener == listener;
        if (conn->listener == listener && in_handshake(conn) && conn->stats.timeouts > 0) {
            stale = conn;
        }
    }
    conn_t *vacancy = waiting < listener->backlog ? torpor_tcp_vacancy(tcp) : NULL;
    return vacancy ? vacancy : stale;
}

static bool is_link_local(const uint8_t *address)
{
    return (torpor_be_get(address, 2) & 0xffc0) == 0xfe80;
}

void torpor_tcp_on_unknown(torpor_tcp_t *tcp, segment_t *segment)
{
    torpor_tcp_listener_t *listener = torpor_tcp_find_listener(tcp, &segment->path);

    if (!listener || segment->flags & FLAG_ACK) {
        torpor_tcp_refuse(tcp, segment);
        return;
    }
    /* With no room the SYN is dropped, and the peer tries again. */
    conn_t *conn = place_for(tcp, listener);
    if (!conn || (segment->flags & (FLAG_SYN | FLAG_RST | FLAG_FIN)) != FLAG_SYN) {
        return;
    }
    if (!is_link_local(segment->path.remote)) {
        segment->path.netif = listener->path.netif;
    }
    torpor_tcp_open(tcp, conn, &segment->path);
    conn->listener = listener;
    conn->stats.received = 1;
    synchronise(conn, segment);
    if (USES(conn, TORPOR_TCP_FAST_OPEN) && listener->fast_open) {
        torpor_tcp_fast_open_on_syn(conn, segment);
    }
}

void torpor_tcp_on_syn_sent(conn_t *conn, segment_t *segment)
{
    bool has_ack = segment->flags & FLAG_ACK;

    if (has_ack && segment->ack - conn->snd_una - 1 >= in_flight(conn)) {
        torpor_tcp_refuse(conn->tcp, segment);
    }
    else if (segment->flags & FLAG_RST) {
        if (has_ack) {
            torpor_tcp_finish(conn, -ECONNREFUSED);
        }
    }
    else if (segment->flags & FLAG_SYN) {
        synchronise(conn, segment);
        /* Send again whatever is not acknowledged: our SYN if the SYNs crossed, or its data. */
        conn->snd_nxt = conn->snd_una;
        if (has_ack) {
            conn->ack_owed = true;
            if (BUILT(TORPOR_TCP_FAST_OPEN) && conn->fast_open_offered) {
                torpor_tcp_fast_open_on_syn_ack(conn, segment);
            }
            torpor_tcp_on_ack(conn, segment);
            torpor_tcp_on_text(conn, segment);
        }
    }
}

void torpor_tcp_fill_syn(conn_t *conn, segment_t *segment)
{
    bool active = conn->state == TORPOR_TCP_SYN_SENT;

    conn->syn_resent = in_flight(conn) > 0;
    segment->seq = conn->snd_una;
    segment->flags = FLAG_SYN;
    torpor_be_put(torpor_tcp_add_option(segment, OPTION_MSS, 2), 2, conn->tcp->config.mss);
    if (USES(conn, TORPOR_TCP_SACK)) {
        torpor_tcp_add_option(segment, OPTION_SACK_PERMITTED, 0);
    }
    /* RFC 3168, 6.1.1.1: the request may be why the first SYN was dropped. */
    if (USES(conn, TORPOR_TCP_ECN) && !(active && conn->syn_resent)) {
        segment->flags |= active ? ECN_REQUEST : FLAG_ECE;
    }
    /* RFC 7413, 4.1.3.1 and 4.2.2: the same goes for the cookie and the data. */
    if (BUILT(TORPOR_TCP_FAST_OPEN) && conn->fast_open_offered && !conn->syn_resent) {
        torpor_tcp_fast_open_fill_syn(conn, segment);
    }
}
