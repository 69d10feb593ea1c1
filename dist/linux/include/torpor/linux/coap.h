/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_linux_coap Linux: CoAP on libcoap
 * @ingroup     torpor_coap
 * @{
 *
 * @file
 */

#include <coap3/coap.h>

#include "torpor/coap/exchange.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A client of one server. It connects when first used, and again after a failure. For one thread. */
typedef struct {
    coap_context_t *context;       /**< private */
    coap_session_t *session;       /**< private */
    coap_proto_t protocol;         /**< private */
    char *host;                    /**< private */
    uint16_t port;                 /**< private */
    coap_address_t address;        /**< private: if it has a size, `host` is not looked up again */
    torpor_coap_t request;         /**< private */
    uint64_t sent_at;              /**< when the last request was sent, in ms */
    torpor_coap_pending_t pending; /**< private; libcoap retransmits */
    int result;                    /**< private */
    coap_pdu_t *response;          /**< the last response, or NULL */
} torpor_linux_client_t;

/** Start libcoap, without its own log; ends the program on failure */
coap_context_t *torpor_linux_coap_context(void);

/** Describe @p pdu, which must outlive @p message; false if it has too many options */
bool torpor_linux_coap_read(torpor_coap_t *message, const coap_pdu_t *pdu);

/**
 * @brief   Read a datagram into an empty @p pdu of its size, and describe that
 *
 * @retval  0           done
 * @retval  -EPROTO     it is unusable, and @p message is the reply to send
 * @retval  -EBADMSG    it is unusable, and gets no reply
 */
int torpor_linux_coap_parse(torpor_coap_t *message, coap_pdu_t *pdu, torpor_bytes_t datagram);

/** @p address as the cores take it */
torpor_endpoint_t torpor_linux_coap_endpoint(const coap_address_t *address);

/** Give @p pdu the code, options and payload of @p message; false if they do not fit */
bool torpor_linux_coap_write(coap_pdu_t *pdu, const torpor_coap_t *message);

/** Send @p message with its token; returns its identifier, or `COAP_INVALID_MID` */
coap_mid_t torpor_linux_coap_send(coap_session_t *session, const torpor_coap_t *message);

/** Look up @p host; returns 0 or an error for `gai_strerror` */
int torpor_linux_coap_resolve(coap_address_t *address, const char *host, uint16_t port);

/** Set up a client for a `coap` or `coap+tcp` URI; ends the program if @p uri is neither */
torpor_coap_client_t torpor_linux_client_open(torpor_linux_client_t *client, const char *uri);

/** Send @p request; @ref torpor_linux_client_wait gives the outcome */
void torpor_linux_client_send(torpor_linux_client_t *client, const torpor_coap_t *request);

/** Wait as `coap_io_process` does; returns `-EINPROGRESS`, or as @ref torpor_coap_client_t::exchange */
int torpor_linux_client_wait(torpor_linux_client_t *client, torpor_coap_t *response,
                             uint32_t wait_ms);

/** Release what @ref torpor_linux_client_open made */
void torpor_linux_client_close(torpor_linux_client_t *client);

#ifdef __cplusplus
}
#endif

/** @} */
