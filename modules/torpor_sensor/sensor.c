/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"
#include "torpor/sensor/provision.h"
#include "torpor/sign/jws.h"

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
    if (result == 0 && HAS_POLICIES(sensor)) {
        result = torpor_events_check(sensor);
    }
    return result == 0 && HAS_BACKLOG(sensor) ? torpor_ring_open(sensor) : result;
}

int torpor_sensor_open(torpor_sensor_t *sensor, const torpor_sensor_config_t *config)
{
    *sensor = (torpor_sensor_t){ .config = config, .interval = config->interval };

    if ((config->seal && !WITH_SEAL) || (config->jws && !WITH_JWS) ||
        (config->backlog && !WITH_BACKLOG) || (config->keys && !WITH_KEYS) ||
        (config->policies && !WITH_EVENTS)) {
        return -ENOTSUP;
    }
    if (config->confirm_every == 0 || config->interval > TORPOR_INTERVAL_MAX ||
        (config->batch_size > 0 && !config->backlog)) {
        return -EINVAL;
    }
    int result = _load(sensor);
    if (result < 0) {
        torpor_wipe(sensor, sizeof(*sensor));
    }
    return result;
}

void torpor_sensor_close(torpor_sensor_t *sensor)
{
    if (WITH_BACKLOG && sensor->config) {
        torpor_ring_flush(sensor);
    }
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
static int _take(torpor_sensor_t *sensor, reading_t *reading, const torpor_value_t *values)
{
    const torpor_sensor_config_t *config = sensor->config;
    const torpor_topic_t *topic = &config->topics[reading->topic];
    torpor_cbor_writer_t writer = torpor_cbor_writer(config->buf, config->size);
    int result = torpor_counter_next(&sensor->counter, &sensor->last);

    if (result < 0) {
        return result;
    }
    torpor_template_put(&writer, topic);
    torpor_values_put(&writer, values, topic->field_count, reading->time);
    if (writer.failed) {
        return -ENOBUFS;
    }
    torpor_cbor_reader_t reader = torpor_cbor_reader(writer.buf, writer.len);
    torpor_template_get(&reader, &reading->form);
    reading->values = (torpor_bytes_t){ reader.next, reader.left };
    reading->end = writer.len;
    /* An entry that fits no batch would hold up all behind it. */
    if (HAS_BACKLOG(sensor) && IS_PRIVATE(sensor, reading->topic) &&
        !torpor_backlog_fits_private(sensor, reading)) {
        return -ENOBUFS;
    }
    result = WITH_BACKLOG && config->backlog ? torpor_ring_add(sensor, reading) : -ENOTSUP;
    reading->queued = result < 0 ? result : TORPOR_SENSOR_QUEUED;
    /* A worn-out backlog must not silence the sensor; too small a work space must be noticed. */
    return result == -ENOBUFS ? result : 0;
}

static int _sign_jws(torpor_sensor_t *sensor, const reading_t *reading,
                     torpor_cbor_writer_t *writer)
{
    torpor_cose_header_t header = {
        .type = TORPOR_TYPE_READING,
        .counter = sensor->last,
        .time = reading->time,
        .topic = reading->form.topic,
    };
    size_t start = torpor_jws_begin(writer, sensor->key.public_key.curve, &header);
    int result =
        torpor_reading_json(writer, sensor->identity, &reading->form, reading->values, &header);

    return result < 0 ? result : torpor_jws_sign(writer, start, &sensor->key);
}

static int _send_reading(torpor_sensor_t *sensor, const reading_t *reading, torpor_reply_t *reply)
{
    const torpor_sensor_config_t *config = sensor->config;
    torpor_cbor_writer_t writer = torpor_sensor_body(sensor, reading->end, config->size);

    if (IS_PRIVATE(sensor, reading->topic)) {
        int len = torpor_private_sign_reading(sensor, reading, &writer);
        return len < 0 ?
                   len :
                   torpor_sensor_send(sensor, (uint8_t)reading->topic | TORPOR_ENVELOPE_PRIVATE,
                                      writer.buf, writer.len, sensor->last, reply);
    }
    if (WITH_JWS && config->jws) {
        int len = _sign_jws(sensor, reading, &writer);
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
    return torpor_sensor_send(sensor, (uint8_t)reading->topic, end - reading->values.len,
                              reading->values.len + TORPOR_SIGNATURE_SIZE, sensor->last, reply);
}

static bool _lasting(int error)
{
    return error == -EALREADY || error == -ERANGE || error == -ENOENT || error == -ENOBUFS ||
           (MAY_OUTRUN_BROKER && error == -EPROTONOSUPPORT);
}

/* Follows the `reply` to the message `counter` with receipts, and with the backlog. */
static void _follow_up(torpor_sensor_t *sensor, torpor_reply_t *reply, uint64_t counter, bool drain,
                       uint32_t now)
{
    uint64_t seen = reply->seen;

    if (WITH_COMMANDS) {
        torpor_commands_run(sensor, reply, now);
    }
    if (HAS_BACKLOG(sensor) && drain && sensor->described) {
        torpor_backlog_send(sensor, seen, counter, reply);
    }
}

/* Sends what needs an answer: a confirmable `reading` or else batches, then all that follows. */
static int _converse(torpor_sensor_t *sensor, const reading_t *reading, uint32_t now)
{
    torpor_reply_t reply = { 0 };
    int result = WITH_BACKLOG && !reading ? torpor_backlog_send(sensor, 0, 0, &reply) :
                                            _send_reading(sensor, reading, &reply);
    /* A wrong clock must not hold up the backlog, whose batches carry no time of their own. */
    bool heard = result == 0 || reply.status >= TORPOR_STATUS_TOO_OLD;

    _follow_up(sensor, &reply, sensor->last, reading && heard, now);
    return result < 0 ? result : TORPOR_SENSOR_CONFIRMED;
}

static int _deliver(torpor_sensor_t *sensor, const reading_t *reading, uint32_t now)
{
    bool routine = !WITH_EVENTS || reading->haste == HASTE_ROUTINE;
    bool batched = COLLECTS_BATCHES(sensor) && routine && reading->queued >= 0;
    bool listens = (COLLECTS_BATCHES(sensor) || !routine) && sensor->backoff == 0;

    if (sensor->unconfirmed == 0 || listens || (WITH_EVENTS && reading->haste == HASTE_URGENT)) {
        return _converse(sensor, batched ? NULL : reading, now);
    }
    sensor->unconfirmed--;
    return batched ? TORPOR_SENSOR_QUEUED : _send_reading(sensor, reading, NULL);
}

static int _publish(torpor_sensor_t *sensor, reading_t *reading, const torpor_value_t *values,
                    uint32_t now)
{
    bool urgent = WITH_EVENTS && reading->haste == HASTE_URGENT;
    bool radio = !COLLECTS_BATCHES(sensor) || reading->haste > HASTE_ROUTINE ||
                 torpor_sensor_will_listen(sensor);
    int result = radio ? torpor_sensor_keep_registered(sensor, now, urgent) : 0;

    if (!sensor->described && !HAS_BACKLOG(sensor)) {
        return result;
    }
    int taken = _take(sensor, reading, values);
    if (taken < 0) {
        return taken;
    }
    if (sensor->described && (radio || reading->queued < 0)) {
        result = _deliver(sensor, reading, now);
    }
    else if (!MAY_OUTRUN_BROKER || result != -EPROTONOSUPPORT) {
        result = reading->queued;
    }
    if (HAS_BACKLOG(sensor) && urgent && reading->queued >= 0 &&
        result != TORPOR_SENSOR_CONFIRMED) {
        torpor_backlog_mark_urgent(sensor);
        torpor_events_postpone(sensor, now, true);
    }
    return result < 0 && reading->queued >= 0 && !_lasting(result) ? reading->queued : result;
}

static int _report(torpor_sensor_t *sensor, reading_t *reading, const torpor_value_t *values,
                   uint32_t now)
{
    const torpor_sensor_config_t *config = sensor->config;

    if (!config || reading->topic >= config->topic_count ||
        !torpor_values_fit(&config->topics[reading->topic], values)) {
        return -EINVAL;
    }
    if (IN_COMMAND(sensor)) {
        return -EDEADLK;
    }
    if (IS_PRIVATE(sensor, reading->topic) && !torpor_sensor_has_owner(sensor)) {
        return -ENXIO;
    }
    if (HAS_POLICIES(sensor) && reading->haste == HASTE_ROUTINE) {
        reading->haste = torpor_events_haste(sensor, reading->topic, values, now);
    }
    if (WITH_CHANGE && reading->haste == HASTE_NONE) {
        return TORPOR_SENSOR_UNCHANGED;
    }
    int result = _publish(sensor, reading, values, now);
    if (WITH_CHANGE && config->policies && (result >= 0 || reading->queued > 0)) {
        torpor_change_note(sensor, reading->topic, values, now);
    }
    return result;
}

int torpor_sensor_publish(torpor_sensor_t *sensor, unsigned topic, const torpor_value_t *values,
                          uint32_t now, uint64_t time)
{
    return _report(sensor, &(reading_t){ .topic = topic, .time = time, .haste = HASTE_ROUTINE },
                   values, now);
}

#if WITH_EVENTS
int torpor_sensor_publish_urgent(torpor_sensor_t *sensor, unsigned topic,
                                 const torpor_value_t *values, uint32_t now, uint64_t time)
{
    return _report(sensor, &(reading_t){ .topic = topic, .time = time, .haste = HASTE_URGENT },
                   values, now);
}
#endif

#if WITH_EVENTS || WITH_COMMANDS
int torpor_sensor_poll(torpor_sensor_t *sensor, uint32_t now)
{
    if (!sensor->config || IN_COMMAND(sensor)) {
        return sensor->config ? -EDEADLK : -EINVAL;
    }
    int result = torpor_sensor_keep_registered(sensor, now, true);

    if (sensor->described && URGENT_WAITS(sensor)) {
        result = _converse(sensor, NULL, now);
    }
    else if (sensor->described) {
        torpor_reply_t reply = { 0 };
        result = torpor_commands_ask(sensor, &reply);
        _follow_up(sensor, &reply, torpor_counter_last(&sensor->counter), result == 0, now);
    }
    if (URGENT_WAITS(sensor)) {
        torpor_events_postpone(sensor, now, result >= 0);
    }
    return result < 0 ? result : TORPOR_SENSOR_CONFIRMED;
}
#endif
