/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_tcp_sock TCP: beyond sock_tcp
 * @ingroup     torpor_tcp
 * @brief       What the engine offers on RIOT that `sock_tcp` has no call for
 *
 * Timeouts are in microseconds and may be `SOCK_NO_TIMEOUT`, as in `sock_tcp`. A call that takes a
 * sock returns -ENOTCONN if the sock has no connection. Any thread may call these and `sock_tcp`,
 * but no interrupt. No member of a sock or a queue may be read.
 * @{
 *
 * @file
 */

#include "net/sock/tcp.h"
#include "torpor/base.h"
#include "torpor/tcp.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Stack of the engine's thread, which also seeds the generator and stores cookies */
#ifndef TORPOR_TCP_STACK_SIZE
#  define TORPOR_TCP_STACK_SIZE (THREAD_STACKSIZE_DEFAULT + THREAD_EXTRA_STACKSIZE_PRINTF)
#endif

/** Priority of the engine's thread */
#ifndef TORPOR_TCP_PRIORITY
#  define TORPOR_TCP_PRIORITY (THREAD_PRIORITY_MAIN - 2)
#endif

/** A flag for `sock_tcp_listen`: with `torpor_tcp_fast_open`, take data that comes in a SYN */
#define TORPOR_TCP_SOCK_FAST_OPEN 0x4000

/**
 * @brief   Supply the engine's secret from entropy of your own, before the first connect or listen
 *
 * Without this call the secret comes from @ref torpor_rng_system. If that has no seed, connecting
 * and listening fail with -EPERM.
 *
 * @param[in] secret    unpredictable, and new at every boot
 *
 * @retval  0           taken
 * @retval  -EALREADY   the engine has a secret
 */
int torpor_tcp_sock_seed(const uint8_t secret[TORPOR_TCP_SECRET_SIZE]);

/**
 * @brief   Connect within a time limit, and write a first message
 *
 * With `torpor_tcp_fast_open` the message rides in the SYN once the server's cookie is known, and
 * the server may then receive it twice. With `torpor_store` too, cookies outlast a reboot.
 *
 * @retval  0           connected, and all of @p data is queued
 * @retval  -ETIMEDOUT  @p timeout has passed
 * @retval  <0          as for `sock_tcp_connect`
 */
int torpor_tcp_sock_connect(sock_tcp_t *sock, const sock_tcp_ep_t *remote, const void *data,
                            size_t len, uint32_t timeout);

/**
 * @brief   Queue bytes within a time limit
 *
 * Afterwards @p rest holds the bytes that were not queued, and may be passed again.
 *
 * @retval  0           all are queued
 * @retval  -ETIMEDOUT  @p timeout has passed; -EAGAIN if it was 0
 * @retval  <0          as for `sock_tcp_write`
 */
int torpor_tcp_sock_queue(sock_tcp_t *sock, torpor_bytes_t *rest, uint32_t timeout);

/** The same for a caller that aborts after a timeout, and so need not know how much was queued */
int torpor_tcp_sock_write(sock_tcp_t *sock, const void *data, size_t len, uint32_t timeout);

/**
 * @brief   Wait until each end has acknowledged all that the other sent, so the radio may sleep
 *
 * @retval  0           they have
 * @retval  -ETIMEDOUT  @p timeout has passed; -EAGAIN if it was 0
 * @retval  <0          why the connection failed
 */
int torpor_tcp_sock_flush(sock_tcp_t *sock, uint32_t timeout);

/**
 * @brief   Wait until every disconnected sock has finished closing, before a sleep that loses RAM
 *
 * @retval  0           none has anything left to send or to wait for but a stray segment
 * @retval  -ETIMEDOUT  @p timeout has passed; -EAGAIN if it was 0
 */
int torpor_tcp_sock_drain(uint32_t timeout);

/** Disconnect with a reset, dropping whatever is unsent. Nothing is left to keep the node awake. */
void torpor_tcp_sock_abort(sock_tcp_t *sock);

/** Disconnect without sending anything: for when the sock's address is no longer ours */
void torpor_tcp_sock_forget(sock_tcp_t *sock);

/** End our half of the stream; reading goes on */
int torpor_tcp_sock_shutdown(sock_tcp_t *sock);

/** Copy the connection's counters */
int torpor_tcp_sock_stats(sock_tcp_t *sock, torpor_tcp_stats_t *stats);

/** See @ref torpor_tcp_set_no_delay */
int torpor_tcp_sock_set_no_delay(sock_tcp_t *sock, bool no_delay);

/** See @ref torpor_tcp_set_keepalive */
int torpor_tcp_sock_set_keepalive(sock_tcp_t *sock, bool on);

/** See @ref torpor_tcp_set_heartbeat */
int torpor_tcp_sock_set_heartbeat(sock_tcp_t *sock, uint32_t interval_ms, const void *message,
                                  size_t len);

#ifdef __cplusplus
}
#endif

/** @} */
