/*
 * SPDX-License-Identifier: MIT
 */

#include "torpor/linux/slip.h"

#define END     0xc0
#define ESC     0xdb
#define ESC_END 0xdc
#define ESC_ESC 0xdd

size_t torpor_slip_read(torpor_slip_reader_t *reader, uint8_t byte)
{
    bool escaped = reader->escaped;

    reader->escaped = byte == ESC;
    reader->spoilt |= escaped && byte != ESC_END && byte != ESC_ESC;
    if (byte == END) {
        size_t len = reader->spoilt ? 0 : reader->len;
        reader->len = 0;
        reader->spoilt = false;
        return len;
    }
    if (reader->len == sizeof(reader->frame)) {
        reader->spoilt = true;
    }
    else if (byte != ESC) {
        reader->frame[reader->len++] = !escaped ? byte : byte == ESC_END ? END : ESC;
    }
    return 0;
}

size_t torpor_slip_write(uint8_t *out, const uint8_t *frame, size_t len)
{
    uint8_t *next = out;

    /* The first end mark closes whatever noise the receiver has gathered. */
    *next++ = END;
    for (size_t i = 0; i < len; i++) {
        if (frame[i] == END || frame[i] == ESC) {
            *next++ = ESC;
            *next++ = frame[i] == END ? ESC_END : ESC_ESC;
        }
        else {
            *next++ = frame[i];
        }
    }
    *next++ = END;
    return (size_t)(next - out);
}
