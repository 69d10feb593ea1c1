/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "torpor/coap/body.h"

#define BLOCK_MIN          16
#define BLOCK_SIZE_MASK    0x7
#define BLOCK_MORE         0x8
#define BLOCK_NUMBER_SHIFT 4
#define BLOCK_OPTION_MASK  0xffffff

#define FNV_BASIS 2166136261U
#define FNV_PRIME 16777619U

void torpor_body_init(torpor_body_t *body, uint8_t *block, size_t size, uint32_t block2)
{
    *body = (torpor_body_t){ .block = block, .size = (uint32_t)size, .etag = FNV_BASIS };
    if (block2 != TORPOR_COAP_ABSENT) {
        uint32_t asked = (uint32_t)BLOCK_MIN << (block2 & BLOCK_SIZE_MASK);
        body->offset = ((block2 & BLOCK_OPTION_MASK) >> BLOCK_NUMBER_SHIFT) * asked;
        body->size = asked < size ? asked : body->size;
    }
}

void torpor_body_put(torpor_body_t *body, const void *data, size_t len)
{
    for (const uint8_t *byte = data; len > 0; len--, byte++, body->len++) {
        if (body->len >= body->offset && body->len - body->offset < body->size) {
            body->block[body->len - body->offset] = *byte;
        }
        body->etag = (body->etag ^ *byte) * FNV_PRIME;
    }
}

static bool _more(const torpor_body_t *body)
{
    return body->len > body->offset + body->size;
}

bool torpor_body_enough(const torpor_body_t *body)
{
    return _more(body) && body->len > TORPOR_BODY_SMALL;
}

int torpor_body_finish(const torpor_body_t *body, torpor_coap_t *response)
{
    if (body->offset > 0 && body->offset >= body->len) {
        return -ERANGE;
    }
    response->payload.data = body->block;
    response->payload.len = _more(body) ? body->size : body->len - body->offset;
    if (_more(body) || body->offset > 0) {
        uint32_t block2 = (body->offset / body->size) << BLOCK_NUMBER_SHIFT;
        for (uint32_t size = BLOCK_MIN; size < body->size; size *= 2) {
            block2++;
        }
        torpor_coap_add_uint(response, TORPOR_COAP_BLOCK2, block2 | (_more(body) ? BLOCK_MORE : 0));
        torpor_coap_add(response, TORPOR_COAP_ETAG, &body->etag, sizeof(body->etag));
    }
    return 0;
}
