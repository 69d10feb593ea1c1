/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_coap_udp CoAP over UDP on RIOT
 * @ingroup     torpor_coap
 * @brief       Messages as datagrams, on nanocoap and `sock_udp` (module `torpor_coap_udp`)
 *
 * Received messages stay in the network stack's buffer, so this needs none of its own. One thread
 * at a time may use a socket or a client, and no interrupt.
 * @{
 *
 * @file
 */

#include "net/coap.h"
#include "net/sock/udp.h"
#include "torpor/coap/exchange.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Room for the header, the token and the options of a message that is sent */
#define TORPOR_COAP_HEAD_MAX 176

/** What the message layer knows of a message */
typedef struct {
    sock_udp_ep_t remote; /**< the other end */
#if defined(MODULE_SOCK_AUX_LOCAL) || defined(DOXYGEN)
    sock_udp_ep_t local; /**< this end; all zero lets the stack choose */
#endif
    void *held;   /**< the stack's buffer, for a received message */
    uint16_t id;  /**< the Message ID */
    uint8_t type; /**< a `COAP_TYPE_` value */
} torpor_datagram_t;

/** A client. Fill in the first members and create the socket, with the server as its remote. */
typedef struct {
    sock_udp_t sock;     /**< to the server */
    uint8_t retransmits; /**< of a confirmable request */
    /** Optional: takes a response to no pending request; false if nobody wants it */
    bool (*notified)(void *context, const torpor_coap_t *message);
    void *context; /**< passed to notified */
    void *held;    /**< private: the buffer of the last response */
} torpor_udp_client_t;

/** A new Message ID */
uint16_t torpor_datagram_id(void);

/** The first wait for an acknowledgement in milliseconds, with its random part (RFC 7252, 4.2) */
uint32_t torpor_datagram_patience(void);

/**
 * @brief   Write all of @p message but its payload, or an empty message if it is NULL
 *
 * @return  the length in @p head
 * @retval  -EOVERFLOW  the options are too long
 */
int torpor_datagram_head(uint8_t head[TORPOR_COAP_HEAD_MAX], const torpor_datagram_t *datagram,
                         const torpor_coap_t *message);

/** Send @p bytes, which are a whole message; returns 0 or the socket's error */
int torpor_datagram_send_raw(sock_udp_t *sock, const torpor_datagram_t *datagram,
                             const iolist_t *bytes);

/** Send @p message, or an empty one if it is NULL; returns 0 or a negative errno */
int torpor_datagram_send(sock_udp_t *sock, const torpor_datagram_t *datagram,
                         const torpor_coap_t *message);

/** Read a whole message, and set the type and ID in @p datagram; returns 0 or `-EBADMSG` */
int torpor_datagram_parse(torpor_datagram_t *datagram, torpor_coap_t *message, uint8_t *data,
                          size_t len);

/**
 * @brief   Wait up to @p timeout_ms, or half an hour, for one datagram
 *
 * @retval  0           @p message is valid until @ref torpor_datagram_release
 * @retval  -EBADMSG    it was malformed; if it was confirmable, it has been reset
 * @retval  <0          nothing came, or the socket's error
 */
int torpor_datagram_receive(sock_udp_t *sock, torpor_datagram_t *datagram, torpor_coap_t *message,
                            uint32_t timeout_ms);

/** Give the buffer at @p held back to the stack, if there is one */
void torpor_datagram_release(sock_udp_t *sock, void **held);

/**
 * @brief   A @ref torpor_coap_client_t::exchange, whose context is a @ref torpor_udp_client_t
 *
 * @retval  -ETIMEDOUT      no response
 * @retval  -ECONNREFUSED   the server reset the request
 */
int torpor_udp_exchange(void *client, const torpor_coap_t *request, torpor_coap_t *response);

/** Wait up to @p timeout_ms for one message, and pass it to `notified` if it is a response */
void torpor_udp_listen(torpor_udp_client_t *client, uint32_t timeout_ms);

#ifdef __cplusplus
}
#endif

/** @} */
