/*
 * SPDX-License-Identifier: MIT
 */

/* Values and identities as people write them. */

#include <errno.h>
#include <string.h>

#include "torpor/sign/json.h"
#include "values.h"

/* Far outside the exponent's range, and far from overflow. */
#define EXPONENT_CAP 1000

#define BLANKS " \t\r\n"

static size_t _typed_text(char text[TORPOR_VALUE_TEXT_SIZE], const torpor_value_t *value)
{
    torpor_cbor_writer_t writer = torpor_cbor_writer(text, TORPOR_VALUE_TEXT_SIZE - 1);
    torpor_bytes_t content = torpor_value_content(value);

    if (torpor_value_type(value) == TORPOR_VALUE_BOOLEAN) {
        torpor_json_put(&writer, value->mantissa ? "true" : "false");
    }
    else if (torpor_value_type(value) == TORPOR_VALUE_TEXT) {
        torpor_json_put_string(&writer, content);
    }
    else {
        torpor_json_put(&writer, "h'");
        torpor_hex_encode(text + writer.len, content.data, content.len);
        writer.len += 2 * content.len;
        torpor_json_put(&writer, "'");
    }
    text[writer.len] = '\0';
    return writer.len;
}

size_t torpor_value_text(char text[TORPOR_VALUE_TEXT_SIZE], const torpor_value_t *value)
{
    if (TYPE_OF(value) != TORPOR_VALUE_NUMBER) {
        return _typed_text(text, value);
    }
    uint64_t digits = value->mantissa < 0 ? -(uint64_t)value->mantissa : (uint64_t)value->mantissa;
    int place = value->exponent < 0 ? value->exponent : 0;
    int first_digit = digits == 0 ? place : value->exponent;
    size_t len = 0;

    /* From the last character to the first. */
    for (; digits > 0 || place <= 0; place++) {
        if (place == 0 && len > 0) {
            text[len++] = '.';
        }
        text[len++] = (char)('0' + (place < first_digit ? 0 : digits % 10));
        digits /= place < first_digit ? 1 : 10;
    }
    if (value->mantissa < 0) {
        text[len++] = '-';
    }
    for (size_t i = 0; i < len / 2; i++) {
        char swapped = text[i];
        text[i] = text[len - 1 - i];
        text[len - 1 - i] = swapped;
    }
    text[len] = '\0';
    return len;
}

static bool _digit(int c)
{
    return c >= '0' && c <= '9';
}

static int _take_sign(const char **text)
{
    int sign = **text == '-' ? -1 : 1;
    *text += **text == '-' || **text == '+';
    return sign;
}

int torpor_value_parse(torpor_value_t *value, const char *text)
{
    int sign = _take_sign(&text);
    int64_t mantissa = 0;
    int decimals = 0;
    bool point = false;
    bool any = false;

    for (; _digit(*text) || (*text == '.' && !point); text++) {
        if (*text == '.') {
            point = true;
            continue;
        }
        if (mantissa > (INT64_MAX - (*text - '0')) / 10 || decimals == EXPONENT_CAP) {
            return -ERANGE;
        }
        mantissa = mantissa * 10 + (*text - '0');
        decimals += point;
        any = true;
    }

    int power = 0;
    if (*text == 'e' || *text == 'E') {
        text++;
        int power_sign = _take_sign(&text);
        for (any &= _digit(*text); _digit(*text); text++) {
            power = power > EXPONENT_CAP ? power : power * 10 + (*text - '0');
        }
        power *= power_sign;
    }
    if (!any || *text != '\0') {
        return -EINVAL;
    }
    power -= decimals;
    if (power < -TORPOR_EXPONENT_MAX || power > TORPOR_EXPONENT_MAX) {
        return -ERANGE;
    }
    *value = (torpor_value_t){ .mantissa = sign * mantissa, .exponent = (int8_t)power };
    return 0;
}

static int _scan_text(torpor_value_t *value, char *text)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(text, strlen(text));
    torpor_cbor_writer_t content = torpor_cbor_writer(text, TORPOR_CONTENT_MAX);

    torpor_json_get_string(&reader, &content);
    *value = torpor_value_of_text((torpor_bytes_t){ content.buf, content.len });
    if (reader.failed || content.failed) {
        return reader.failed ? -EINVAL : -ERANGE;
    }
    bool good = strcspn((const char *)reader.next, BLANKS) == 0 && torpor_value_valid(value);
    return good ? (int)(reader.next - content.buf) : -EINVAL;
}

int torpor_value_scan(torpor_value_t *value, char *text)
{
    torpor_bytes_t word = { (const uint8_t *)text, strcspn(text, BLANKS) };
    char after = text[word.len];
    int result = 0;

    if (*text == '"') {
        return _scan_text(value, text);
    }
    text[word.len] = '\0';
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0) {
        *value = torpor_value_of_boolean(*text == 't');
    }
    else if (word.len >= 3 && strncmp(text, "h'", 2) == 0 && text[word.len - 1] == '\'') {
        result = torpor_hex_decode(text, TORPOR_CONTENT_MAX,
                                   (torpor_bytes_t){ word.data + 2, word.len - 3 });
        *value = torpor_value_of_bytes(text, (size_t)result);
    }
    else {
        result = torpor_value_parse(value, text);
    }
    text[word.len] = after;
    return result >= 0 ? (int)word.len : result == -ENOBUFS ? -ERANGE : result;
}

void torpor_identity_text(char text[TORPOR_IDENTITY_HEX + 1],
                          const uint8_t identity[TORPOR_IDENTITY_SIZE])
{
    torpor_hex_encode(text, identity, TORPOR_IDENTITY_SIZE);
}

void torpor_identity_path(char *path, const char *start, const uint8_t *identity,
                          torpor_bytes_t end)
{
    size_t len = strlen(start);

    memcpy(path, start, len + 1);
    torpor_identity_text(path + len, identity);
    if (end.len > 0) {
        len += TORPOR_IDENTITY_HEX;
        path[len++] = '/';
        memcpy(path + len, end.data, end.len);
        path[len + end.len] = '\0';
    }
}

bool torpor_identity_parse(uint8_t identity[TORPOR_IDENTITY_SIZE], torpor_bytes_t text)
{
    return torpor_hex_decode(identity, TORPOR_IDENTITY_SIZE, text) == TORPOR_IDENTITY_SIZE;
}
