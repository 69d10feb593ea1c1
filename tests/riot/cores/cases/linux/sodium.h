/* What tests/support/hex.c needs of libsodium. */

#pragma once

#include <string.h>

#include "fmt.h"

static inline int sodium_hex2bin(uint8_t *out, size_t size, const char *text, size_t text_len,
                                 const char *ignored, size_t *len, const char **end)
{
    (void)text_len, (void)end;
    for (*len = 0; *(text += strspn(text, ignored)); text += 2) {
        if (*len == size || strspn(text, "0123456789abcdefABCDEF") == 0 || !text[1]) {
            return -1;
        }
        out[(*len)++] = fmt_hex_byte(text);
    }
    return 0;
}
