/*
 * SPDX-License-Identifier: MIT
 */

/*
 * Booleans, text and bytes. Programs initialise torpor_value_t by position, so it cannot grow: the
 * exponent gives the type and the length, and the mantissa holds the truth or the address.
 */

#include "values.h"

enum {
    EMPTY_BYTES = INT8_MIN,
    TOO_LONG = TORPOR_EXPONENT_MAX + 1,
    BOOLEAN = INT8_MAX - TORPOR_CONTENT_MAX - 1,
    EMPTY_TEXT,
};

static torpor_value_t _pointing(int empty, const void *data, size_t len)
{
    return (torpor_value_t){
        .mantissa = (int64_t)(uintptr_t)data,
        .exponent = (int8_t)(len <= TORPOR_CONTENT_MAX ? empty + (int)len : TOO_LONG),
    };
}

torpor_value_t torpor_value_of_boolean(bool truth)
{
    return (torpor_value_t){ .mantissa = truth, .exponent = BOOLEAN };
}

torpor_value_t torpor_value_of_text(torpor_bytes_t text)
{
    return _pointing(EMPTY_TEXT, text.data, text.len);
}

torpor_value_t torpor_value_of_bytes(const void *data, size_t len)
{
    return _pointing(EMPTY_BYTES, data, len);
}

torpor_value_type_t torpor_value_type(const torpor_value_t *value)
{
    if (value->exponent >= BOOLEAN) {
        return value->exponent == BOOLEAN ? TORPOR_VALUE_BOOLEAN : TORPOR_VALUE_TEXT;
    }
    return value->exponent <= EMPTY_BYTES + TORPOR_CONTENT_MAX ? TORPOR_VALUE_BYTES :
                                                                 TORPOR_VALUE_NUMBER;
}

torpor_bytes_t torpor_value_content(const torpor_value_t *value)
{
    torpor_value_type_t type = torpor_value_type(value);

    if (type != TORPOR_VALUE_TEXT && type != TORPOR_VALUE_BYTES) {
        return torpor_text("");
    }
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (torpor_bytes_t){ (const uint8_t *)(uintptr_t)value->mantissa,
                             (size_t)(value->exponent -
                                      (type == TORPOR_VALUE_TEXT ? EMPTY_TEXT : EMPTY_BYTES)) };
}

torpor_value_type_t torpor_field_type(const torpor_field_t *field)
{
    int mark = field->unit ? *field->unit : 0;
    bool marked =
        mark == TORPOR_VALUE_TEXT || mark == TORPOR_VALUE_BOOLEAN || mark == TORPOR_VALUE_BYTES;

    return marked ? (torpor_value_type_t)mark : TORPOR_VALUE_NUMBER;
}

void torpor_typed_put(torpor_cbor_writer_t *writer, const torpor_value_t *value)
{
    torpor_value_type_t type = torpor_value_type(value);
    torpor_bytes_t content = torpor_value_content(value);

    if (type == TORPOR_VALUE_BOOLEAN) {
        torpor_cbor_put_head(writer, TORPOR_CBOR_SIMPLE,
                             value->mantissa ? TORPOR_CBOR_TRUE : TORPOR_CBOR_FALSE);
    }
    else {
        (type == TORPOR_VALUE_TEXT ? torpor_cbor_put_text :
                                     torpor_cbor_put_bytes)(writer, content.data, content.len);
    }
}
