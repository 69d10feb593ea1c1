/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "torpor/sign/json.h"

#define END            (-1)
#define UINT64_DIGITS  20
#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE  0xdc00
#define SURROGATES     0x400 /* of each kind */
#define FIRST_PAIRED   0x10000UL

void torpor_json_put(torpor_cbor_writer_t *writer, const char *text)
{
    torpor_cbor_put_raw(writer, text, strlen(text));
}

static void put_byte(torpor_cbor_writer_t *writer, uint8_t byte)
{
    if (writer) {
        torpor_cbor_put_raw(writer, &byte, 1);
    }
}

void torpor_json_put_string(torpor_cbor_writer_t *writer, torpor_bytes_t text)
{
    put_byte(writer, '"');
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = text.data[i];
        if (byte < ' ') {
            char escape[] = "\\u00XX";
            torpor_hex_encode(strchr(escape, 'X'), &byte, 1);
            torpor_json_put(writer, escape);
            continue;
        }
        if (byte == '"' || byte == '\\') {
            put_byte(writer, '\\');
        }
        put_byte(writer, byte);
    }
    put_byte(writer, '"');
}

void torpor_json_put_uint(torpor_cbor_writer_t *writer, uint64_t value)
{
    char digits[UINT64_DIGITS];
    size_t first = sizeof(digits);
    do {
        digits[--first] = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    torpor_cbor_put_raw(writer, digits + first, sizeof(digits) - first);
}

static int peek(const torpor_cbor_reader_t *reader)
{
    return reader->failed || reader->left == 0 ? END : *reader->next;
}

static int next(torpor_cbor_reader_t *reader)
{
    int byte = peek(reader);
    if (byte == END) {
        reader->failed = true;
    }
    else {
        reader->next++;
        reader->left--;
    }
    return byte;
}

static void require(torpor_cbor_reader_t *reader, bool condition)
{
    reader->failed |= !condition;
}

static bool take_any(torpor_cbor_reader_t *reader, const char *set)
{
    return peek(reader) > 0 && strchr(set, peek(reader)) && next(reader);
}

static void skip_space(torpor_cbor_reader_t *reader)
{
    while (take_any(reader, " \t\r\n")) {
    }
}

bool torpor_json_take(torpor_cbor_reader_t *reader, char mark)
{
    skip_space(reader);
    return peek(reader) == mark && next(reader);
}

void torpor_json_expect(torpor_cbor_reader_t *reader, char mark)
{
    require(reader, torpor_json_take(reader, mark));
}

bool torpor_json_done(torpor_cbor_reader_t *reader)
{
    skip_space(reader);
    return torpor_cbor_done(reader);
}

static uint32_t get_code_unit(torpor_cbor_reader_t *reader)
{
    uint32_t unit = 0;
    for (unsigned i = 0; i < 4; i++) {
        int digit = torpor_hex_digit(next(reader));
        require(reader, digit >= 0);
        unit = unit * 16 + (digit < 0 ? 0 : (unsigned)digit);
    }
    return unit;
}

static uint32_t get_code_point(torpor_cbor_reader_t *reader)
{
    uint32_t first = get_code_unit(reader);
    require(reader, first - LOW_SURROGATE >= SURROGATES);
    if (first - HIGH_SURROGATE >= SURROGATES) {
        return first;
    }
    require(reader, take_any(reader, "\\") && take_any(reader, "u"));
    uint32_t low = get_code_unit(reader) - LOW_SURROGATE;
    require(reader, low < SURROGATES);
    return FIRST_PAIRED + (first - HIGH_SURROGATE) * SURROGATES + low % SURROGATES;
}

static void put_utf8(torpor_cbor_writer_t *out, uint32_t point)
{
    static const uint8_t lead[] = { 0x00, 0xc0, 0xe0, 0xf0 };
    unsigned following = (point > 0x7f) + (point > 0x7ff) + (point > 0xffff);
    put_byte(out, lead[following] | point >> (6 * following));
    while (following-- > 0) {
        put_byte(out, 0x80 | ((point >> (6 * following)) & 0x3f));
    }
}

static void get_escape(torpor_cbor_reader_t *reader, torpor_cbor_writer_t *out)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    int byte = next(reader);
    const char *letter = memchr(letters, byte, sizeof(letters) - 1);
    if (letter) {
        put_byte(out, meanings[letter - letters]);
        return;
    }
    require(reader, byte == 'u');
    uint32_t point = get_code_point(reader);
    if (!reader->failed) {
        put_utf8(out, point);
    }
}

void torpor_json_get_string(torpor_cbor_reader_t *reader, torpor_cbor_writer_t *out)
{
    torpor_json_expect(reader, '"');
    for (int byte = next(reader); byte != '"'; byte = next(reader)) {
        if (byte < ' ') {
            reader->failed = true;
            return;
        }
        if (byte == '\\') {
            get_escape(reader, out);
        }
        else {
            put_byte(out, byte);
        }
    }
}

static bool at_digit(const torpor_cbor_reader_t *reader)
{
    return peek(reader) >= '0' && peek(reader) <= '9';
}

uint64_t torpor_json_get_uint(torpor_cbor_reader_t *reader, uint64_t max)
{
    if (torpor_json_take(reader, '0')) {
        return 0;
    }
    uint64_t value = 0;
    require(reader, at_digit(reader));
    while (at_digit(reader)) {
        unsigned digit = next(reader) - '0';
        require(reader, digit <= max && value <= (max - digit) / 10);
        value = value * 10 + digit;
    }
    return reader->failed ? 0 : value;
}

static void skip_digits(torpor_cbor_reader_t *reader)
{
    require(reader, at_digit(reader));
    while (at_digit(reader)) {
        next(reader);
    }
}

static void skip_number(torpor_cbor_reader_t *reader)
{
    take_any(reader, "-");
    if (!take_any(reader, "0")) {
        skip_digits(reader);
    }
    if (take_any(reader, ".")) {
        skip_digits(reader);
    }
    if (take_any(reader, "eE")) {
        take_any(reader, "+-");
        skip_digits(reader);
    }
}

static void skip_scalar(torpor_cbor_reader_t *reader)
{
    int first = peek(reader);
    if (first == '"') {
        torpor_json_get_string(reader, NULL);
    }
    else if (first == 't' || first == 'f' || first == 'n') {
        const char *word = first == 't' ? "true" : first == 'f' ? "false" : "null";
        while (*word) {
            require(reader, next(reader) == *word++);
        }
    }
    else {
        skip_number(reader);
    }
}

/* The containers that are open, the innermost in the lowest bit */
typedef struct {
    uint32_t is_object;
    unsigned depth;
} nesting_t;

static bool close_innermost(torpor_cbor_reader_t *reader, nesting_t *open)
{
    if (open->depth == 0 || !torpor_json_take(reader, open->is_object & 1 ? '}' : ']')) {
        return false;
    }
    open->is_object >>= 1;
    open->depth--;
    return true;
}

void torpor_json_skip(torpor_cbor_reader_t *reader)
{
    nesting_t open = { 0 };
    do {
        if (open.is_object & 1) {
            torpor_json_get_string(reader, NULL);
            torpor_json_expect(reader, ':');
        }
        bool object = torpor_json_take(reader, '{');
        if (object || torpor_json_take(reader, '[')) {
            require(reader, open.depth++ < TORPOR_JSON_DEPTH_MAX);
            open.is_object = open.is_object << 1 | object;
            if (!close_innermost(reader, &open)) {
                continue;
            }
        }
        else {
            skip_scalar(reader);
        }
        while (close_innermost(reader, &open)) {
        }
        if (open.depth > 0) {
            torpor_json_expect(reader, ',');
        }
    } while (open.depth > 0 && !reader->failed);
}
