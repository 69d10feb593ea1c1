/*
 * SPDX-License-Identifier: MIT
 */

/* RIOT's sock_tcp on the engine: connections. */

#include <assert.h>
#include <errno.h>
#include <string.h>

#include "backend.h"
#include "log.h"
#include "net/gnrc/netif.h"
#include "torpor/tcp/sock.h"

#if IS_USED(MODULE_TORPOR_STORE)
#  include "torpor/tcp/cookies.h"
#endif

static backend_t *const backend = &torpor_tcp_backend;

torpor_tcp_conn_t *torpor_tcp_conn_of(const sock_tcp_t *sock)
{
    for (size_t i = 0; sock && i < ARRAY_SIZE(backend->owners); i++) {
        if (backend->owners[i] == sock) {
            return &backend->conns[i];
        }
    }
    return NULL;
}

void torpor_tcp_attach(sock_tcp_t *sock, torpor_tcp_conn_t *conn)
{
    backend->owners[conn - backend->conns] = sock;
}

void torpor_tcp_detach(const sock_tcp_t *sock)
{
    torpor_tcp_conn_t *conn = torpor_tcp_conn_of(sock);

    if (conn) {
        torpor_tcp_attach(NULL, conn);
        torpor_tcp_close(conn);
    }
}

int torpor_tcp_path_to(torpor_tcp_path_t *path, const sock_tcp_ep_t *remote)
{
    if (remote->family != AF_INET6) {
        return -EAFNOSUPPORT;
    }
    if (remote->netif != SOCK_ADDR_ANY_NETIF && !gnrc_netif_get_by_pid(remote->netif)) {
        return -EINVAL;
    }
    memset(path, 0, sizeof(*path));
    memcpy(path->remote, remote->addr.ipv6, sizeof(path->remote));
    path->remote_port = remote->port;
    path->netif = remote->netif;
    return 0;
}

static bool port_taken(size_t port)
{
    for (size_t i = 0; i < ARRAY_SIZE(backend->owners); i++) {
        if (backend->owners[i] && backend->conns[i].path.local_port == port) {
            return true;
        }
    }
    return false;
}

static void save_cookies(void)
{
#if IS_USED(MODULE_TORPOR_STORE)
    torpor_store_t *store = IS_USED(MODULE_TORPOR_TCP_FAST_OPEN) ? torpor_store_system() : NULL;

    if (store && torpor_tcp_cookies_save(&backend->engine, store) < 0) {
        LOG_WARNING("tcp: cookie not stored\n");
    }
#endif
}

typedef struct {
    uint16_t sole_port;   /* a local port that no other sock may have, or 0 */
    torpor_bytes_t first; /* what is left of the first message */
    torpor_tcp_path_t path;
} opening_t;

static int write_some(torpor_tcp_conn_t *conn, torpor_bytes_t *rest)
{
    int taken = torpor_tcp_write(conn, rest->data, rest->len);

    if (taken < 0) {
        return taken;
    }
    rest->data += taken;
    rest->len -= (size_t)taken;
    return rest->len > 0 ? -EAGAIN : 0;
}

static int attempt_connect(request_t *request)
{
    opening_t *opening = request->data;
    int result;

    if (!request->conn) {
        result = port_taken(opening->sole_port) ? -EADDRINUSE : torpor_tcp_backend_start();
        if (result == 0) {
            result = torpor_tcp_connect(&backend->engine, backend->now, &opening->path,
                                        opening->first.len > 0, &request->conn);
        }
        if (result < 0) {
            return result;
        }
        torpor_tcp_attach(request->sock, request->conn);
    }
    int written = opening->first.len > 0 ? write_some(request->conn, &opening->first) : 0;
    result = torpor_tcp_opened(request->conn);
    if (result == 0 && written == 0 && opening->first.data) {
        save_cookies();
    }
    return result < 0 ? result : written;
}

static int connect_to(sock_tcp_t *sock, const sock_tcp_ep_t *remote, uint16_t local_port,
                      opening_t *opening, uint32_t timeout)
{
    int result = torpor_tcp_path_to(&opening->path, remote);

    if (result == 0) {
        opening->path.local_port = local_port;
        sock_tcp_disconnect(sock);
        result = torpor_tcp_request(sock, opening, 0, timeout, attempt_connect);
        if (result < 0) {
            torpor_tcp_sock_abort(sock);
        }
    }
    return result;
}

int sock_tcp_connect(sock_tcp_t *sock, const sock_tcp_ep_t *remote, uint16_t local_port,
                     uint16_t flags)
{
    opening_t opening = { .sole_port = flags & SOCK_FLAGS_REUSE_EP ? 0 : local_port };

    assert(sock && remote && remote->port != 0);
    return connect_to(sock, remote, local_port, &opening, SOCK_NO_TIMEOUT);
}

int torpor_tcp_sock_connect(sock_tcp_t *sock, const sock_tcp_ep_t *remote, const void *data,
                            size_t len, uint32_t timeout)
{
    return connect_to(sock, remote, 0, &(opening_t){ .first = { data, len } }, timeout);
}

static int attempt_disconnect(request_t *request)
{
    torpor_tcp_detach(request->sock);
    return 0;
}

void sock_tcp_disconnect(sock_tcp_t *sock)
{
    assert(sock);
    torpor_tcp_request(sock, NULL, 0, 0, attempt_disconnect);
}

static int attempt_read(request_t *request)
{
    return request->conn ? torpor_tcp_read(request->conn, request->data, request->len) : -ENOTCONN;
}

ssize_t sock_tcp_read(sock_tcp_t *sock, void *data, size_t max_len, uint32_t timeout)
{
    assert(sock && data && max_len > 0);
    return torpor_tcp_request(sock, data, max_len, timeout, attempt_read);
}

static int attempt_write(request_t *request)
{
    return request->conn ? write_some(request->conn, request->data) : -ENOTCONN;
}

int torpor_tcp_sock_queue(sock_tcp_t *sock, torpor_bytes_t *rest, uint32_t timeout)
{
    return torpor_tcp_request(sock, rest, 0, timeout, attempt_write);
}

int torpor_tcp_sock_write(sock_tcp_t *sock, const void *data, size_t len, uint32_t timeout)
{
    return torpor_tcp_sock_queue(sock, &(torpor_bytes_t){ data, len }, timeout);
}

ssize_t sock_tcp_write(sock_tcp_t *sock, const void *data, size_t len)
{
    assert(sock && (data || len == 0));
    int result = torpor_tcp_sock_write(sock, data, len, SOCK_NO_TIMEOUT);
    return result < 0 ? result : (ssize_t)len;
}

static int attempt_get_local(request_t *request)
{
    sock_tcp_ep_t *ep = request->data;

    if (!request->conn) {
        return -EADDRNOTAVAIL;
    }
    const torpor_tcp_path_t *path = &request->conn->path;
    *ep = (sock_tcp_ep_t){ .family = AF_INET6, .netif = path->netif, .port = path->local_port };
    memcpy(ep->addr.ipv6, path->local, sizeof(path->local));
    return 0;
}

int sock_tcp_get_local(sock_tcp_t *sock, sock_tcp_ep_t *ep)
{
    assert(sock && ep);
    return torpor_tcp_request(sock, ep, 0, 0, attempt_get_local);
}

static int attempt_get_remote(request_t *request)
{
    sock_tcp_ep_t *ep = request->data;

    if (!request->conn) {
        return -ENOTCONN;
    }
    /* As in stock GNRC TCP, only the local end names the interface. */
    const torpor_tcp_path_t *path = &request->conn->path;
    *ep = (sock_tcp_ep_t){ .family = AF_INET6, .port = path->remote_port };
    memcpy(ep->addr.ipv6, path->remote, sizeof(path->remote));
    return 0;
}

int sock_tcp_get_remote(sock_tcp_t *sock, sock_tcp_ep_t *ep)
{
    assert(sock && ep);
    return torpor_tcp_request(sock, ep, 0, 0, attempt_get_remote);
}
