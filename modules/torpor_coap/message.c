/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "torpor/coap.h"

#define HEADER_SIZE 4
#define FNV_PRIME   16777619U

void torpor_coap_init(torpor_coap_t *message, uint8_t code, bool confirmable)
{
    memset(message, 0, offsetof(torpor_coap_t, options));
    message->code = code;
    message->confirmable = confirmable;
}

int torpor_coap_add(torpor_coap_t *message, uint16_t number, const void *value, size_t len)
{
    if (message->option_count == TORPOR_COAP_OPTIONS_MAX || len != (uint16_t)len) {
        return -ENOBUFS;
    }
    torpor_coap_option_t *option = &message->options[message->option_count++];
    for (; option > message->options && option[-1].number > number; option--) {
        option[0] = option[-1];
    }
    option->number = number;
    option->len = (uint16_t)len;
    if (len > sizeof(option->value.held)) {
        option->value.data = value;
    }
    else if (len > 0) {
        memcpy(option->value.held, value, len);
    }
    return 0;
}

int torpor_coap_add_uint(torpor_coap_t *message, uint16_t number, uint32_t value)
{
    uint8_t digits[sizeof(value)] = { 0 };
    size_t start = sizeof(digits);

    for (; value > 0; value >>= 8) {
        digits[--start] = (uint8_t)value;
    }
    return torpor_coap_add(message, number, digits + start, sizeof(digits) - start);
}

int torpor_coap_add_path(torpor_coap_t *message, uint16_t number, const char *path)
{
    int result = 0;

    for (const char *end = path; *path && result == 0; end++) {
        if (*end == '/' || *end == '\0') {
            result = end > path ? torpor_coap_add(message, number, path, end - path) : 0;
            path = *end ? end + 1 : end;
        }
    }
    return result;
}

torpor_bytes_t torpor_coap_value(const torpor_coap_option_t *option)
{
    bool held = option->len <= sizeof(option->value.held);
    return (torpor_bytes_t){ held ? option->value.held : option->value.data, option->len };
}

torpor_bytes_t torpor_coap_get(const torpor_coap_t *message, uint16_t number, unsigned index)
{
    for (unsigned i = 0; i < message->option_count; i++) {
        if (message->options[i].number == number && index-- == 0) {
            return torpor_coap_value(&message->options[i]);
        }
    }
    return (torpor_bytes_t){ NULL, 0 };
}

uint32_t torpor_coap_get_uint(const torpor_coap_t *message, uint16_t number)
{
    torpor_bytes_t digits = torpor_coap_get(message, number, 0);

    if (!digits.data || digits.len > sizeof(uint32_t)) {
        return TORPOR_COAP_ABSENT;
    }
    return torpor_be_get(digits.data, digits.len);
}

torpor_bytes_t torpor_coap_query(const torpor_coap_t *message, const char *name)
{
    size_t len = strlen(name);

    for (unsigned i = 0;; i++) {
        torpor_bytes_t query = torpor_coap_get(message, TORPOR_COAP_URI_QUERY, i);
        if (!query.data) {
            return query;
        }
        if (query.len > len && query.data[len] == '=' && memcmp(query.data, name, len) == 0) {
            return (torpor_bytes_t){ query.data + len + 1, query.len - len - 1 };
        }
    }
}

bool torpor_coap_decimal(uint64_t *value, torpor_bytes_t text)
{
    *value = 0;
    for (size_t i = 0; i < text.len; i++) {
        unsigned digit = (unsigned)text.data[i] - '0';
        if (digit > 9 || *value > (UINT64_MAX - digit) / 10) {
            return false;
        }
        *value = *value * 10 + digit;
    }
    return text.len > 0;
}

uint32_t torpor_coap_hash(uint32_t hash, const void *data, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        hash = (hash ^ ((const uint8_t *)data)[i]) * FNV_PRIME;
    }
    return hash;
}

uint32_t torpor_coap_hash_target(uint32_t hash, const torpor_coap_t *request)
{
    for (const torpor_coap_option_t *option = request->options;
         option < request->options + request->option_count; option++) {
        if (option->number == TORPOR_COAP_URI_PATH || option->number == TORPOR_COAP_URI_QUERY ||
            option->number == TORPOR_COAP_REQUEST_TAG) {
            hash = torpor_coap_hash(hash, option,
                                    offsetof(torpor_coap_option_t, len) + sizeof(option->len));
            hash = torpor_coap_hash(hash, torpor_coap_value(option).data, option->len);
        }
    }
    return torpor_coap_hash(hash, &request->code, 1);
}

/* RFC 7252, 3.1: the bytes that an option's delta or length takes beyond its nibble. */
static size_t _extension(unsigned value)
{
    return (size_t)(value >= 13) + (value >= 269);
}

size_t torpor_coap_size(const torpor_coap_t *message)
{
    size_t size = HEADER_SIZE + message->token_len;
    unsigned previous = 0;

    for (unsigned i = 0; i < message->option_count; i++) {
        const torpor_coap_option_t *option = &message->options[i];
        size += 1 + _extension(option->number - previous) + _extension(option->len) + option->len;
        previous = option->number;
    }
    return size + (message->payload.len > 0) + message->payload.len;
}

bool torpor_coap_suppresses(const torpor_coap_t *request, uint8_t code)
{
    uint32_t classes = torpor_coap_get_uint(request, TORPOR_COAP_NO_RESPONSE);
    return classes != TORPOR_COAP_ABSENT && ((classes << 1) >> (code >> 5) & 1);
}
