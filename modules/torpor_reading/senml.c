/*
 * SPDX-License-Identifier: MIT
 */

/* Writes a reading as SenML, in CBOR or in JSON. */

#include <errno.h>

#include "torpor/sign/base64url.h"
#include "torpor/sign/json.h"
#include "values.h"

#define BASE_NAME_LEN (TORPOR_IDENTITY_HEX + 1)

static size_t _prepare(torpor_cose_header_t *header, char base_name[BASE_NAME_LEN],
                       const uint8_t *identity, const torpor_template_t *form,
                       torpor_bytes_t values)
{
    torpor_identity_text(base_name, identity);
    base_name[TORPOR_IDENTITY_HEX] = ':';
    header->type = TORPOR_TYPE_READING;
    header->topic = form->topic;
    return torpor_values_check(values, form->fields, &header->time);
}

static void _put_value(torpor_cbor_writer_t *writer, const torpor_value_t *value)
{
    if (TYPE_OF(value) != TORPOR_VALUE_NUMBER) {
        torpor_typed_put(writer, value);
        return;
    }
    if (value->exponent != 0) {
        torpor_cbor_put_head(writer, TORPOR_CBOR_TAG, TAG_DECIMAL);
        torpor_cbor_put_head(writer, TORPOR_CBOR_ARRAY, 2);
        torpor_cbor_put_int(writer, value->exponent);
    }
    torpor_cbor_put_int(writer, value->mantissa);
}

static void _put_record(torpor_cbor_writer_t *writer, const torpor_record_t *record,
                        const char *base_name)
{
    torpor_cbor_put_head(writer, TORPOR_CBOR_MAP, 2 + (record->unit.len > 0) + (base_name != NULL));
    torpor_cbor_put_int(writer, SENML_NAME);
    torpor_cbor_put_text(writer, record->name.data, record->name.len);
    if (record->unit.len > 0) {
        torpor_cbor_put_int(writer, SENML_UNIT);
        torpor_cbor_put_text(writer, record->unit.data, record->unit.len);
    }
    torpor_cbor_put_int(writer, TYPE_OF(&record->value));
    _put_value(writer, &record->value);
    if (base_name) {
        torpor_cbor_put_int(writer, SENML_BASE_NAME);
        torpor_cbor_put_text(writer, base_name, BASE_NAME_LEN);
    }
}

int torpor_reading_begin(torpor_cbor_writer_t *writer, torpor_curve_t curve,
                         const uint8_t identity[TORPOR_IDENTITY_SIZE],
                         const torpor_template_t *form, torpor_bytes_t values,
                         torpor_cose_header_t *header)
{
    char base_name[BASE_NAME_LEN];
    size_t present = _prepare(header, base_name, identity, form, values);

    if (present == 0) {
        return -EBADMSG;
    }
    torpor_cbor_reader_t fields = torpor_cbor_reader(form->fields.data, form->fields.len);
    torpor_cbor_reader_t numbers = torpor_cbor_reader(values.data, values.len);
    size_t payload_start = torpor_cose_begin(writer, curve, header);

    torpor_cbor_put_head(writer, TORPOR_CBOR_ARRAY, present);
    for (size_t done = 0; done < present;) {
        torpor_record_t record;
        if (torpor_record_next(&record, &fields, &numbers)) {
            _put_record(writer, &record, done++ == 0 ? base_name : NULL);
        }
    }
    return (int)payload_start;
}

/* Valid names and units hold nothing that JSON escapes. */
static void _put_member(torpor_cbor_writer_t *writer, const char *start, const void *text,
                        size_t len)
{
    if (len > 0) {
        torpor_json_put(writer, start);
        torpor_cbor_put_raw(writer, text, len);
        torpor_json_put(writer, "\",");
    }
}

static void _put_json_value(torpor_cbor_writer_t *writer, const torpor_value_t *value)
{
    torpor_value_type_t type = TYPE_OF(value);
    char text[TORPOR_VALUE_TEXT_SIZE];

    if (type == TORPOR_VALUE_BYTES) {
        torpor_bytes_t content = torpor_value_content(value);
        torpor_json_put(writer, "\"vd\":\"");
        size_t start = writer->len;
        torpor_cbor_put_raw(writer, content.data, content.len);
        torpor_base64url_wrap(writer, start);
        torpor_json_put(writer, "\"");
        return;
    }
    torpor_json_put(writer, type == TORPOR_VALUE_NUMBER ? "\"v\":" :
                            type == TORPOR_VALUE_TEXT   ? "\"vs\":" :
                                                          "\"vb\":");
    torpor_cbor_put_raw(writer, text, torpor_value_text(text, value));
}

int torpor_reading_json(torpor_cbor_writer_t *writer, const uint8_t identity[TORPOR_IDENTITY_SIZE],
                        const torpor_template_t *form, torpor_bytes_t values,
                        torpor_cose_header_t *header)
{
    char base_name[BASE_NAME_LEN];
    size_t present = _prepare(header, base_name, identity, form, values);
    torpor_cbor_reader_t fields = torpor_cbor_reader(form->fields.data, form->fields.len);
    torpor_cbor_reader_t numbers = torpor_cbor_reader(values.data, values.len);

    for (size_t done = 0; done < present;) {
        torpor_record_t record;
        if (torpor_record_next(&record, &fields, &numbers)) {
            torpor_json_put(writer, done == 0 ? "[{" : "{");
            _put_member(writer, "\"bn\":\"", base_name, done == 0 ? BASE_NAME_LEN : 0);
            _put_member(writer, "\"n\":\"", record.name.data, record.name.len);
            _put_member(writer, "\"u\":\"", record.unit.data, record.unit.len);
            _put_json_value(writer, &record.value);
            torpor_json_put(writer, ++done < present ? "}," : "}]");
        }
    }
    return present > 0 ? 0 : -EBADMSG;
}
