/*
 * SPDX-License-Identifier: MIT
 */

#include "torpor/base.h"

#define ASCII_DELETE    0x7f
#define LAST_CONTROL    0x9f
#define FIRST_SURROGATE 0xd800
#define LAST_SURROGATE  0xdfff
#define LAST_CODE_POINT 0x10ffff

bool torpor_text_printable(torpor_bytes_t bytes)
{
    static const uint32_t least[] = { 0, 0x80, 0x800, 0x10000 };
    const uint8_t *text = bytes.data;

    for (const uint8_t *end = bytes.len ? text + bytes.len : text; text < end;) {
        uint8_t first = *text++;
        unsigned following = (unsigned)(first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
        uint32_t point = following ? first & (0x7fU >> following) : first;

        if ((size_t)(end - text) < following || (first >= 0x80 && !following)) {
            return false;
        }
        for (unsigned i = 0; i < following; i++, text++) {
            if ((*text & 0xc0) != 0x80) {
                return false;
            }
            point = point << 6 | (*text & 0x3f);
        }
        if (point < least[following] || point < ' ' || point > LAST_CODE_POINT ||
            (point >= ASCII_DELETE && point <= LAST_CONTROL) ||
            (point >= FIRST_SURROGATE && point <= LAST_SURROGATE)) {
            return false;
        }
    }
    return true;
}
