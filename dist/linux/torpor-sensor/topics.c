/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "topics.h"
#include "torpor/coap/body.h"
#include "torpor/reading/private.h"
#include "torpor/store/keys.h"

#define RECORD_TOPICS  TORPOR_KEYS_APPLICATION
#define RECORD_PRIVATE (TORPOR_KEYS_APPLICATION + 1)

/* With the longest keys, controller and kit path, a registration still fits 1,024 bytes. */
#define TEMPLATES_MAX 512

static void _set(topics_t *topics, unsigned index, torpor_bytes_t name, torpor_bytes_t unit)
{
    memcpy(topics->names[index], name.data, name.len);
    memcpy(topics->units[index], unit.data, unit.len);
    topics->names[index][name.len] = topics->units[index][unit.len] = '\0';
    topics->fields[index] = (torpor_field_t){ topics->names[index], topics->units[index] };
    topics->topics[index] = (torpor_topic_t){ topics->names[index], &topics->fields[index], 1 };
}

int topics_load(topics_t *topics, torpor_store_t *store)
{
    uint8_t stored[TEMPLATES_MAX];
    int len = torpor_store_get(store, RECORD_TOPICS, stored, sizeof(stored));
    torpor_cbor_reader_t reader = torpor_cbor_reader(stored, len > 0 ? (size_t)len : 0);

    for (topics->count = 0; reader.left > 0; topics->count++) {
        torpor_template_t form;
        torpor_template_get(&reader, &form);
        if (reader.failed || topics->count == TORPOR_TOPICS_MAX) {
            return -EBADMSG;
        }
        torpor_cbor_reader_t field = torpor_cbor_reader(form.fields.data, form.fields.len);
        torpor_cbor_skip(&field);
        /* A type's number in the template is also the one character of its mark. */
        bool typed = torpor_cbor_peek(&field) == TORPOR_CBOR_UINT;
        _set(topics, topics->count, form.topic,
             typed ? (torpor_bytes_t){ field.next, 1 } : torpor_cbor_get_text(&field));
    }
    return len >= 0 || len == -ENOENT ? 0 : len;
}

int topics_save(const topics_t *topics, torpor_store_t *store)
{
    uint8_t stored[TEMPLATES_MAX];
    torpor_cbor_writer_t writer = torpor_cbor_writer(stored, sizeof(stored));

    for (unsigned i = 0; i < topics->count; i++) {
        torpor_template_put(&writer, &topics->topics[i]);
    }
    return torpor_store_put(store, RECORD_TOPICS, stored, writer.len);
}

int topics_erase(torpor_store_t *store)
{
    return torpor_store_delete(store, RECORD_TOPICS);
}

int topics_load_privacy(torpor_store_t *store)
{
    uint8_t mark;
    int len = torpor_store_get(store, RECORD_PRIVATE, &mark, sizeof(mark));

    return len >= 0 ? 1 : len == -ENOENT ? 0 : len;
}

int topics_save_privacy(torpor_store_t *store, bool encrypted)
{
    static const uint8_t mark = 1;

    if (topics_load_privacy(store) == (int)encrypted) {
        return 0;
    }
    return encrypted ? torpor_store_put(store, RECORD_PRIVATE, &mark, sizeof(mark)) :
                       torpor_store_delete(store, RECORD_PRIVATE);
}

/* Whether `count` topics fit a registration, with `declared` in place of the one at `index`. */
static bool _fit(const topics_t *topics, unsigned count, const torpor_topic_t *declared,
                 unsigned index)
{
    static const uint8_t any_key_id[TORPOR_KEY_ID_SIZE];
    uint8_t trial[TEMPLATES_MAX];
    torpor_cbor_writer_t writer = torpor_cbor_writer(trial, sizeof(trial));

    for (unsigned i = 0; i < count && count <= TORPOR_TOPICS_MAX; i++) {
        size_t start = writer.len;
        torpor_template_put(&writer, i == index ? declared : &topics->topics[i]);
        if (topics->encrypted) {
            torpor_template_add_key_id(&writer, start, any_key_id);
        }
    }
    return count <= TORPOR_TOPICS_MAX && !writer.failed;
}

bool topics_make_private(topics_t *topics)
{
    topics->encrypted = true;
    return _fit(topics, topics->count, NULL, topics->count);
}

static unsigned _index_of(const topics_t *topics, const char *name)
{
    unsigned index = 0;

    while (index < topics->count && strcmp(topics->names[index], name) != 0) {
        index++;
    }
    return index;
}

int topics_find(const topics_t *topics, const char *name, const char *unit)
{
    unsigned index = _index_of(topics, name);
    return index < topics->count && strcmp(topics->units[index], unit) == 0 ? (int)index : -1;
}

const char *topics_declare(topics_t *topics, const char *name, const char *unit)
{
    torpor_topic_t declared = { name, &(torpor_field_t){ name, unit }, 1 };
    unsigned index = _index_of(topics, name);
    unsigned count = index < topics->count ? topics->count : index + 1;

    if (!torpor_name_valid(torpor_text(name))) {
        return "a name has up to 48 letters, digits and :._- and starts with a letter or digit";
    }
    if (!_fit(topics, count, &declared, index)) {
        return topics->encrypted ?
                   "one sensor has room for 512 bytes of names, and --private adds 19 to each; use "
                   "a "
                   "second --state for more" :
                   "one sensor has room for 32 names in 512 bytes; use a second --state for more";
    }
    _set(topics, index, torpor_text(name), torpor_text(unit));
    topics->count = (uint8_t)count;
    return NULL;
}
