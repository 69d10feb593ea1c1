/*
 * SPDX-License-Identifier: MIT
 */

/* A topic's properties. They are stored as the map that clients see, after the broker's own two. */

#include <errno.h>
#include <string.h>

#include "state.h"

#define TAG_EPOCH_TIME     1
#define FORMAT_MAX         65535
#define OBSERVER_CHECK_MAX 86400 /* RFC 7641, 4.5 */

static void _get_string(torpor_cbor_reader_t *reader, char *out, size_t size)
{
    torpor_bytes_t text = torpor_cbor_get_text(reader);

    reader->failed |= text.len >= size || (text.len > 0 && memchr(text.data, '\0', text.len));
    if (!reader->failed) {
        memset(out, 0, size);
        memcpy(out, text.data, text.len);
    }
}

static void _get_property(torpor_cbor_reader_t *reader, unsigned key, properties_t *properties)
{
    switch (key) {
    case PROPERTY_NAME:
        _get_string(reader, properties->name, sizeof(properties->name));
        break;
    case PROPERTY_RESOURCE_TYPE:
        _get_string(reader, properties->resource_type, sizeof(properties->resource_type));
        break;
    case PROPERTY_TOPIC_TYPE:
        _get_string(reader, properties->topic_type, sizeof(properties->topic_type));
        break;
    case PROPERTY_FORMAT:
        properties->format = (uint32_t)torpor_cbor_get_uint(reader, FORMAT_MAX);
        break;
    case PROPERTY_EXPIRES: {
        bool tagged = torpor_cbor_get_head(reader, TORPOR_CBOR_TAG) == TAG_EPOCH_TIME;
        properties->expires = torpor_cbor_get_uint(reader, UINT64_MAX);
        reader->failed |= !tagged || properties->expires == 0;
        break;
    }
    case PROPERTY_MAX_SUBSCRIBERS:
        properties->max_subscribers = (uint32_t)torpor_cbor_get_uint(reader, UINT32_MAX - 1);
        break;
    default:
        properties->observer_check = (uint32_t)torpor_cbor_get_uint(reader, OBSERVER_CHECK_MAX);
        reader->failed |= properties->observer_check == 0;
    }
}

int torpor_properties_apply(properties_t *properties, torpor_bytes_t map, torpor_bytes_t *data_path,
                            torpor_bytes_t *initial)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(map.data, map.len);
    unsigned seen = 0;

    *data_path = *initial = (torpor_bytes_t){ NULL, 0 };
    for (size_t left = (size_t)torpor_cbor_get_head(&reader, TORPOR_CBOR_MAP); left > 0; left--) {
        unsigned key = (unsigned)torpor_cbor_get_uint(&reader, PROPERTY_INITIALIZE);
        reader.failed |= seen >> key & 1;
        seen |= 1U << key;
        if (key == PROPERTY_DATA) {
            *data_path = torpor_cbor_get_text(&reader);
        }
        else if (key == PROPERTY_INITIALIZE) {
            *initial = torpor_cbor_get_bytes(&reader);
        }
        else {
            _get_property(&reader, key, properties);
        }
    }
    return torpor_cbor_done(&reader) ? (int)seen : -1;
}

void torpor_properties_put(torpor_cbor_writer_t *writer, const properties_t *properties,
                           const char *data_path, unsigned wanted)
{
    const struct {
        const char *text;
        uint64_t number;
        bool set;
    } values[PROPERTY_INITIALIZE] = {
        { properties->name, 0, true },
        { data_path, 0, data_path != NULL },
        { properties->resource_type, 0, true },
        { NULL, properties->format, properties->format != TORPOR_COAP_ABSENT },
        { properties->topic_type, 0, properties->topic_type[0] != '\0' },
        { NULL, properties->expires, properties->expires > 0 },
        { NULL, properties->max_subscribers, properties->max_subscribers != TORPOR_COAP_ABSENT },
        { NULL, properties->observer_check, properties->observer_check > 0 },
    };
    size_t count = 0;

    for (unsigned key = 0; key < PROPERTY_INITIALIZE; key++) {
        wanted &= ~((unsigned)!values[key].set << key);
        count += wanted >> key & 1;
    }
    torpor_cbor_put_head(writer, TORPOR_CBOR_MAP, count);
    for (unsigned key = 0; key < PROPERTY_INITIALIZE; key++) {
        if (!(wanted >> key & 1)) {
            continue;
        }
        torpor_cbor_put_int(writer, key);
        if (key == PROPERTY_EXPIRES) {
            torpor_cbor_put_head(writer, TORPOR_CBOR_TAG, TAG_EPOCH_TIME);
        }
        if (values[key].text) {
            torpor_cbor_put_text(writer, values[key].text, strlen(values[key].text));
        }
        else {
            torpor_cbor_put_head(writer, TORPOR_CBOR_UINT, values[key].number);
        }
    }
}

int torpor_properties_read(torpor_broker_t *broker, uint32_t slot, uint8_t place,
                           properties_t *properties)
{
    int len = torpor_slot_get(broker, slot, ITEM_PROPERTIES + place);
    torpor_bytes_t unused;

    *properties = DEFAULT_PROPERTIES;
    if (len < 0) {
        return len;
    }
    torpor_cbor_reader_t reader = torpor_cbor_reader(broker->scratch, (size_t)len);
    properties->deleted = torpor_cbor_get_uint(&reader, 1);
    _get_string(&reader, properties->owner, sizeof(properties->owner));

    torpor_bytes_t map = { reader.next, reader.failed ? 0 : reader.left };
    return torpor_properties_apply(properties, map, &unused, &unused) < 0 ? -EBADMSG : 0;
}
