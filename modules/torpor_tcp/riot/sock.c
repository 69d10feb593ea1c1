/*
 * SPDX-License-Identifier: MIT
 */

/* RIOT's sock_tcp on the engine: connections. */

#include <assert.h>
#include <errno.h>
#include <string.h>

#include "backend.h"
#include "net/gnrc/netif.h"
#include "torpor/tcp/sock.h"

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

/* `len` is a local port that no other sock may have, or 0. */
static int attempt_connect(request_t *request)
{
    if (request->conn) {
        return torpor_tcp_opened(request->conn);
    }
    int result = port_taken(request->len) ? -EADDRINUSE : torpor_tcp_backend_start();
    if (result == 0) {
        result = torpor_tcp_connect(&backend->engine, backend->now, request->data, false,
                                    &request->conn);
    }
    if (result == 0) {
        torpor_tcp_attach(request->sock, request->conn);
        return -EAGAIN;
    }
    return result;
}

int sock_tcp_connect(sock_tcp_t *sock, const sock_tcp_ep_t *remote, uint16_t local_port,
                     uint16_t flags)
{
    torpor_tcp_path_t path;

    assert(sock && remote && remote->port != 0);
    int result = torpor_tcp_path_to(&path, remote);
    if (result < 0) {
        return result;
    }
    path.local_port = local_port;
    sock_tcp_disconnect(sock);
    result = torpor_tcp_request(sock, &path, flags & SOCK_FLAGS_REUSE_EP ? 0 : local_port,
                                SOCK_NO_TIMEOUT, attempt_connect);
    if (result < 0) {
        sock_tcp_disconnect(sock);
    }
    return result;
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
    torpor_bytes_t *rest = request->data;
    int taken = request->conn ? torpor_tcp_write(request->conn, rest->data, rest->len) : -ENOTCONN;

    if (taken < 0) {
        return taken;
    }
    rest->data += taken;
    rest->len -= (size_t)taken;
    return rest->len > 0 ? -EAGAIN : 0;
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
