/*
 * SPDX-License-Identifier: MIT
 */

/* Reads the values out of a reading or a batch. */

#include <errno.h>

#include "values.h"

static void _get_senml_value(torpor_cbor_reader_t *reader, torpor_value_t *value, int64_t label)
{
    reader->failed |= !value->missing;
    if (label == TORPOR_VALUE_NUMBER && torpor_cbor_peek(reader) != TORPOR_CBOR_TAG) {
        *value = (torpor_value_t){ .mantissa = torpor_cbor_get_int(reader) };
        return;
    }
    if (label == TORPOR_VALUE_NUMBER) {
        bool decimal = torpor_cbor_get_head(reader, TORPOR_CBOR_TAG) == TAG_DECIMAL &&
                       torpor_cbor_get_head(reader, TORPOR_CBOR_ARRAY) == 2;
        reader->failed |= !decimal;
    }
    torpor_value_get(reader, value);
    reader->failed |= (int64_t)TYPE_OF(value) != label;
}

static void _get_senml_record(torpor_cbor_reader_t *reader, torpor_record_t *record)
{
    for (size_t left = (size_t)torpor_cbor_get_head(reader, TORPOR_CBOR_MAP); left > 0; left--) {
        int64_t label = torpor_cbor_get_int(reader);
        switch (label) {
        case SENML_BASE_NAME:
            torpor_cbor_get_text(reader);
            break;
        case SENML_NAME:
            record->name = torpor_cbor_get_text(reader);
            break;
        case SENML_UNIT:
            record->unit = torpor_cbor_get_text(reader);
            break;
        case TORPOR_VALUE_NUMBER:
        case TORPOR_VALUE_TEXT:
        case TORPOR_VALUE_BOOLEAN:
        case TORPOR_VALUE_BYTES:
            _get_senml_value(reader, &record->value, label);
            break;
        default:
            /* Other labels, such as a base value, would change what the number means. */
            reader->failed = true;
        }
    }
    reader->failed |= record->value.missing || !torpor_name_valid(record->name) ||
                      !torpor_unit_valid(record->unit);
}

static void _walk_reading(torpor_cbor_reader_t *reader, const torpor_cose_header_t *header,
                          torpor_record_visit_t visit, void *context)
{
    size_t left = (size_t)torpor_cbor_get_head(reader, TORPOR_CBOR_ARRAY);

    reader->failed |= left == 0 || left > TORPOR_FIELDS_MAX;
    for (; left > 0 && !reader->failed; left--) {
        torpor_record_t record = {
            .counter = header->counter,
            .time = header->time,
            .value.missing = true,
        };
        _get_senml_record(reader, &record);
        if (visit) {
            visit(context, &record);
        }
    }
}

/* Returns the entry's distance from the batch's counter, which must be below `limit`. */
static uint64_t _walk_entry(torpor_cbor_reader_t *reader, const torpor_template_t *form,
                            uint64_t counter, uint64_t limit, torpor_record_visit_t visit,
                            void *context)
{
    torpor_bytes_t encoded = torpor_cbor_skip(reader);
    torpor_cbor_reader_t entry = torpor_cbor_reader(encoded.data, encoded.len);
    torpor_cbor_reader_t fields = torpor_cbor_reader(form->fields.data, form->fields.len);

    torpor_cbor_get_head(&entry, TORPOR_CBOR_ARRAY);
    uint64_t back = torpor_cbor_get_uint(&entry, limit - 1);
    torpor_record_t record = { .counter = counter - back };
    torpor_bytes_t values = { entry.next, entry.left };

    reader->failed |= back == 0 || !torpor_values_check(values, form->fields, &record.time);
    for (unsigned i = 0; visit && i < form->field_count; i++) {
        if (torpor_record_next(&record, &fields, &entry)) {
            visit(context, &record);
        }
    }
    return back;
}

static void _walk_batch(torpor_cbor_reader_t *reader, const torpor_cose_header_t *header,
                        torpor_record_visit_t visit, void *context)
{
    torpor_template_t form;
    bool good = torpor_cbor_get_head(reader, TORPOR_CBOR_ARRAY) == 3;

    torpor_template_get(reader, &form);
    reader->failed |= !good || !torpor_template_is_bare(&form) ||
                      !torpor_bytes_equal(form.topic, header->topic.data, header->topic.len);

    uint64_t limit = header->counter;
    size_t left = (size_t)torpor_cbor_get_head(reader, TORPOR_CBOR_ARRAY);
    for (; left > 0 && !reader->failed; left--) {
        limit = _walk_entry(reader, &form, header->counter, limit, visit, context);
    }
    torpor_skipped_check(reader, header);
}

static bool _walk(const torpor_cose_t *cose, torpor_record_visit_t visit, void *context)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(cose->payload.data, cose->payload.len);

    if (cose->header.type == TORPOR_TYPE_READING) {
        _walk_reading(&reader, &cose->header, visit, context);
    }
    else if (cose->header.type == TORPOR_TYPE_BATCH) {
        _walk_batch(&reader, &cose->header, visit, context);
    }
    else {
        return false;
    }
    return torpor_cbor_done(&reader);
}

int torpor_reading_visit(const torpor_cose_t *cose, torpor_record_visit_t visit, void *context)
{
    if (cose->header.counter == 0 || !torpor_name_valid(cose->header.topic) ||
        !_walk(cose, NULL, NULL)) {
        return -EBADMSG;
    }
    if (visit) {
        _walk(cose, visit, context);
    }
    return 0;
}
