/*
 * SPDX-License-Identifier: MIT
 */

/* TCP Fast Open, RFC 7413. */

#include "internal.h"
#include "torpor/crypto.h"

#define COOKIE_MIN      4
#define OUR_COOKIE_SIZE 8

/* One lost SYN is a lossy link. After two in a row, the next connections open the plain way. */
#define FAILURES_TO_PAUSE  2
#define CONNECTIONS_PAUSED 16

#define COOKIES (sizeof(((torpor_tcp_t *)NULL)->cookies) / sizeof(torpor_tcp_cookie_t))

/* The server's entry. A new server displaces the one that was learnt first. */
static torpor_tcp_cookie_t *cookie_for(const conn_t *conn)
{
    torpor_tcp_cookie_t *cookies = conn->tcp->cookies;

    for (size_t i = 0; i < COOKIES; i++) {
        if (same_address(cookies[i].server, conn->path.remote)) {
            return &cookies[i];
        }
    }
    for (size_t i = COOKIES - 1; i > 0; i--) {
        memcpy(&cookies[i], &cookies[i - 1], sizeof(*cookies));
    }
    memset(cookies, 0, sizeof(*cookies));
    memcpy(cookies->server, conn->path.remote, TORPOR_TCP_ADDRESS_SIZE);
    return cookies;
}

static void make_cookie(const conn_t *conn, uint8_t cookie[OUR_COOKIE_SIZE])
{
    torpor_tcp_path_t addresses = conn->path;
    uint32_t digest[DIGEST_WORDS];

    addresses.local_port = addresses.remote_port = 0;
    torpor_tcp_digest(conn->tcp, &addresses, digest);
    memcpy(cookie, &digest[DIGEST_COOKIE], OUR_COOKIE_SIZE);
}

void torpor_tcp_fast_open_begin(conn_t *conn)
{
    torpor_tcp_cookie_t *cookie = cookie_for(conn);

    if (cookie->failures < FAILURES_TO_PAUSE) {
        conn->fast_open_offered = true;
    }
    else if (++cookie->failures >= FAILURES_TO_PAUSE + CONNECTIONS_PAUSED) {
        cookie->failures = FAILURES_TO_PAUSE - 1;
    }
}

void torpor_tcp_fast_open_fill_syn(conn_t *conn, segment_t *segment)
{
    if (conn->state == TORPOR_TCP_SYN_RECEIVED) {
        make_cookie(conn, torpor_tcp_add_option(segment, OPTION_FAST_OPEN, OUR_COOKIE_SIZE));
        return;
    }
    /* An empty option asks for a cookie. */
    const torpor_tcp_cookie_t *cookie = cookie_for(conn);
    memcpy(torpor_tcp_add_option(segment, OPTION_FAST_OPEN, cookie->len), cookie->bytes,
           cookie->len);
    if (cookie->len > 0) {
        uint32_t room = smaller(cookie->mss, conn->mss) - segment->options_len;
        segment->len = (uint16_t)smaller(conn->tx.used, room);
    }
}

void torpor_tcp_fast_open_on_syn(conn_t *conn, const segment_t *segment)
{
    const uint8_t *offered;
    uint8_t expected[OUR_COOKIE_SIZE];
    int len = torpor_tcp_find_option(segment, OPTION_FAST_OPEN, &offered);

    if (len < 0) {
        return;
    }
    make_cookie(conn, expected);
    if (len != OUR_COOKIE_SIZE || !torpor_equal(offered, expected, OUR_COOKIE_SIZE)) {
        conn->fast_open_offered = true;
    }
    else if (segment->len > 0) {
        conn->fast_opened = true;
        torpor_tcp_on_text(conn, segment);
    }
}

void torpor_tcp_fast_open_on_syn_ack(conn_t *conn, const segment_t *segment)
{
    torpor_tcp_cookie_t *cookie = cookie_for(conn);
    const uint8_t *given;
    int len = torpor_tcp_find_option(segment, OPTION_FAST_OPEN, &given);
    bool data_taken = segment->ack - conn->snd_una > 1;

    cookie->mss = conn->mss;
    if (len >= COOKIE_MIN && len <= TORPOR_TCP_COOKIE_MAX && len % 2 == 0) {
        memcpy(cookie->bytes, given, (size_t)len);
        cookie->len = (uint8_t)len;
        cookie->failures = 0;
    }
    else if (data_taken || !conn->syn_resent) {
        cookie->failures = 0;
        /* Data left behind without a new cookie: the server has given up Fast Open. */
        if (!data_taken && in_flight(conn) > 1) {
            cookie->len = 0;
        }
    }
    else {
        cookie->failures++;
    }
    /* The server need not wait for our ACK to reply, so one ACK can cover both. */
    if (data_taken) {
        conn->ack_owed = false;
        torpor_tcp_hold_ack(conn);
    }
    /* What the server did not take was not lost, and goes out as new data. */
    conn->snd_max = segment->ack;
}
