/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "auto_init_utils.h"
#include "event/timeout.h"
#include "log.h"
#include "mutex.h"
#include "net/sock/async/event.h"
#include "net/sock/udp.h"
#include "shell.h"
#include "thread.h"
#include "torpor/base/riot.h"
#include "torpor/ike/command.h"
#include "torpor/ike/riot.h"
#include "torpor/ipsec/riot.h"

#ifndef TORPOR_IKE_STACK_SIZE
#  define TORPOR_IKE_STACK_SIZE (THREAD_STACKSIZE_DEFAULT + 1792)
#endif

/* Key agreement takes seconds on a small board, and must not hold up the application. */
#ifndef TORPOR_IKE_PRIO
#  define TORPOR_IKE_PRIO (THREAD_PRIORITY_MAIN + 1)
#endif

/* After the interfaces and their static addresses. */
#define AUTO_INIT_PRIO_TORPOR_IKE 1900

static void _poll(event_t *event);

static const uint16_t _ports[] = { TORPOR_PORT_IKE, TORPOR_PORT_ENCAPSULATION };
static sock_udp_t _socks[ARRAY_SIZE(_ports)];
static torpor_ike_t _ike;
static mutex_t _mutex;
static event_queue_t _queue;
static event_t _due = { .handler = _poll };
static event_timeout_t _timeout;

static void _wake(void)
{
    event_post(&_queue, &_due);
}

torpor_ike_t *torpor_ike_acquire(void)
{
    TORPOR_ASSERT_THREAD();
    mutex_lock(&_mutex);
    return &_ike;
}

void torpor_ike_release(void)
{
    mutex_unlock(&_mutex);
    _wake();
}

static void _poll(event_t *event)
{
    (void)event;
    mutex_lock(&_mutex);
    uint32_t delay = torpor_ike_poll(&_ike, ztimer_now(ZTIMER_MSEC));
    mutex_unlock(&_mutex);

    event_timeout_clear(&_timeout);
    if (delay != TORPOR_IKE_NEVER) {
        event_timeout_set(&_timeout, delay);
    }
}

static void _on_datagram(sock_udp_t *sock, sock_async_flags_t flags, void *port)
{
    sock_udp_ep_t remote;
    void *data;
    void *buffer = NULL;
    ssize_t len;

    if (!(flags & SOCK_ASYNC_MSG_RECV)) {
        return;
    }
    /* GNRC hands over a datagram in one piece, and frees it in the call that returns 0. */
    while ((len = sock_udp_recv_buf(sock, &data, &buffer, 0, &remote)) >= 0) {
        if (len > 0) {
            torpor_ike_receive(torpor_ike_acquire(), ztimer_now(ZTIMER_MSEC), remote.addr.ipv6,
                               *(const uint16_t *)port, data, len);
            torpor_ike_release();
        }
    }
}

static void _send(void *context, const torpor_ike_path_t *path, uint16_t port,
                  const uint8_t *message, size_t len)
{
    sock_udp_ep_t remote = { .family = AF_INET6, .port = port };
    sock_udp_aux_tx_t aux = { .flags = SOCK_AUX_SET_LOCAL, .local = remote };

    (void)context;
    memcpy(remote.addr.ipv6, path->remote, TORPOR_ADDRESS_SIZE);
    memcpy(aux.local.addr.ipv6, path->local, TORPOR_ADDRESS_SIZE);
    sock_udp_send_aux(&_socks[port != _ports[0]], message, len, &remote, &aux);
}

static bool _find_local(void *context, torpor_ike_path_t *path)
{
    (void)context;
    return torpor_ipsec_source(path->local, path->remote);
}

static void _report(void *context, torpor_ike_event_t event)
{
    (void)context;
    LOG_INFO("ike: %s\n", torpor_ike_event_text(event));
    if (event == TORPOR_IKE_ESTABLISHED || event == TORPOR_IKE_NO_ANSWER) {
        torpor_ipsec_flush(event == TORPOR_IKE_ESTABLISHED);
    }
}

static void *_serve(void *argument)
{
    (void)argument;
#if IS_USED(MODULE_GNRC_NETERR)
    /* GNRC reports on each snip sent, and would wait for us with the packet buffer locked. */
    static msg_t reports[8];
    msg_init_queue(reports, ARRAY_SIZE(reports));
#endif
    event_queue_claim(&_queue);
    event_loop(&_queue);
    return NULL;
}

static void auto_init_torpor_ike(void)
{
    static const torpor_ike_host_t host = {
        .send = _send, .find_local = _find_local, .report = _report, .lock = torpor_ipsec_lock
    };
    static char stack[TORPOR_IKE_STACK_SIZE];

    event_queue_init_detached(&_queue);
    event_timeout_ztimer_init(&_timeout, ZTIMER_MSEC, &_queue, &_due);
    ztimer_acquire(ZTIMER_MSEC);
    for (size_t i = 0; i < ARRAY_SIZE(_ports); i++) {
        sock_udp_create(&_socks[i], &(sock_udp_ep_t){ .family = AF_INET6, .port = _ports[i] }, NULL,
                        0);
        sock_udp_event_init(&_socks[i], &_queue, _on_datagram, (void *)&_ports[i]);
    }
    torpor_ipsec_watch(_wake);
    if (torpor_ike_open(&_ike, torpor_ipsec_acquire(), &host) != 0) {
        LOG_ERROR("ike: cannot use the stored settings\n");
    }
    torpor_ipsec_release();
    thread_create(stack, sizeof(stack), TORPOR_IKE_PRIO, 0, _serve, NULL, "ike");
}

AUTO_INIT(auto_init_torpor_ike, AUTO_INIT_PRIO_TORPOR_IKE);

#if IS_USED(MODULE_SHELL_CMD_TORPOR_IPSEC)
static int _command(int argc, char **argv)
{
    int status = torpor_ike_command(torpor_ike_acquire(), &torpor_riot_console, argc, argv);

    torpor_ike_release();
    return status;
}

SHELL_COMMAND(ike, "Show and set the key exchange", _command);
#endif
