/*
 * SPDX-License-Identifier: MIT
 */

/* The calls of torpor/tcp/sock.h, and the one helper of stock GNRC TCP that sock users call. */

#include <errno.h>

#include "backend.h"
#include "net/gnrc/tcp.h"
#include "net/sock/util.h"
#include "torpor/tcp/sock.h"

static backend_t *const backend = &torpor_tcp_backend;

static int attempt_flush(request_t *request)
{
    if (!request->conn) {
        return -ENOTCONN;
    }
    return torpor_tcp_owes_ack(request->conn) ? -EAGAIN : torpor_tcp_delivered(request->conn);
}

int torpor_tcp_sock_flush(sock_tcp_t *sock, uint32_t timeout)
{
    return torpor_tcp_request(sock, NULL, 0, timeout, attempt_flush);
}

static int attempt_drain(request_t *request)
{
    (void)request;
    return torpor_tcp_closing(&backend->engine) ? -EAGAIN : 0;
}

int torpor_tcp_sock_drain(uint32_t timeout)
{
    return torpor_tcp_request(NULL, NULL, 0, timeout, attempt_drain);
}

static int attempt_abort(request_t *request)
{
    if (request->conn) {
        torpor_tcp_abort(request->conn);
        torpor_tcp_detach(request->sock);
    }
    return 0;
}

void torpor_tcp_sock_abort(sock_tcp_t *sock)
{
    torpor_tcp_request(sock, NULL, 0, 0, attempt_abort);
}

static int attempt_forget(request_t *request)
{
    if (request->conn) {
        torpor_tcp_forget(request->conn);
        torpor_tcp_detach(request->sock);
    }
    return 0;
}

void torpor_tcp_sock_forget(sock_tcp_t *sock)
{
    torpor_tcp_request(sock, NULL, 0, 0, attempt_forget);
}

static int attempt_shutdown(request_t *request)
{
    if (!request->conn) {
        return -ENOTCONN;
    }
    torpor_tcp_shutdown(request->conn);
    return 0;
}

int torpor_tcp_sock_shutdown(sock_tcp_t *sock)
{
    return torpor_tcp_request(sock, NULL, 0, 0, attempt_shutdown);
}

static int attempt_stats(request_t *request)
{
    if (!request->conn) {
        return -ENOTCONN;
    }
    *(torpor_tcp_stats_t *)request->data = request->conn->stats;
    return 0;
}

int torpor_tcp_sock_stats(sock_tcp_t *sock, torpor_tcp_stats_t *stats)
{
    return torpor_tcp_request(sock, stats, 0, 0, attempt_stats);
}

static int attempt_no_delay(request_t *request)
{
    if (!request->conn) {
        return -ENOTCONN;
    }
    torpor_tcp_set_no_delay(request->conn, *(bool *)request->data);
    return 0;
}

int torpor_tcp_sock_set_no_delay(sock_tcp_t *sock, bool no_delay)
{
    return torpor_tcp_request(sock, &no_delay, 0, 0, attempt_no_delay);
}

static int attempt_keepalive(request_t *request)
{
    return request->conn ? torpor_tcp_set_keepalive(request->conn, *(bool *)request->data) :
                           -ENOTCONN;
}

int torpor_tcp_sock_set_keepalive(sock_tcp_t *sock, bool on)
{
    return torpor_tcp_request(sock, &on, 0, 0, attempt_keepalive);
}

typedef struct {
    uint32_t interval_ms;
    const void *message;
} heartbeat_t;

static int attempt_heartbeat(request_t *request)
{
    const heartbeat_t *beat = request->data;

    if (!request->conn) {
        return -ENOTCONN;
    }
    return torpor_tcp_set_heartbeat(request->conn, beat->interval_ms, beat->message, request->len);
}

int torpor_tcp_sock_set_heartbeat(sock_tcp_t *sock, uint32_t interval_ms, const void *message,
                                  size_t len)
{
    return torpor_tcp_request(sock, &(heartbeat_t){ interval_ms, message }, len, 0,
                              attempt_heartbeat);
}

int gnrc_tcp_ep_from_str(gnrc_tcp_ep_t *ep, const char *str)
{
    return str[0] == '[' && sock_tl_str2ep(ep, str) == 0 ? 0 : -EINVAL;
}
