/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "torpor/base.h"

torpor_bytes_t torpor_text(const char *text)
{
    return (torpor_bytes_t){ (const uint8_t *)text, strlen(text) };
}

bool torpor_bytes_equal(torpor_bytes_t bytes, const void *data, size_t len)
{
    return bytes.len == len && (len == 0 || memcmp(bytes.data, data, len) == 0);
}

bool torpor_bytes_are(torpor_bytes_t bytes, const char *text)
{
    return torpor_bytes_equal(bytes, text, strlen(text));
}

torpor_bytes_t torpor_bytes_cut(torpor_bytes_t *rest, char separator)
{
    torpor_bytes_t part = { rest->data, 0 };

    while (part.len < rest->len && part.data[part.len] != (uint8_t)separator) {
        part.len++;
    }
    bool last = part.len == rest->len;
    rest->data = last ? NULL : part.data + part.len + 1;
    rest->len = last ? 0 : rest->len - part.len - 1;
    return part;
}

bool torpor_endpoint_is_loopback(const torpor_endpoint_t *endpoint)
{
    static const uint8_t ipv6[16] = { [15] = 1 };
    static const uint8_t ipv4[13] = { [10] = 0xff, [11] = 0xff, [12] = 127 };

    return memcmp(endpoint->address, ipv6, sizeof(ipv6)) == 0 ||
           memcmp(endpoint->address, ipv4, sizeof(ipv4)) == 0;
}

uint32_t torpor_be_get(const uint8_t *bytes, size_t width)
{
    uint32_t value = 0;
    while (width--) {
        value = value << 8 | *bytes++;
    }
    return value;
}

void torpor_be_put(uint8_t *bytes, size_t width, uint32_t value)
{
    while (width--) {
        bytes[width] = (uint8_t)value;
        value >>= 8;
    }
}

int torpor_hex_digit(int character)
{
    int lower = character | ('a' - 'A');

    if (character >= '0' && character <= '9') {
        return character - '0';
    }
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

void torpor_hex_encode(char *text, const void *data, size_t len)
{
    for (size_t i = 0; i < 2 * len; i++) {
        unsigned digit = ((const uint8_t *)data)[i / 2] >> (i % 2 ? 0 : 4) & 0xf;
        *text++ = (char)(digit < 10 ? '0' + digit : 'a' + digit - 10);
    }
    *text = '\0';
}

int torpor_hex_decode(void *out, size_t size, torpor_bytes_t text)
{
    if (text.len / 2 > size) {
        return -ENOBUFS;
    }
    for (size_t i = 0; i < text.len; i += 2) {
        int high = torpor_hex_digit(text.data[i]);
        int low = i + 1 < text.len ? torpor_hex_digit(text.data[i + 1]) : -1;
        if (high < 0 || low < 0) {
            return -EINVAL;
        }
        ((uint8_t *)out)[i / 2] = (uint8_t)(high << 4 | low);
    }
    return (int)(text.len / 2);
}
