/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"
#include "torpor/sign/jws.h"

typedef struct {
    torpor_template_t form;
    torpor_bytes_t values;
    size_t end; /* of the values in the work space */
    int queued; /* TORPOR_SENSOR_QUEUED, or why the backlog did not take it */
} reading_t;

/* Macros, so that even an unoptimised build leaves out the calls behind them. */
#define HAS_BACKLOG(sensor)      (WITH_BACKLOG && (sensor)->config->backlog)
#define COLLECTS_BATCHES(sensor) (WITH_BACKLOG && (sensor)->config->batch_size > 0)

static int _load(torpor_sensor_t *sensor)
{
    const torpor_sensor_config_t *config = sensor->config;

    int result = torpor_sensor_finish_erasing(config);
    result = result < 0 ? result : torpor_sensor_load_key(sensor);
    result =
        result < 0 ? result : torpor_counter_open(&sensor->counter, config->store, RECORD_COUNTER);
    result = result < 0 ? result : torpor_registration_load(config->store, &sensor->registration);
    result = result < 0 ? result : torpor_sensor_compare_registration(sensor);
    if (result == 0 && WITH_COMMANDS) {
        result = torpor_commands_load_interval(sensor);
    }
    return result == 0 && HAS_BACKLOG(sensor) ? torpor_backlog_open(sensor) : result;
}

int torpor_sensor_open(torpor_sensor_t *sensor, const torpor_sensor_config_t *config)
{
    *sensor = (torpor_sensor_t){ .config = config, .interval = config->interval };

    if ((config->seal && !WITH_SEAL) || (config->jws && !WITH_JWS) ||
        (config->backlog && !WITH_BACKLOG) || (config->keys && !WITH_KEYS)) {
        return -ENOTSUP;
    }
    if (config->confirm_every == 0 || config->interval > TORPOR_INTERVAL_MAX ||
        (config->batch_size > 0 && !config->backlog)) {
        return -EINVAL;
    }
    int result = _load(sensor);
    if (result < 0) {
        torpor_sensor_close(sensor);
    }
    return result;
}

void torpor_sensor_close(torpor_sensor_t *sensor)
{
    torpor_wipe(sensor, sizeof(*sensor));
}

bool torpor_sensor_will_listen(const torpor_sensor_t *sensor)
{
    if (COLLECTS_BATCHES(sensor)) {
        return torpor_backlog_batch_due(sensor);
    }
    return sensor->unconfirmed == 0 || torpor_sensor_must_register(sensor);
}

/* Numbers the reading, lays its template and values in the work space, and keeps a copy. */
static int _take(torpor_sensor_t *sensor, reading_t *reading, const torpor_topic_t *topic,
                 const torpor_value_t *values, uint64_t time)
{
    torpor_cbor_writer_t writer = torpor_cbor_writer(sensor->config->buf, sensor->config->size);
    int result = torpor_counter_next(&sensor->counter, &sensor->last);

    if (result < 0) {
        return result;
    }
    if (HAS_BACKLOG(sensor)) {
        torpor_backlog_begin(sensor, &writer, sensor->last);
    }
    size_t start = writer.len;
    torpor_template_put(&writer, topic);
    torpor_values_put(&writer, values, topic->field_count, time);
    if (writer.failed) {
        return -ENOBUFS;
    }
    torpor_cbor_reader_t reader = torpor_cbor_reader(writer.buf + start, writer.len - start);
    torpor_template_get(&reader, &reading->form);
    reading->values = (torpor_bytes_t){ reader.next, reader.left };
    reading->end = writer.len;
    result = HAS_BACKLOG(sensor) ? torpor_backlog_add(sensor, &writer, sensor->last) : -ENOTSUP;
    reading->queued = result < 0 ? result : TORPOR_SENSOR_QUEUED;
    /* A worn-out backlog must not silence the sensor; too small a work space must be noticed. */
    return result == -ENOBUFS || COLLECTS_BATCHES(sensor) ? result : 0;
}

static int _sign_jws(torpor_sensor_t *sensor, const reading_t *reading,
                     torpor_cbor_writer_t *writer, uint64_t time)
{
    torpor_cose_header_t header = {
        .type = TORPOR_TYPE_READING,
        .counter = sensor->last,
        .time = time,
        .topic = reading->form.topic,
    };
    size_t start = torpor_jws_begin(writer, sensor->key.public_key.curve, &header);
    int result =
        torpor_reading_json(writer, sensor->identity, &reading->form, reading->values, &header);

    return result < 0 ? result : torpor_jws_sign(writer, start, &sensor->key);
}

static int _send_reading(torpor_sensor_t *sensor, const reading_t *reading, unsigned topic,
                         uint64_t time, torpor_reply_t *reply)
{
    const torpor_sensor_config_t *config = sensor->config;
    torpor_cbor_writer_t writer = torpor_sensor_body(sensor, reading->end, config->size);

    if (WITH_JWS && config->jws) {
        int len = _sign_jws(sensor, reading, &writer, time);
        return len < 0 ? len :
                         torpor_sensor_send(sensor, TORPOR_ENVELOPE_OBJECT, writer.buf, writer.len,
                                            sensor->last, reply);
    }

    torpor_cose_header_t header = { .counter = sensor->last };
    int result = torpor_reading_begin(&writer, sensor->key.public_key.curve, sensor->identity,
                                      &reading->form, reading->values, &header);
    result = result < 0 ? result : torpor_cose_sign(&writer, (size_t)result, &sensor->key);
    if (result < 0) {
        return result;
    }
    /* The compact form: the signature moves up behind the values, and the rest is left out. */
    uint8_t *end = config->buf + reading->end;
    memmove(end, writer.buf + writer.len - TORPOR_SIGNATURE_SIZE, TORPOR_SIGNATURE_SIZE);
    return torpor_sensor_send(sensor, (uint8_t)topic, end - reading->values.len,
                              reading->values.len + TORPOR_SIGNATURE_SIZE, sensor->last, reply);
}

static bool _lasting(int error)
{
    return error == -EALREADY || error == -ERANGE || error == -ENOENT || error == -ENOBUFS;
}

/* Sends what needs an answer: a confirmable reading or a batch, the backlog, and receipts. */
static int _converse(torpor_sensor_t *sensor, const reading_t *reading, unsigned topic,
                     uint32_t now, uint64_t time)
{
    torpor_reply_t reply = { 0 };
    int result = COLLECTS_BATCHES(sensor) ? torpor_backlog_send(sensor, 0, &reply) :
                                            _send_reading(sensor, reading, topic, time, &reply);
    /* A wrong clock must not hold up the backlog, whose batches carry no time of their own. */
    bool heard = result == 0 || reply.status >= TORPOR_STATUS_TOO_OLD;
    uint64_t seen = reply.seen;

    if (WITH_COMMANDS) {
        torpor_commands_run(sensor, &reply, now);
    }
    if (HAS_BACKLOG(sensor) && !COLLECTS_BATCHES(sensor) && heard && sensor->described) {
        torpor_backlog_send(sensor, seen, &reply);
    }
    return result < 0 ? result : TORPOR_SENSOR_CONFIRMED;
}

int torpor_sensor_publish(torpor_sensor_t *sensor, unsigned topic, const torpor_value_t *values,
                          uint32_t now, uint64_t time)
{
    const torpor_sensor_config_t *config = sensor->config;

    if (!config || topic >= config->topic_count ||
        !torpor_values_fit(&config->topics[topic], values)) {
        return -EINVAL;
    }
    bool radio = !COLLECTS_BATCHES(sensor) || torpor_sensor_will_listen(sensor);
    int result = radio ? torpor_sensor_keep_registered(sensor, now) : 0;
    if (!sensor->described && !HAS_BACKLOG(sensor)) {
        return result;
    }

    reading_t reading;
    result = _take(sensor, &reading, &config->topics[topic], values, time);
    if (result < 0) {
        return result;
    }
    if (!radio || !sensor->described) {
        return reading.queued;
    }
    if (sensor->unconfirmed == 0 || (COLLECTS_BATCHES(sensor) && sensor->backoff == 0)) {
        result = _converse(sensor, &reading, topic, now, time);
    }
    else {
        sensor->unconfirmed--;
        result = COLLECTS_BATCHES(sensor) ? TORPOR_SENSOR_QUEUED :
                                            _send_reading(sensor, &reading, topic, time, NULL);
    }
    return result < 0 && reading.queued >= 0 && !_lasting(result) ? reading.queued : result;
}
