/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "torpor/coap/body.h"

#define SIZE_MASK    0x7U
#define MORE         0x8U
#define NUMBER_SHIFT 4
#define OPTION_MASK  0xffffffU
#define FNV_BASIS    2166136261U

torpor_block_t torpor_block_read(uint32_t option)
{
    if (option == TORPOR_COAP_ABSENT) {
        return (torpor_block_t){ .size = TORPOR_BLOCK_MAX };
    }
    bool reserved = (option & SIZE_MASK) == SIZE_MASK;
    uint16_t size =
        reserved ? TORPOR_BLOCK_MAX : (uint16_t)(TORPOR_BLOCK_MIN << (option & SIZE_MASK));
    return (torpor_block_t){ ((option & OPTION_MASK) >> NUMBER_SHIFT) * size, size, option & MORE,
                             reserved };
}

uint32_t torpor_block_option(uint32_t offset, uint32_t size, bool more)
{
    uint32_t option = (offset / size) << NUMBER_SHIFT | (more ? MORE : 0);

    for (; size > TORPOR_BLOCK_MIN; size /= 2) {
        option++;
    }
    return option;
}

int torpor_transfer_take(torpor_transfer_t *transfer, const torpor_coap_t *message, uint16_t option)
{
    torpor_block_t block = torpor_block_read(torpor_coap_get_uint(message, option));
    torpor_bytes_t etag = torpor_coap_get(message, TORPOR_COAP_ETAG, 0);

    if (block.reserved || etag.len > sizeof(transfer->etag) ||
        (block.more && message->payload.len != block.size)) {
        return -EPROTO;
    }
    if (transfer->offset > 0 && !torpor_bytes_equal(etag, transfer->etag, transfer->etag_len)) {
        return -EAGAIN;
    }
    if (block.offset != transfer->offset) {
        return -EILSEQ;
    }
    if (etag.len > 0) {
        memcpy(transfer->etag, etag.data, etag.len);
    }
    transfer->etag_len = (uint8_t)etag.len;
    transfer->size = block.size;
    transfer->offset += (uint32_t)message->payload.len;
    return block.more;
}

void torpor_body_init(torpor_body_t *body, uint8_t *block, size_t size, uint32_t block2)
{
    torpor_block_t asked = torpor_block_read(block2);
    *body = (torpor_body_t){ block, asked.size < size ? asked.size : (uint32_t)size, asked.offset,
                             0, FNV_BASIS };
}

void torpor_body_put(torpor_body_t *body, const void *data, size_t len)
{
    body->etag = torpor_coap_hash(body->etag, data, len);
    for (const uint8_t *byte = data; len > 0; len--, byte++, body->len++) {
        if (body->len >= body->offset && body->len - body->offset < body->size) {
            body->block[body->len - body->offset] = *byte;
        }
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

torpor_bookmark_t *torpor_body_resume(torpor_body_t *body,
                                      torpor_bookmark_t bookmarks[TORPOR_BOOKMARKS],
                                      torpor_bookmark_t start, uint64_t first)
{
    size_t taken = TORPOR_BOOKMARKS - 1;

    for (size_t i = 0; i < TORPOR_BOOKMARKS; i++) {
        const torpor_bookmark_t *mark = &bookmarks[i];
        bool before_page = mark->matched <= first;
        bool in_page = mark->page == start.page && mark->written <= body->offset;

        if (mark->search == start.search && (before_page || in_page) &&
            mark->position >= start.position) {
            start.position = mark->position;
            start.matched = mark->matched;
            start.written = before_page ? 0 : mark->written;
            taken = i;
        }
    }
    memmove(bookmarks + 1, bookmarks, taken * sizeof(*bookmarks));
    bookmarks[0] = start;
    body->len = start.written;
    return bookmarks;
}

bool torpor_body_attach(const torpor_body_t *body, torpor_coap_t *message, uint16_t option)
{
    bool several = _more(body) || body->offset > 0;

    message->payload =
        (torpor_bytes_t){ body->block, _more(body) ? body->size : body->len - body->offset };
    if (several) {
        torpor_coap_add_uint(message, option,
                             torpor_block_option(body->offset, body->size, _more(body)));
    }
    return several;
}

int torpor_body_finish(const torpor_body_t *body, torpor_coap_t *response)
{
    if (body->offset > 0 && body->offset >= body->len) {
        return -ERANGE;
    }
    if (torpor_body_attach(body, response, TORPOR_COAP_BLOCK2)) {
        torpor_coap_add(response, TORPOR_COAP_ETAG, &body->etag, sizeof(body->etag));
    }
    return 0;
}
