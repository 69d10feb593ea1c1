/*
 * SPDX-License-Identifier: MIT
 */

/* The table of connections and listeners. */

#include "internal.h"
#include "torpor/crypto.h"

/* RFC 6528 advances initial numbers every four microseconds. */
#define SEQUENCE_TICKS_PER_MS 250

const char *torpor_tcp_config_problem(const torpor_tcp_config_t *config)
{
    if (config->mss < TORPOR_TCP_MSS_MIN || config->mss > TORPOR_TCP_MSS_MAX) {
        return "the MSS must be from 64 to 1220 bytes";
    }
    if (config->segments != 1 && config->segments < TORPOR_TCP_WINDOW_SEGMENTS_MIN) {
        return "the window must be one segment, or five and more";
    }
    if (config->segments > 1 && !(TORPOR_TCP_BUILT & TORPOR_TCP_WINDOW)) {
        return "a window of several segments needs the module torpor_tcp_window";
    }
    if ((uint32_t)config->segments * config->mss > UINT16_MAX) {
        return "the window must not exceed 65535 bytes";
    }
    if (config->ack_hold_ms > TORPOR_TCP_ACK_HOLD_MAX_MS) {
        return "an ACK must be held for less than 500 ms";
    }
    if (config->timeout_ms == 0 || config->timeout_ms > INT32_MAX) {
        return "the timeout must be from 1 ms to 24 days";
    }
    if (config->keepalive_ms == 0 || config->keepalive_ms > INT32_MAX) {
        return "the keep-alive time must be from 1 ms to 24 days";
    }
    return NULL;
}

void torpor_tcp_init(torpor_tcp_t *tcp, const torpor_tcp_config_t *config, torpor_tcp_conn_t *conns,
                     size_t count, uint8_t *buffers, const uint8_t secret[TORPOR_TCP_SECRET_SIZE])
{
    memset(tcp, 0, sizeof(*tcp));
    memset(conns, 0, count * sizeof(*conns));
    memcpy(tcp->secret, secret, sizeof(tcp->secret));
    tcp->config = *config;
    tcp->conns = conns;
    tcp->conns_end = conns + count;
    tcp->buffers = buffers;
    if (config->segments > 1) {
        tcp->config.features |= TORPOR_TCP_WINDOW;
    }
    else {
        tcp->config.features &= ~(TORPOR_TCP_WINDOW | TORPOR_TCP_SACK);
    }
    tcp->config.features = (tcp->config.features & TORPOR_TCP_BUILT) | TORPOR_TCP_ALWAYS;
}

void torpor_tcp_digest(const torpor_tcp_t *tcp, const torpor_tcp_path_t *path,
                       uint32_t digest[DIGEST_WORDS])
{
    /* The input has one length, so a plain hash is not open to extension. */
    uint8_t input[TORPOR_TCP_SECRET_SIZE + sizeof(*path)];

    memcpy(input, tcp->secret, TORPOR_TCP_SECRET_SIZE);
    memcpy(input + TORPOR_TCP_SECRET_SIZE, path, sizeof(*path));
#ifdef MODULE_TORPOR_TCP_WEAK_RANDOM
    /* That secret can be guessed, so FNV-1a hides it as well as SHA-256 would. */
    uint32_t mixed = 0;
    for (size_t i = 0; i < sizeof(input); i++) {
        mixed = (mixed ^ input[i]) * 16777619u;
    }
    digest[DIGEST_PORT] = digest[DIGEST_SEQUENCE] = digest[DIGEST_DITHER] = mixed;
#else
    torpor_sha256((uint8_t *)digest, input, sizeof(input));
    torpor_wipe(input, sizeof(input));
#endif
}

static bool same_local_end(const torpor_tcp_path_t *bound, const torpor_tcp_path_t *path)
{
    return bound->local_port == path->local_port &&
           (!bound->netif || !path->netif || bound->netif == path->netif) &&
           (torpor_tcp_is_unspecified(bound->local) || torpor_tcp_is_unspecified(path->local) ||
            same_address(bound->local, path->local));
}

conn_t *torpor_tcp_find(const torpor_tcp_t *tcp, const torpor_tcp_path_t *path)
{
    for (conn_t *conn = tcp->conns; conn != tcp->conns_end; conn++) {
        if (conn->state != TORPOR_TCP_CLOSED && conn->path.remote_port == path->remote_port &&
            same_address(conn->path.remote, path->remote) && same_local_end(&conn->path, path)) {
            return conn;
        }
    }
    return NULL;
}

torpor_tcp_listener_t *torpor_tcp_find_listener(const torpor_tcp_t *tcp,
                                                const torpor_tcp_path_t *path)
{
    torpor_tcp_listener_t *listener = tcp->listeners;
    while (listener && !same_local_end(&listener->path, path)) {
        listener = listener->next;
    }
    return listener;
}

/* A free connection, or else one that only lingers: its peer has acknowledged everything. */
conn_t *torpor_tcp_vacancy(const torpor_tcp_t *tcp)
{
    conn_t *lingering = NULL;

    for (conn_t *conn = tcp->conns; conn != tcp->conns_end; conn++) {
        if (conn->held || conn->reset_owed) {
            continue;
        }
        if (conn->state == TORPOR_TCP_CLOSED) {
            return conn;
        }
        if (conn->state == TORPOR_TCP_TIME_WAIT ||
            (conn->state == TORPOR_TCP_FIN_WAIT_2 && !lingering)) {
            lingering = conn;
        }
    }
    return lingering;
}

void torpor_tcp_open(torpor_tcp_t *tcp, conn_t *conn, const torpor_tcp_path_t *path)
{
    uint16_t size = (uint16_t)(tcp->config.segments * tcp->config.mss);
    uint32_t digest[DIGEST_WORDS];

    torpor_tcp_digest(tcp, path, digest);
    memset(conn, 0, sizeof(*conn));
    conn->tcp = tcp;
    conn->path = *path;
    conn->features = tcp->config.features;
    conn->mss = tcp->config.mss;
    conn->tx.data = tcp->buffers + (size_t)(conn - tcp->conns) * 2 * size;
    conn->rx.data = conn->tx.data + size;
    conn->tx.size = conn->rx.size = conn->rcv_wnd = size;
    conn->snd_una = digest[DIGEST_SEQUENCE] + tcp->now * SEQUENCE_TICKS_PER_MS;
    conn->snd_nxt = conn->snd_max = conn->snd_una;
    conn->opened_at = tcp->now;
    conn->challenged_at = tcp->now - LINGER_MS;
    if (USES(conn, TORPOR_TCP_COCOA)) {
        conn->dither = digest[DIGEST_DITHER];
    }
    torpor_tcp_rto_init(conn);
}

void torpor_tcp_finish(conn_t *conn, int error)
{
    conn->state = TORPOR_TCP_CLOSED;
    conn->error = (int16_t)error;
    conn->timers_armed = 0;
    conn->ack_owed = false;
    conn->listener = NULL;
}

void torpor_tcp_reset(conn_t *conn, int error)
{
    if (conn->state != TORPOR_TCP_CLOSED) {
        conn->reset_owed =
            conn->state != TORPOR_TCP_SYN_SENT && conn->state != TORPOR_TCP_TIME_WAIT;
        torpor_tcp_finish(conn, error);
    }
}

const char *torpor_tcp_state_name(torpor_tcp_state_t state)
{
    static const char *const names[] = {
        [TORPOR_TCP_CLOSED] = "CLOSED",
        [TORPOR_TCP_SYN_SENT] = "SYN-SENT",
        [TORPOR_TCP_SYN_RECEIVED] = "SYN-RECEIVED",
        [TORPOR_TCP_ESTABLISHED] = "ESTABLISHED",
        [TORPOR_TCP_CLOSE_WAIT] = "CLOSE-WAIT",
        [TORPOR_TCP_FIN_WAIT_1] = "FIN-WAIT-1",
        [TORPOR_TCP_LAST_ACK] = "LAST-ACK",
        [TORPOR_TCP_CLOSING] = "CLOSING",
        [TORPOR_TCP_FIN_WAIT_2] = "FIN-WAIT-2",
        [TORPOR_TCP_TIME_WAIT] = "TIME-WAIT",
    };
    return names[state];
}
