/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>

#include "torpor/coap/exchange.h"

void torpor_coap_set_header(torpor_coap_t *message, uint8_t type, uint16_t id)
{
    message->confirmable = type == TORPOR_COAP_CON;
    message->reply = type >= TORPOR_COAP_ACK ? type : 0;
    message->id = id;
    message->numbered = true;
}

void torpor_coap_pending_start(torpor_coap_pending_t *pending, uint8_t retransmits,
                               uint32_t patience, uint32_t now)
{
    *pending = (torpor_coap_pending_t){ now + patience, patience, pending->id, retransmits, false };
}

int32_t torpor_coap_pending_poll(torpor_coap_pending_t *pending, uint32_t now)
{
    uint32_t left = torpor_time_left(now, pending->due);

    if (left > 0 || pending->acknowledged || pending->retransmits == 0) {
        return left > 0 ? (int32_t)left : -ETIMEDOUT;
    }
    torpor_coap_pending_start(pending, pending->retransmits - 1,
                              torpor_backoff(pending->patience, 1, INT32_MAX), now);
    return 0;
}

int torpor_coap_pending_take(torpor_coap_pending_t *pending, const torpor_coap_t *request,
                             const torpor_coap_t *message, uint32_t limit)
{
    if (message->reply && message->id != pending->id) {
        return -EINPROGRESS;
    }
    if (message->reply == TORPOR_COAP_RST) {
        return -ECONNREFUSED;
    }
    if (message->code >= TORPOR_COAP_CODE(2, 0) &&
        torpor_bytes_equal((torpor_bytes_t){ message->token, message->token_len }, request->token,
                           request->token_len)) {
        return 0;
    }
    if (message->reply && request->confirmable && !pending->acknowledged) {
        pending->acknowledged = true;
        pending->due = limit;
    }
    return -EINPROGRESS;
}
