/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_tcp TCP for constrained networks
 * @ingroup     torpor
 * @brief       A TCP engine (RFC 9293) that follows the constrained-network profile
 *
 * RIOT applications use `sock_tcp` and @ref torpor_tcp_sock. This is the core beneath them.
 *
 * No call blocks or sends. After any call, take segments from @ref torpor_tcp_poll until it has
 * none, then sleep for @ref torpor_tcp_idle_ms or until a segment arrives. Times are milliseconds
 * on a clock that may wrap. An engine has no lock, so one thread at a time may call it.
 * All members of a datagram are public.
 * @{
 *
 * @file
 */

#include "torpor/tcp/types.h"

#ifdef __cplusplus
extern "C" {
#endif

/** What @ref torpor_tcp_idle_ms returns when no timer runs */
#define TORPOR_TCP_FOREVER UINT32_MAX

/** Bytes of buffer that an engine needs */
#define TORPOR_TCP_BUFFERS_SIZE(connections, segments, mss) (2 * (connections) * (segments) * (mss))

/** Values of the IPv6 header's ECN field */
enum {
    TORPOR_TCP_NOT_ECT = 0, /**< the sender does not use ECN */
    TORPOR_TCP_ECT_0 = 2,   /**< it does */
    TORPOR_TCP_CE = 3,      /**< a router saw congestion */
};

/** The payload of an IPv6 datagram that has arrived */
typedef struct {
    uint8_t ecn;                /**< its ECN field */
    uint16_t netif;             /**< the interface, or 0 */
    const uint8_t *source;      /**< the sender's address */
    const uint8_t *destination; /**< our address */
    const uint8_t *data;        /**< TCP header and data */
    size_t len;                 /**< their length */
} torpor_tcp_datagram_t;

/**
 * @name    Driving the engine
 * @{
 */

/** Why @p config cannot be used, or NULL if it can */
const char *torpor_tcp_config_problem(const torpor_tcp_config_t *config);

/**
 * @brief   Start an engine
 *
 * @pre     @ref torpor_tcp_config_problem finds none
 *
 * @param[out] tcp      the engine
 * @param[in] config    copied
 * @param[out] conns    room for its connections
 * @param[in] count     how many
 * @param[out] buffers  @ref TORPOR_TCP_BUFFERS_SIZE bytes
 * @param[in] secret    random bytes, from which come initial numbers, ports and cookies
 */
void torpor_tcp_init(torpor_tcp_t *tcp, const torpor_tcp_config_t *config, torpor_tcp_conn_t *conns,
                     size_t count, uint8_t *buffers, const uint8_t secret[TORPOR_TCP_SECRET_SIZE]);

/**
 * @brief   Hand in a datagram
 *
 * @retval  0           it was a well-formed segment
 * @retval  -EBADMSG    it is too short, its checksum is wrong, or it names a group or no sender
 */
int torpor_tcp_input(torpor_tcp_t *tcp, uint32_t now, const torpor_tcp_datagram_t *datagram);

/** Run the timers, and describe the next segment to send if there is one. Encode it at once. */
bool torpor_tcp_poll(torpor_tcp_t *tcp, uint32_t now, torpor_tcp_segment_t *segment);

/** Milliseconds from the last poll until the next is due, or @ref TORPOR_TCP_FOREVER */
uint32_t torpor_tcp_idle_ms(const torpor_tcp_t *tcp);

/** Bytes that @ref torpor_tcp_encode writes */
static inline size_t torpor_tcp_segment_size(const torpor_tcp_segment_t *segment)
{
    return TORPOR_TCP_HEADER_SIZE + segment->options_len + segment->len;
}

/** Write a segment, all but its checksum */
void torpor_tcp_encode(const torpor_tcp_segment_t *segment, uint8_t *out);

/** Fill in the checksum of an encoded segment, once its source address is known */
void torpor_tcp_set_checksum(uint8_t *segment, size_t len, const uint8_t *source,
                             const uint8_t *destination);

/** @} */

/**
 * @name    Opening and closing
 * @{
 */

/**
 * @brief   Begin to open a connection
 *
 * With @p fast_open, data written before the next poll rides in the SYN if the server's cookie is
 * known. The server may then receive that data twice.
 *
 * @param[in,out] tcp   the engine
 * @param[in] now       the time
 * @param[in] path      the peer; a local port of 0 picks an unpredictable one
 * @param[in] fast_open whether to use Fast Open, if it is configured
 * @param[out] conn     the caller's until @ref torpor_tcp_close
 *
 * @retval  0           begun; see @ref torpor_tcp_opened
 * @retval  -EINVAL     the peer's address is unspecified or a group's, or its port is 0
 * @retval  -EADDRINUSE the application has a connection between these ends
 * @retval  -EAGAIN     a connection that is still closing is in the way
 * @retval  -ENOMEM     all connections are in use
 */
int torpor_tcp_connect(torpor_tcp_t *tcp, uint32_t now, const torpor_tcp_path_t *path,
                       bool fast_open, torpor_tcp_conn_t **conn);

/**
 * @brief   How the handshake went
 *
 * @retval  0               it is complete
 * @retval  -EAGAIN         it goes on
 * @retval  -ECONNREFUSED   the peer refused
 * @retval  -ETIMEDOUT      the peer did not answer
 * @retval  -ECONNRESET     the peer has since reset the connection
 */
int torpor_tcp_opened(const torpor_tcp_conn_t *conn);

/**
 * @brief   Take connections on a port. The engine keeps @p listener until told to stop.
 *
 * @retval  0           listening
 * @retval  -EADDRINUSE another listener has the port
 */
int torpor_tcp_listen(torpor_tcp_t *tcp, torpor_tcp_listener_t *listener);

/** The connection that has waited longest, or NULL. It is the caller's until closed. */
torpor_tcp_conn_t *torpor_tcp_accept(torpor_tcp_t *tcp, torpor_tcp_listener_t *listener);

/** Stop listening, and reset the connections that were not accepted */
void torpor_tcp_stop_listening(torpor_tcp_t *tcp, torpor_tcp_listener_t *listener);

/** End our half of the stream after the data already written; reading goes on */
void torpor_tcp_shutdown(torpor_tcp_conn_t *conn);

/**
 * @brief   Give a connection back. The engine delivers what was written, then closes.
 *
 * If data from the peer goes unread, the peer gets a reset once it has all of ours.
 */
void torpor_tcp_close(torpor_tcp_conn_t *conn);

/** Whether a connection that was given back is still closing; TIME-WAIT does not count */
bool torpor_tcp_closing(const torpor_tcp_t *tcp);

/** Reset a connection at once. It must still be closed. */
void torpor_tcp_abort(torpor_tcp_conn_t *conn);

/** As @ref torpor_tcp_abort, but send nothing: for when our address is no longer ours */
void torpor_tcp_forget(torpor_tcp_conn_t *conn);

/** @} */

/**
 * @name    Data
 * @{
 */

/**
 * @brief   Queue as much of @p data as fits
 *
 * @return              the number of bytes taken
 * @retval  -EAGAIN     the buffer is full
 * @retval  -EPIPE      our half of the stream has ended
 * @retval  <0          why the connection failed, as for @ref torpor_tcp_read
 */
int32_t torpor_tcp_write(torpor_tcp_conn_t *conn, const void *data, size_t len);

/**
 * @brief   Take up to @p size bytes that have arrived
 *
 * @return                  the number of bytes
 * @retval  0               the peer has ended the stream, and every byte of it was read
 * @retval  -EAGAIN         nothing yet
 * @retval  -ECONNRESET     the peer reset the connection
 * @retval  -ECONNABORTED   the peer stopped answering, or @ref torpor_tcp_abort was called
 * @retval  <0              why the handshake failed
 */
int32_t torpor_tcp_read(torpor_tcp_conn_t *conn, void *buf, size_t size);

/**
 * @brief   Whether the peer has acknowledged all that was written, and our FIN if there is one
 *
 * @retval  0       it has
 * @retval  -EAGAIN not yet
 * @retval  <0      it never will: why the connection failed
 */
int torpor_tcp_delivered(const torpor_tcp_conn_t *conn);

/** Whether an ACK is due or held back, so that the radio is needed once more */
bool torpor_tcp_owes_ack(const torpor_tcp_conn_t *conn);

/** Turn the Nagle algorithm off or on. It matters only with a window of several segments. */
void torpor_tcp_set_no_delay(torpor_tcp_conn_t *conn, bool no_delay);

/**
 * @brief   Turn keep-alive on or off; it starts as the engine's features say
 *
 * @retval  0           done
 * @retval  -ENOTSUP    keep-alive was not built
 */
int torpor_tcp_set_keepalive(torpor_tcp_conn_t *conn, bool on);

/**
 * @brief   Write @p message into the stream whenever nothing was sent for @p interval_ms
 *
 * The peer's application reads it, so it must be a message of that protocol, such as a CoAP Ping.
 * Write your own messages whole, or a heartbeat may land inside one.
 *
 * @param[in,out] conn      the connection
 * @param[in] interval_ms   0 stops the heartbeat
 * @param[in] message       not copied
 * @param[in] len           its length
 *
 * @retval  0           done
 * @retval  -EINVAL     the message is empty or exceeds a window, or the interval 24 days
 * @retval  -ENOTSUP    the heartbeat was not built
 */
int torpor_tcp_set_heartbeat(torpor_tcp_conn_t *conn, uint32_t interval_ms, const void *message,
                             size_t len);

/** @} */

/** A state's name in RFC 9293 */
const char *torpor_tcp_state_name(torpor_tcp_state_t state);

#ifdef __cplusplus
}
#endif

/** @} */
