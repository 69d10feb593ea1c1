/*
 * SPDX-License-Identifier: MIT
 */

/* What all requests share: options, and block-wise transfer in both directions (RFC 7959). */

#include <string.h>

#include "internal.h"

#define UPLOAD_MAX     ((size_t)4 * CONFIG_TORPOR_BROKER_BLOCK_SIZE)
#define UPLOAD_SECONDS 100 /* a client's retransmissions of one block take up to 93 s */

static bool _understood(uint16_t option)
{
    bool critical = option % 2 == 1;

    return !critical || option == TORPOR_COAP_URI_HOST || option == TORPOR_COAP_URI_PORT ||
           option == TORPOR_COAP_URI_PATH || option == TORPOR_COAP_URI_QUERY ||
           option == TORPOR_COAP_ACCEPT || option == TORPOR_COAP_BLOCK2 ||
           option == TORPOR_COAP_BLOCK1;
}

static bool _acceptable(call_t *call)
{
    const torpor_coap_t *request = call->exchange.request;
    torpor_block_t block1 = torpor_block_read(torpor_coap_get_uint(request, TORPOR_COAP_BLOCK1));
    torpor_block_t block2 = torpor_block_read(torpor_coap_get_uint(request, TORPOR_COAP_BLOCK2));

    for (unsigned i = 0; i < request->option_count; i++) {
        if (!_understood(request->options[i].number)) {
            return torpor_call_refuse(call, TORPOR_COAP_BAD_OPTION, "unknown critical option");
        }
    }
    if (request->numbered && (block1.reserved || block2.reserved)) {
        return torpor_call_refuse(call, TORPOR_COAP_BAD_REQUEST, "block size 7 is reserved");
    }
    return torpor_call_fits(call, request->payload.len, CONFIG_TORPOR_BROKER_BLOCK_SIZE);
}

/* Returns whether the request has its whole payload. A block that comes twice does no harm. */
static bool _join_blocks(call_t *call, torpor_coap_t *request)
{
    torpor_shelf_t *shelf = &call->broker->transfers;
    torpor_block_t block = torpor_block_read(torpor_coap_get_uint(request, TORPOR_COAP_BLOCK1));
    uint32_t now = now_seconds(call->broker);
    size_t end = block.offset + request->payload.len;
    size_t room = shelf->size > TORPOR_SHELF_OVERHEAD ? shelf->size - TORPOR_SHELF_OVERHEAD : 0;

    if (block.offset == 0 && !block.more) {
        return true;
    }
    torpor_shelf_key_t key = torpor_call_key(call, KEPT_UPLOAD);
    size_t held = block.offset > 0 ? torpor_shelf_get(shelf, &key, now).len : 0;
    if (block.more && request->payload.len != block.size) {
        return torpor_call_refuse(call, TORPOR_COAP_BAD_REQUEST, "a block of the wrong size");
    }
    if (block.offset > held) {
        return torpor_call_refuse(call, TORPOR_COAP_INCOMPLETE, "an earlier block is missing");
    }
    if (!torpor_call_fits(call, end, room < UPLOAD_MAX ? room : UPLOAD_MAX)) {
        return false;
    }
    uint8_t *body =
        torpor_shelf_reserve(shelf, &key, end > held ? end : held, now + UPLOAD_SECONDS);
    if (request->payload.len > 0) {
        memcpy(body + block.offset, request->payload.data, request->payload.len);
    }
    request->payload = (torpor_bytes_t){ body, end };
    call->exchange.response->code =
        block.more ? TORPOR_COAP_CONTINUE : call->exchange.response->code;
    call->repeatable = block.more;
    return !block.more;
}

void torpor_request_answer(call_t *call, torpor_coap_t *request)
{
    torpor_coap_t *response = call->exchange.response;
    torpor_body_t *body = &call->exchange.body;
    uint32_t block1 = torpor_coap_get_uint(request, TORPOR_COAP_BLOCK1);

    call->allowance = AMPLIFICATION * torpor_coap_size(request);
    torpor_body_init(body, call->broker->block, sizeof(call->broker->block),
                     torpor_coap_get_uint(request, TORPOR_COAP_BLOCK2));
    if (_acceptable(call) && _join_blocks(call, request)) {
        torpor_route(call);
    }
    torpor_record_wipe(call->broker, &call->record);
    if (block1 != TORPOR_COAP_ABSENT && response->code < TORPOR_COAP_BAD_REQUEST) {
        torpor_coap_add_uint(response, TORPOR_COAP_BLOCK1, block1);
    }

    /* Refusals and replies to sensors set the payload themselves; all else is cut into blocks. */
    if (!response->payload.data && body->offset > 0 && body->offset >= body->len) {
        torpor_call_refuse(call, TORPOR_COAP_BAD_OPTION, "no such block");
    }
    torpor_call_limit_answer(call);
    if (!response->payload.data) {
        torpor_body_finish(body, response);
    }
}
