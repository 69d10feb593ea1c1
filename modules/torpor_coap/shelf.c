/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "torpor/coap/shelf.h"

/* A kept message is its members before the payload, each option with its value, and the payload. */
#define FIXED_SIZE  offsetof(torpor_coap_t, payload)
#define OPTION_SIZE (2 * sizeof(uint16_t))

/* Records lie one after another, oldest first, and are not aligned. */
typedef struct {
    torpor_shelf_key_t key;
    uint32_t until;
    uint32_t len;
} head_t;

_Static_assert(sizeof(head_t) == TORPOR_SHELF_OVERHEAD, "no padding");

static head_t _head(const torpor_shelf_t *shelf, size_t at)
{
    head_t head;

    memcpy(&head, shelf->bytes + at, sizeof(head));
    return head;
}

/* The bytes that the record at `at` takes; 0 at the end */
static size_t _span(const torpor_shelf_t *shelf, size_t at)
{
    return at < shelf->len ? sizeof(head_t) + _head(shelf, at).len : 0;
}

static size_t _find(const torpor_shelf_t *shelf, const torpor_shelf_key_t *key)
{
    size_t at = 0;

    while (at < shelf->len && memcmp(shelf->bytes + at, key, sizeof(*key)) != 0) {
        at += _span(shelf, at);
    }
    return at;
}

static void _resize(torpor_shelf_t *shelf, size_t at, size_t from, size_t to)
{
    memmove(shelf->bytes + at + to, shelf->bytes + at + from, shelf->len - at - from);
    shelf->len = shelf->len - from + to;
}

torpor_bytes_t torpor_shelf_get(torpor_shelf_t *shelf, const torpor_shelf_key_t *key, uint32_t now)
{
    size_t at = _find(shelf, key);

    if (at == shelf->len || _head(shelf, at).until <= now) {
        return (torpor_bytes_t){ NULL, 0 };
    }
    return (torpor_bytes_t){ shelf->bytes + at + sizeof(head_t), _head(shelf, at).len };
}

uint8_t *torpor_shelf_reserve(torpor_shelf_t *shelf, const torpor_shelf_key_t *key, size_t len,
                              uint32_t until)
{
    const head_t head = { *key, until, (uint32_t)len };
    size_t wanted = sizeof(head) + len;

    if (wanted > shelf->size) {
        return NULL;
    }
    size_t at = _find(shelf, key);
    size_t held = _span(shelf, at);
    while (shelf->len - held + wanted > shelf->size) {
        size_t oldest = at == 0 ? held : 0;
        size_t gone = _span(shelf, oldest);

        _resize(shelf, oldest, gone, 0);
        at -= at > 0 ? gone : 0;
    }
    _resize(shelf, at, held, wanted);
    memcpy(shelf->bytes + at, &head, sizeof(head));
    return shelf->bytes + at + sizeof(head);
}

void torpor_shelf_expire(torpor_shelf_t *shelf, uint32_t now)
{
    size_t end = 0;

    while (end < shelf->len && _head(shelf, end).until <= now) {
        end += _span(shelf, end);
    }
    if (end > 0) {
        _resize(shelf, 0, end, 0);
    }
}

static uint8_t *_put(uint8_t *out, const void *data, size_t len)
{
    return len > 0 ? (uint8_t *)memcpy(out, data, len) + len : out;
}

bool torpor_shelf_keep(torpor_shelf_t *shelf, const torpor_shelf_key_t *key,
                       const torpor_coap_t *message, uint32_t until)
{
    size_t len = FIXED_SIZE + message->payload.len;

    for (unsigned i = 0; i < message->option_count; i++) {
        len += OPTION_SIZE + message->options[i].len;
    }
    uint8_t *out = torpor_shelf_reserve(shelf, key, len, until);
    if (!out) {
        return false;
    }
    out = _put(out, message, FIXED_SIZE);
    for (unsigned i = 0; i < message->option_count; i++) {
        const torpor_coap_option_t *option = &message->options[i];
        out = _put(_put(out, option, OPTION_SIZE), torpor_coap_value(option).data, option->len);
    }
    _put(out, message->payload.data, message->payload.len);
    return true;
}

bool torpor_shelf_recall(torpor_shelf_t *shelf, const torpor_shelf_key_t *key,
                         torpor_coap_t *message, uint32_t now)
{
    torpor_bytes_t kept = torpor_shelf_get(shelf, key, now);
    size_t at = FIXED_SIZE;

    if (!kept.data) {
        return false;
    }
    memcpy(message, kept.data, FIXED_SIZE);
    unsigned count = message->option_count;
    for (message->option_count = 0; count > 0; count--) {
        torpor_coap_option_t option;
        memcpy(&option, kept.data + at, OPTION_SIZE);
        torpor_coap_add(message, option.number, kept.data + at + OPTION_SIZE, option.len);
        at += OPTION_SIZE + option.len;
    }
    message->payload = (torpor_bytes_t){ kept.data + at, kept.len - at };
    return true;
}
