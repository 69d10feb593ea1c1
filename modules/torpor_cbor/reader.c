/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "torpor/cbor.h"

#define INFO_MASK       0x1f
#define INFO_ONE_BYTE   24
#define INFO_RESERVED   28
#define INFO_INDEFINITE 31
#define BREAK           0xff

/* Stand for a container that a break ends; for a map, before a key and before a value. */
#define OPEN_ARRAY     SIZE_MAX
#define OPEN_MAP_KEY   (SIZE_MAX - 1)
#define OPEN_MAP_VALUE (SIZE_MAX - 2)

static torpor_bytes_t _take(torpor_cbor_reader_t *reader, size_t len)
{
    reader->failed |= len > reader->left;
    torpor_bytes_t taken = { reader->next, reader->failed ? 0 : len };
    if (taken.len > 0) {
        reader->next += len;
        reader->left -= len;
    }
    return taken;
}

torpor_cbor_type_t torpor_cbor_peek(const torpor_cbor_reader_t *reader)
{
    return reader->failed || reader->left == 0 ? TORPOR_CBOR_END :
                                                 (torpor_cbor_type_t)(*reader->next >> 5);
}

static uint64_t _head(torpor_cbor_reader_t *reader, torpor_cbor_type_t type)
{
    if (type == TORPOR_CBOR_END || torpor_cbor_peek(reader) != type ||
        (*reader->next & INFO_MASK) >= INFO_RESERVED) {
        reader->failed = true;
        return 0;
    }
    unsigned info = *_take(reader, 1).data & INFO_MASK;
    uint64_t value = info;

    if (info >= INFO_ONE_BYTE) {
        torpor_bytes_t digits = _take(reader, (size_t)1 << (info - INFO_ONE_BYTE));
        value = 0;
        for (size_t i = 0; i < digits.len; i++) {
            value = value << 8 | digits.data[i];
        }
    }
    if (type >= TORPOR_CBOR_BYTES && type <= TORPOR_CBOR_MAP) {
        reader->failed |= value > reader->left >> (type == TORPOR_CBOR_MAP);
    }
    reader->failed |= type == TORPOR_CBOR_SIMPLE && info == INFO_ONE_BYTE && value < 32;
    return reader->failed ? 0 : value;
}

uint64_t torpor_cbor_get_head(torpor_cbor_reader_t *reader, torpor_cbor_type_t type)
{
    /* A float's bits must not pass for a simple value. */
    if (torpor_cbor_peek(reader) == TORPOR_CBOR_SIMPLE) {
        reader->failed = (*reader->next & INFO_MASK) > INFO_ONE_BYTE;
    }
    return _head(reader, type);
}

uint64_t torpor_cbor_get_uint(torpor_cbor_reader_t *reader, uint64_t max)
{
    uint64_t value = _head(reader, TORPOR_CBOR_UINT);
    reader->failed |= value > max;
    return reader->failed ? 0 : value;
}

int64_t torpor_cbor_get_int(torpor_cbor_reader_t *reader)
{
    bool negative = torpor_cbor_peek(reader) == TORPOR_CBOR_NINT;
    uint64_t value = _head(reader, negative ? TORPOR_CBOR_NINT : TORPOR_CBOR_UINT);

    reader->failed |= value > INT64_MAX;
    return reader->failed ? 0 : negative ? -1 - (int64_t)value : (int64_t)value;
}

torpor_bytes_t torpor_cbor_get_bytes(torpor_cbor_reader_t *reader)
{
    return _take(reader, (size_t)_head(reader, TORPOR_CBOR_BYTES));
}

void torpor_cbor_get_fixed(torpor_cbor_reader_t *reader, void *out, size_t len)
{
    torpor_bytes_t bytes = torpor_cbor_get_bytes(reader);

    reader->failed |= bytes.len != len;
    if (!reader->failed && len > 0) {
        memcpy(out, bytes.data, len);
    }
}

torpor_bytes_t torpor_cbor_get_text(torpor_cbor_reader_t *reader)
{
    return _take(reader, (size_t)_head(reader, TORPOR_CBOR_TEXT));
}

static bool _take_break(torpor_cbor_reader_t *reader)
{
    return reader->left > 0 && *reader->next == BREAK && _take(reader, 1).len;
}

/* Passes over an item's head, or a whole string, and returns how many items it encloses. */
static size_t _enter(torpor_cbor_reader_t *reader)
{
    torpor_cbor_type_t type = torpor_cbor_peek(reader);
    bool string = type == TORPOR_CBOR_BYTES || type == TORPOR_CBOR_TEXT;

    if (type >= TORPOR_CBOR_BYTES && type <= TORPOR_CBOR_MAP &&
        (*reader->next & INFO_MASK) == INFO_INDEFINITE) {
        _take(reader, 1);
        while (string && !reader->failed && !_take_break(reader)) {
            _take(reader, (size_t)_head(reader, type));
        }
        return string ? 0 : type == TORPOR_CBOR_MAP ? OPEN_MAP_KEY : OPEN_ARRAY;
    }

    size_t count = (size_t)_head(reader, type);
    if (string) {
        _take(reader, count);
    }
    return type == TORPOR_CBOR_ARRAY ? count :
           type == TORPOR_CBOR_MAP   ? 2 * count :
                                       type == TORPOR_CBOR_TAG;
}

torpor_bytes_t torpor_cbor_skip(torpor_cbor_reader_t *reader)
{
    torpor_bytes_t item = { reader->next, reader->left };
    size_t pending[CONFIG_TORPOR_CBOR_DEPTH_MAX + 1] = { 1 };
    size_t depth = 1;

    while (depth > 0 && !reader->failed) {
        size_t *count = &pending[depth - 1];
        if (*count == 0 || (*count >= OPEN_MAP_KEY && _take_break(reader))) {
            depth--;
            continue;
        }
        if (*count == OPEN_MAP_VALUE) {
            *count = OPEN_MAP_KEY;
        }
        else if (*count != OPEN_ARRAY) {
            (*count)--;
        }

        size_t enclosed = _enter(reader);
        reader->failed |= enclosed > 0 && depth > CONFIG_TORPOR_CBOR_DEPTH_MAX;
        if (enclosed > 0 && !reader->failed) {
            pending[depth++] = enclosed;
        }
    }
    item.len = reader->failed ? 0 : item.len - reader->left;
    return item;
}
