/*
 * SPDX-License-Identifier: MIT
 */

/* The engine's thread. */

#include <errno.h>

#include "backend.h"
#include "log.h"
#include "net/gnrc.h"
#include "net/gnrc/tcp.h"
#include "random.h"
#include "thread.h"
#include "torpor/base/riot.h"
#include "torpor/crypto/rng.h"
#include "torpor/tcp/sock.h"
#include "ztimer.h"

#if IS_USED(MODULE_TORPOR_STORE)
#  include "torpor/tcp/cookies.h"
#endif

#define SEGMENTS   (IS_USED(MODULE_TORPOR_TCP_WINDOW) ? CONFIG_TORPOR_TCP_WINDOW_SEGMENTS : 1)
#define QUEUE_SIZE (SEGMENTS > 1 ? 16 : 8)

enum {
    MESSAGE_REQUEST = 0x7c90,
    MESSAGE_TIMER,
};

static_assert(CONFIG_TORPOR_TCP_MSS <= TORPOR_TCP_MSS_MAX,
              "an MSS above 1220 makes datagrams of more than 1280 bytes");
static_assert(CONFIG_TORPOR_TCP_MSS >= TORPOR_TCP_MSS_MIN, "the MSS must be at least 64");
static_assert(CONFIG_TORPOR_TCP_WINDOW_SEGMENTS >= TORPOR_TCP_WINDOW_SEGMENTS_MIN,
              "fast retransmit needs five segments; for one, leave out torpor_tcp_window");
static_assert(SEGMENTS <= UINT8_MAX && SEGMENTS * CONFIG_TORPOR_TCP_MSS <= UINT16_MAX,
              "the window must not exceed 255 segments or 65535 bytes");
static_assert(CONFIG_TORPOR_TCP_ACK_HOLD_MS <= TORPOR_TCP_ACK_HOLD_MAX_MS,
              "an ACK must be held for less than 500 ms");
static_assert(CONFIG_TORPOR_TCP_TIMEOUT_MS > 0 && CONFIG_TORPOR_TCP_TIMEOUT_MS <= INT32_MAX,
              "the timeout must be from 1 ms to 24 days");
static_assert(CONFIG_TORPOR_TCP_KEEPALIVE_MS >= TORPOR_TCP_KEEPALIVE_MIN_MS &&
                  CONFIG_TORPOR_TCP_KEEPALIVE_MS <= INT32_MAX,
              "keep-alive must wait from two hours to 24 days; for less, use torpor_tcp_heartbeat");
static_assert(CONFIG_TORPOR_TCP_CONNECTIONS > 0 && CONFIG_TORPOR_TCP_COOKIES > 0 &&
                  CONFIG_TORPOR_TCP_LISTENERS > 0,
              "there must be room for a connection, a cookie and a listener");

backend_t torpor_tcp_backend;

static kernel_pid_t pid;
static request_t *pending;

static void start(const uint8_t secret[TORPOR_TCP_SECRET_SIZE])
{
    static const torpor_tcp_config_t config = {
        .features = TORPOR_TCP_BUILT & ~TORPOR_TCP_NO_DELAY,
        .segments = SEGMENTS,
        .mss = CONFIG_TORPOR_TCP_MSS,
        .ack_hold_ms = CONFIG_TORPOR_TCP_ACK_HOLD_MS,
        .timeout_ms = CONFIG_TORPOR_TCP_TIMEOUT_MS,
        .keepalive_ms = CONFIG_TORPOR_TCP_KEEPALIVE_MS,
        .tail_probe_ms = CONFIG_TORPOR_TCP_TAIL_PROBE_MS,
    };
    static uint8_t buffers[TORPOR_TCP_BUFFERS_SIZE(CONFIG_TORPOR_TCP_CONNECTIONS, SEGMENTS,
                                                   CONFIG_TORPOR_TCP_MSS)];
    backend_t *backend = &torpor_tcp_backend;

    torpor_tcp_init(&backend->engine, &config, backend->conns, ARRAY_SIZE(backend->conns), buffers,
                    secret);
#if IS_USED(MODULE_TORPOR_STORE)
    torpor_store_t *store = IS_USED(MODULE_TORPOR_TCP_FAST_OPEN) ? torpor_store_system() : NULL;
    if (store) {
        torpor_tcp_cookies_load(&backend->engine, store);
    }
#endif
}

int torpor_tcp_backend_start(void)
{
    uint8_t secret[TORPOR_TCP_SECRET_SIZE];

    if (torpor_tcp_backend.engine.conns) {
        return 0;
    }
    if (IS_USED(MODULE_TORPOR_TCP_WEAK_RANDOM)) {
        random_bytes(secret, sizeof(secret));
    }
    else if (torpor_rng_read(torpor_rng_system(), secret, sizeof(secret)) < 0) {
        LOG_ERROR("tcp: no entropy\n");
        return -EPERM;
    }
    start(secret);
    torpor_wipe(secret, sizeof(secret));
    return 0;
}

static int attempt_seed(request_t *request)
{
    if (torpor_tcp_backend.engine.conns) {
        return -EALREADY;
    }
    start(request->data);
    return 0;
}

int torpor_tcp_sock_seed(const uint8_t secret[TORPOR_TCP_SECRET_SIZE])
{
    return torpor_tcp_request(NULL, (void *)secret, 0, 0, attempt_seed);
}

int torpor_tcp_request(sock_tcp_t *sock, void *data, size_t len, uint32_t timeout_us,
                       attempt_t attempt)
{
    request_t request;
    msg_t message = { .type = MESSAGE_REQUEST, .content.ptr = &request };

    TORPOR_ASSERT_THREAD();
    request.attempt = attempt;
    request.sock = sock;
    request.data = data;
    request.len = len;
    request.timeout_us = timeout_us;
    mutex_init_locked(&request.done);
    msg_send(&message, pid);
    mutex_lock(&request.done);
    return request.result;
}

static void enqueue(request_t *request)
{
    /* Rounded up, and the clock may be about to tick. */
    request->deadline = torpor_tcp_backend.now + request->timeout_us / US_PER_MS + 2;
    request->next = pending;
    pending = request;
}

/* Returns the milliseconds until the next request's time is up. */
static uint32_t attempt_pending(void)
{
    uint32_t idle_ms = TORPOR_TCP_FOREVER;

    for (request_t **link = &pending; *link;) {
        request_t *request = *link;
        uint32_t left = request->timeout_us == SOCK_NO_TIMEOUT ?
                            TORPOR_TCP_FOREVER :
                            request->deadline - torpor_tcp_backend.now;
        request->conn = torpor_tcp_conn_of(request->sock);
        request->result = request->attempt(request);
        if (request->result == -EAGAIN && request->timeout_us != 0) {
            if (request->timeout_us == SOCK_NO_TIMEOUT || (int32_t)left > 0) {
                idle_ms = MIN(idle_ms, left);
                link = &request->next;
                continue;
            }
            request->result = -ETIMEDOUT;
        }
        *link = request->next;
        mutex_unlock(&request->done);
    }
    return idle_ms;
}

/*
 * Requests go before each segment, so that a waiting reader opens the window before it is
 * announced. They go after the last poll too, in which a connection may have timed out.
 */
static uint32_t work(void)
{
    backend_t *backend = &torpor_tcp_backend;
    torpor_tcp_segment_t segment;

    for (bool was_quiet = false;;) {
        uint32_t idle_ms = attempt_pending();
        if (torpor_tcp_poll(&backend->engine, backend->now, &segment)) {
            torpor_tcp_gnrc_send(&segment);
            backend->now = ztimer_now(ZTIMER_MSEC);
            was_quiet = false;
        }
        else if (was_quiet) {
            uint32_t engine_idle_ms = torpor_tcp_idle_ms(&backend->engine);
            return MIN(idle_ms, engine_idle_ms);
        }
        else {
            was_quiet = true;
        }
    }
}

static void *run(void *unused)
{
    static msg_t queue[QUEUE_SIZE];
    static msg_t expiry;
    static ztimer_t timer;
    static gnrc_netreg_entry_t entry;

    msg_init_queue(queue, QUEUE_SIZE);
    expiry.type = MESSAGE_TIMER;
    gnrc_netreg_entry_init_pid(&entry, GNRC_NETREG_DEMUX_CTX_ALL, pid);
    gnrc_netreg_register(GNRC_NETTYPE_TCP, &entry);
    ztimer_acquire(ZTIMER_MSEC);
    while (true) {
        msg_t message;
        msg_receive(&message);
        ztimer_remove(ZTIMER_MSEC, &timer);
        torpor_tcp_backend.now = ztimer_now(ZTIMER_MSEC);
        if (message.type == MESSAGE_REQUEST) {
            enqueue(message.content.ptr);
        }
        else if (message.type == GNRC_NETAPI_MSG_TYPE_RCV) {
            torpor_tcp_gnrc_receive(message.content.ptr);
        }
        uint32_t idle_ms = work();
        if (idle_ms != TORPOR_TCP_FOREVER) {
            ztimer_set_msg(ZTIMER_MSEC, &timer, idle_ms, &expiry, pid);
        }
    }
    return unused;
}

/* RIOT's auto-init calls this. Were stock GNRC TCP linked too, the name would be defined twice. */
int gnrc_tcp_init(void)
{
    static char stack[TORPOR_TCP_STACK_SIZE];

    pid = thread_create(stack, sizeof(stack), TORPOR_TCP_PRIORITY, THREAD_CREATE_WOUT_YIELD, run,
                        NULL, "tcp");
    thread_yield_higher();
    return pid;
}
