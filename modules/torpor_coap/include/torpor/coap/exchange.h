/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_coap
 * @{
 *
 * @file
 * @brief       CoAP's message layer without I/O (RFC 7252, 4). Times are milliseconds, and may wrap.
 *
 * Any thread may call, with structs of its own. All members may be read.
 */

#include "torpor/coap.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A message that awaits its answer. Set `id` when sending; the rest may be read. */
typedef struct {
    uint32_t due;        /**< when the wait ends */
    uint32_t patience;   /**< how long it is; 0 if nothing is awaited */
    uint16_t id;         /**< the Message ID */
    uint8_t retransmits; /**< that are left */
    bool acknowledged;   /**< the response will come separately */
} torpor_coap_pending_t;

/** The type of @p message, as its header gives it */
static inline uint8_t torpor_coap_type(const torpor_coap_t *message)
{
    return message->reply ? message->reply : (uint8_t)!message->confirmable;
}

/** Whether the code of @p message is a method */
static inline bool torpor_coap_is_request(const torpor_coap_t *message)
{
    return message->code != TORPOR_COAP_EMPTY && message->code < TORPOR_COAP_CODE(1, 0);
}

/** Give @p message the @p type and the @p id of its header */
void torpor_coap_set_header(torpor_coap_t *message, uint8_t type, uint16_t id);

/** Begin to wait, at first for @p patience, after sending a message */
void torpor_coap_pending_start(torpor_coap_pending_t *pending, uint8_t retransmits,
                               uint32_t patience, uint32_t now);

/**
 * @return  how long to wait before asking again
 * @retval  0           send the message again now
 * @retval  -ETIMEDOUT  give up
 */
int32_t torpor_coap_pending_poll(torpor_coap_pending_t *pending, uint32_t now);

/**
 * @brief   Judge a @p message from the server. An empty ACK moves the end of the wait to @p limit.
 *
 * @retval  0               it is the response to @p request
 * @retval  -ECONNREFUSED   it resets the request
 * @retval  -EINPROGRESS    neither
 */
int torpor_coap_pending_take(torpor_coap_pending_t *pending, const torpor_coap_t *request,
                             const torpor_coap_t *message, uint32_t limit);

#ifdef __cplusplus
}
#endif

/** @} */
