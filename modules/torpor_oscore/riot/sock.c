/*
 * SPDX-License-Identifier: MIT
 */

/* The socket calls that gcoap and nanocoap_sock make in place of RIOT's; see divert.h. */

#include <errno.h>
#include <string.h>

#include "mutex.h"
#include "torpor/base/riot.h"
#include "torpor/oscore/riot.h"
#include "ztimer.h"

#if IS_USED(MODULE_GCOAP_DTLS)
#  include "net/gcoap.h"
#endif

#define IPV4_MAPPED_AT 12

typedef struct {
    torpor_oscore_path_t path;
    const sock_udp_ep_t *remote;
    sock_udp_aux_tx_t *aux;
    bool mute;
} way_t;

ssize_t torpor_oscore_sock_sendv(sock_udp_t *sock, const iolist_t *snips,
                                 const sock_udp_ep_t *remote, sock_udp_aux_tx_t *aux);
ssize_t torpor_oscore_sock_recv_buf(sock_udp_t *sock, void **data, void **held, uint32_t timeout,
                                    sock_udp_ep_t *remote, sock_udp_aux_rx_t *aux);

static mutex_t _lock = MUTEX_INIT;
static torpor_oscore_t _filter;
static torpor_oscore_t *_usable;
static uint8_t _outgoing[CONFIG_TORPOR_OSCORE_MESSAGE_MAX];

static int _send(const torpor_oscore_path_t *path, const void *datagram, size_t len)
{
    const way_t *way = (const way_t *)path;
    ssize_t sent =
        way->mute ? 0 : sock_udp_send_aux(path->link, datagram, len, way->remote, way->aux);

    return sent < 0 ? sent : 0;
}

torpor_oscore_t *torpor_oscore_acquire(void)
{
    TORPOR_ASSERT_THREAD();
    mutex_lock(&_lock);
    /* Once only: a filter that opened later would lack the key exchange and its peers. */
    if (!_filter.config.send) {
        const torpor_oscore_config_t config = {
            .store = torpor_store_system(),
            .send = _send,
            .reserve = CONFIG_TORPOR_OSCORE_RESERVE,
            .optional = IS_USED(MODULE_TORPOR_OSCORE_OPTIONAL),
            .plain_observers = IS_USED(MODULE_TORPOR_OSCORE_PLAIN_OBSERVERS),
        };
        _filter.config.send = _send;
        _usable = config.store && torpor_oscore_open(&_filter, &config) == 0 ? &_filter : NULL;
    }
    return _usable;
}

void torpor_oscore_release(void)
{
    mutex_unlock(&_lock);
}

void torpor_oscore_endpoint(torpor_endpoint_t *endpoint, const sock_udp_ep_t *from)
{
    memset(endpoint, 0, sizeof(*endpoint));
    endpoint->port = from->port;
#ifdef SOCK_HAS_IPV4
    if (from->family == AF_INET) {
        memset(endpoint->address + IPV4_MAPPED_AT - 2, 0xff, 2);
        memcpy(endpoint->address + IPV4_MAPPED_AT, from->addr.ipv4, sizeof(from->addr.ipv4));
        return;
    }
#endif
    memcpy(endpoint->address, &from->addr, sizeof(from->addr));
}

static uint32_t _now(void)
{
    return IS_USED(MODULE_TORPOR_EDHOC) ? ztimer_now(ZTIMER_MSEC) : 0;
}

ssize_t torpor_oscore_sock_sendv(sock_udp_t *sock, const iolist_t *snips,
                                 const sock_udp_ep_t *remote, sock_udp_aux_tx_t *aux)
{
    way_t way = { .path.link = sock, .remote = remote, .aux = aux };
    sock_udp_ep_t connected;

    if (!remote && sock_udp_get_remote(sock, &connected) < 0) {
        return -ENOTCONN;
    }
    torpor_oscore_endpoint(&way.path.remote, remote ? remote : &connected);

    torpor_oscore_t *filter = torpor_oscore_acquire();
    size_t len = iolist_size(snips);
    size_t wanted = len > sizeof(_outgoing) ? TORPOR_OSCORE_HEAD_MAX : len;
    uint8_t *next = _outgoing;
    for (const iolist_t *snip = snips; wanted > 0; snip = snip->iol_next) {
        size_t part = snip->iol_len < wanted ? snip->iol_len : wanted;
        memcpy(next, snip->iol_base, part);
        next += part;
        wanted -= part;
    }
    int result = filter ? torpor_oscore_output(filter, &way.path, _outgoing, len, _now()) : -EIO;
    torpor_oscore_release();

    if (result == TORPOR_OSCORE_PLAIN) {
        return sock_udp_sendv_aux(sock, snips, remote, aux);
    }
    return result < 0 ? result : (ssize_t)len;
}

ssize_t torpor_oscore_sock_recv_buf(sock_udp_t *sock, void **data, void **held, uint32_t timeout,
                                    sock_udp_ep_t *remote, sock_udp_aux_rx_t *aux)
{
    sock_udp_ep_t sender;

    /* A datagram that the stack gives in pieces fails its check, and no piece passes unseen. */
    if (*held) {
        goto release;
    }
    remote = remote ? remote : &sender;
    ssize_t len = sock_udp_recv_buf_aux(sock, data, held, timeout, remote, aux);
    if (len <= 0) {
        /* A handshake may outlast nanocoap's timer, which must then retransmit and not give up. */
        return len == -EAGAIN ? -ETIMEDOUT : len;
    }

    way_t way = { .path.link = sock, .remote = remote };
#if IS_USED(MODULE_SOCK_AUX_LOCAL)
    sock_udp_aux_tx_t reply = { .flags = SOCK_AUX_SET_LOCAL };
    if (aux) {
        reply.local = aux->local;
        way.aux = &reply;
        way.mute = sock_udp_ep_is_multicast(&aux->local);
    }
#endif
    torpor_oscore_endpoint(&way.path.remote, remote);
    torpor_oscore_t *filter = torpor_oscore_acquire();
    len = filter ? torpor_oscore_input(filter, &way.path, *data, len, _now()) : 0;
    torpor_oscore_release();
    if (len > 0) {
        return len;
    }

release:
    /* Both libraries take a length of 0 for nothing, and wait again. */
    while (*held && sock_udp_recv_buf_aux(sock, data, held, 0, NULL, NULL) > 0) {
    }
    *held = NULL;
    return 0;
}

const char *torpor_oscore_who(const coap_pkt_t *request, const coap_request_ctx_t *context)
{
    (void)context;
#if IS_USED(MODULE_GCOAP_DTLS)
    /* These do not pass the filter, so their tokens say nothing. */
    if (coap_request_ctx_get_tl_type(context) == GCOAP_SOCKET_TYPE_DTLS) {
        return NULL;
    }
#endif
    torpor_oscore_t *filter = torpor_oscore_acquire();
    torpor_bytes_t token = { coap_get_token(request), coap_get_token_len(request) };
    const torpor_oscore_peer_t *peer = filter ? torpor_oscore_requester(filter, token) : NULL;

    torpor_oscore_release();
    return peer ? peer->name : NULL;
}
