/*
 * SPDX-License-Identifier: MIT
 */

/* As much of sock_udp as a client needs: one peer, and a port that the host chooses. */

#include <errno.h>
#include <string.h>

#include "host.h"
#include "net/sock/udp.h"
#include "time_units.h"
#include "ztimer.h"

#define POLL_MS 5

int sock_udp_create(sock_udp_t *sock, const sock_udp_ep_t *local, const sock_udp_ep_t *remote,
                    uint16_t flags)
{
    (void)flags;
    if (!remote || (local && local->port)) {
        return -ENOTSUP;
    }
    size_t size =
        remote->family == AF_INET6 ? sizeof(remote->addr.ipv6) : sizeof(remote->addr.ipv4);

    sock->remote = *remote;
    sock->held = 0;
    sock->descriptor = torpor_host_connect(remote->addr.ipv6, size, remote->port, remote->netif);
    return sock->descriptor < 0 ? sock->descriptor : 0;
}

void sock_udp_close(sock_udp_t *sock)
{
    torpor_host_close(sock->descriptor);
    sock->descriptor = -1;
}

static bool _is_peer(const sock_udp_t *sock, const sock_udp_ep_t *remote)
{
    return remote->port == sock->remote.port &&
           memcmp(&remote->addr, &sock->remote.addr, sizeof(remote->addr)) == 0;
}

ssize_t sock_udp_sendv_aux(sock_udp_t *sock, const iolist_t *snips, const sock_udp_ep_t *remote,
                           sock_udp_aux_tx_t *aux)
{
    (void)aux;
    uint8_t whole[TORPOR_NATIVE_DATAGRAM_MAX];

    if (!sock || (remote && !_is_peer(sock, remote))) {
        return -ENOTSUP;
    }
    ssize_t len = iolist_to_buffer(snips, whole, sizeof(whole));
    if (len < 0) {
        return -ENOMEM;
    }
    ssize_t sent = torpor_host_send(sock->descriptor, whole, len);
    /* That error is about an earlier datagram, and this one has not gone out. */
    return sent == -ECONNREFUSED ? torpor_host_send(sock->descriptor, whole, len) : sent;
}

ssize_t sock_udp_recv_buf_aux(sock_udp_t *sock, void **data, void **buf_ctx, uint32_t timeout,
                              sock_udp_ep_t *remote, sock_udp_aux_rx_t *aux)
{
    (void)aux;
    if (*buf_ctx) {
        sock->held &= ~(1U << (*buf_ctx == sock->received[1]));
        *data = *buf_ctx = NULL;
        return 0;
    }
    unsigned place = sock->held & 1;
    if (sock->held & (1U << place)) {
        return -ENOMEM;
    }
    uint8_t *buf = sock->received[place];
    ssize_t len;
    for (uint32_t waited = 0;
         (len = torpor_host_receive(sock->descriptor, buf, TORPOR_NATIVE_DATAGRAM_MAX)) <= 0;
         waited += POLL_MS) {
        if (timeout != SOCK_NO_TIMEOUT && waited >= timeout / US_PER_MS) {
            return timeout ? -ETIMEDOUT : -EAGAIN;
        }
        ztimer_sleep(ZTIMER_MSEC, POLL_MS);
    }
    sock->held |= 1U << place;
    *data = *buf_ctx = buf;
    if (remote) {
        *remote = sock->remote;
    }
    return len;
}
