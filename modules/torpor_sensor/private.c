/*
 * SPDX-License-Identifier: MIT
 */

/* What a sensor signs for its private topics. */

#include <errno.h>

#include "internal.h"
#include "torpor/crypto.h"

#if WITH_PRIVATE

void torpor_private_declare(const torpor_sensor_t *sensor, unsigned topic,
                            torpor_cbor_writer_t *writer, size_t start)
{
    torpor_topic_key_t key;
    int result =
        torpor_owner_topic_key(sensor, torpor_text(sensor->config->topics[topic].name), &key);

    /* Without an owner the identifier is all zeros, and still makes the broker refuse clear ones. */
    torpor_template_add_key_id(writer, start, key.id);
    writer->failed |= result < 0 && result != -ENXIO;
    torpor_wipe(&key, sizeof(key));
}

int torpor_private_sign_envelope(const torpor_sensor_t *sensor, torpor_cbor_writer_t *writer,
                                 uint64_t counter)
{
    torpor_cose_header_t header = { .type = TORPOR_TYPE_ENVELOPE, .counter = counter };
    size_t start = torpor_cose_begin(writer, sensor->key.public_key.curve, &header);
    int len = torpor_owner_put_payload(sensor, writer);

    return len > 0 ? torpor_cose_sign(writer, start, &sensor->key) : len;
}

bool torpor_private_by_name(const torpor_sensor_t *sensor, torpor_bytes_t topic)
{
    for (unsigned i = 0; i < sensor->config->topic_count; i++) {
        if (IS_PRIVATE(sensor, i) && torpor_bytes_are(topic, sensor->config->topics[i].name)) {
            return true;
        }
    }
    return false;
}

int torpor_private_sign_reading(const torpor_sensor_t *sensor, const reading_t *reading,
                                torpor_cbor_writer_t *writer)
{
    torpor_cose_header_t header = { .counter = sensor->last };
    torpor_topic_key_t key;

    int result = torpor_owner_topic_key(sensor, reading->form.topic, &key);
    if (result == 0) {
        result =
            torpor_private_encrypt(writer, &reading->form, reading->values, &key, sensor->last);
    }
    torpor_wipe(key.secret, sizeof(key.secret));
    if (result < 0) {
        return result;
    }
    torpor_cbor_writer_t object =
        torpor_cbor_writer(writer->buf + writer->len, writer->size - writer->len);
    result = torpor_private_begin(&object, sensor->key.public_key.curve, sensor->identity,
                                  &reading->form, key.id,
                                  (torpor_bytes_t){ writer->buf, writer->len }, &header);
    result = result < 0 ? result : torpor_cose_sign(&object, (size_t)result, &sensor->key);
    if (result >= 0) {
        torpor_cbor_put_raw(writer, object.buf + object.len - TORPOR_SIGNATURE_SIZE,
                            TORPOR_SIGNATURE_SIZE);
    }
    return result;
}

int torpor_private_sign_batch(const torpor_sensor_t *sensor, torpor_batch_t *batch,
                              torpor_bytes_t form, const torpor_skipped_t *skipped, size_t count)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(form.data, form.len);
    torpor_topic_key_t key;

    torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY);
    int result = torpor_owner_topic_key(sensor, torpor_cbor_get_text(&reader), &key);
    if (result == 0) {
        result = torpor_private_batch_sign(batch, skipped, count, &key, &sensor->key);
    }
    torpor_wipe(&key, sizeof(key));
    return result;
}

#endif
