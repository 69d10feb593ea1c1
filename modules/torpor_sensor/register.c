/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"
#include "torpor/sensor/provision.h"
#include "torpor/sign/cose.h"

typedef struct {
    torpor_registration_t next; /* takes effect only when the broker has proved itself */
    uint8_t broker_key[TORPOR_PUBLIC_SIZE_MAX];
    uint8_t echo[TORPOR_ECHO_MAX];
    uint8_t echo_len;
    uint8_t successions; /* that the broker says it has */
    torpor_coap_t response;
} attempt_t;

static void _put_templates(torpor_cbor_writer_t *writer, const torpor_sensor_t *sensor)
{
    const torpor_sensor_config_t *config = sensor->config;

    torpor_cbor_put_head(writer, TORPOR_CBOR_ARRAY, config->topic_count);
    for (unsigned i = 0; i < config->topic_count; i++) {
        size_t start = writer->len;
        if (HAS_POLICIES(sensor)) {
            torpor_template_put_timed(writer, &config->topics[i],
                                      torpor_events_interval(sensor, i));
        }
        else {
            torpor_template_put(writer, &config->topics[i]);
        }
        if (i < TORPOR_TOPICS_MAX && IS_PRIVATE(sensor, i)) {
            torpor_private_declare(sensor, i, writer, start);
        }
    }
}

static int _check_topics(const torpor_sensor_config_t *config, const torpor_cbor_writer_t *written)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(written->buf, written->len);
    bool good = config->topic_count > 0 && config->topic_count <= TORPOR_TOPICS_MAX;

    torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY);
    for (unsigned i = 0; i < config->topic_count; i++) {
        torpor_template_t form;
        torpor_template_get(&reader, &form);
        for (unsigned earlier = 0; earlier < i && !reader.failed; earlier++) {
            good &= strcmp(config->topics[earlier].name, config->topics[i].name) != 0;
        }
    }
    return written->failed ? -ENOBUFS : good && !reader.failed ? 0 : -EINVAL;
}

/* Hashes what the broker must know before it can rebuild and verify a reading. */
static int _describe(const torpor_sensor_t *sensor, uint8_t hash[TORPOR_SHA256_SIZE])
{
    const torpor_sensor_config_t *config = sensor->config;
    torpor_cbor_writer_t writer = torpor_cbor_writer(config->buf, config->size);

    _put_templates(&writer, sensor);
    torpor_public_key_put(&writer, &sensor->key.public_key);
    /* So that a backlog notices when readings were taken without it. */
    torpor_cbor_put_int(&writer, config->backlog != NULL);
    int result = WITH_PRIVATE ? torpor_owner_put_payload(sensor, &writer) : 0;
    torpor_sha256(hash, writer.buf, writer.len);
    return result < 0 ? result : _check_topics(config, &writer);
}

int torpor_sensor_compare_registration(torpor_sensor_t *sensor)
{
    const torpor_registration_t *registration = &sensor->registration;
    uint8_t hash[TORPOR_SHA256_SIZE];
    int result = _describe(sensor, hash);

    sensor->described = memcmp(hash, registration->described, sizeof(registration->described)) == 0;
    return result;
}

/* How often the broker can expect to hear from the sensor. */
static uint32_t _declared_interval(const torpor_sensor_t *sensor)
{
    uint32_t readings = COLLECTS_BATCHES(sensor) ? sensor->config->batch_size : 1;
    uint32_t interval = sensor->interval > TORPOR_INTERVAL_MAX / readings ?
                            TORPOR_INTERVAL_MAX :
                            sensor->interval * readings;

    return HAS_POLICIES(sensor) ? torpor_events_shortest_interval(sensor, interval) : interval;
}

static void _encode_interval(uint8_t bytes[sizeof(uint32_t)], uint32_t interval)
{
    for (unsigned i = 0; i < sizeof(interval); i++) {
        bytes[i] = (uint8_t)(interval >> (8 * i));
    }
}

bool torpor_sensor_must_register(const torpor_sensor_t *sensor)
{
    uint8_t interval[sizeof(uint32_t)];

    _encode_interval(interval, _declared_interval(sensor));
    return !sensor->described || sensor->registration.misses >= CONFIG_TORPOR_SENSOR_MISSES ||
           memcmp(interval, sensor->registration.interval, sizeof(interval)) != 0;
}

static int _post(torpor_sensor_t *sensor, attempt_t *attempt, const torpor_cbor_writer_t *body)
{
    const torpor_coap_client_t *client = &sensor->config->client;
    torpor_coap_t request;

    torpor_coap_init(&request, TORPOR_COAP_POST, true);
    torpor_coap_add_path(&request, TORPOR_COAP_URI_PATH, TORPOR_REGISTRATION_PATH);
    if (attempt->echo_len > 0) {
        torpor_coap_add(&request, TORPOR_COAP_ECHO, attempt->echo, attempt->echo_len);
    }
    request.payload = (torpor_bytes_t){ body->buf, body->len };
    return body->failed ? -ENOBUFS :
                          client->exchange(client->context, &request, &attempt->response);
}

/* Asks for an Echo value and for the broker's keys, which must match the pin if there is one. */
static int _hello(torpor_sensor_t *sensor, attempt_t *attempt)
{
    static const uint8_t no_pin[TORPOR_IDENTITY_SIZE];
    const uint8_t *pin = sensor->registration.pin;
    torpor_cbor_writer_t writer = torpor_cbor_writer(sensor->config->buf, sensor->config->size);

    torpor_cbor_put_head(&writer, TORPOR_CBOR_ARRAY, 2);
    torpor_cbor_put_bytes(&writer, sensor->identity, TORPOR_IDENTITY_SIZE);
    torpor_cbor_put_bytes(&writer, pin, TORPOR_IDENTITY_SIZE);
    int result = _post(sensor, attempt, &writer);
    if (result < 0) {
        return result;
    }

    torpor_bytes_t echo = torpor_coap_get(&attempt->response, TORPOR_COAP_ECHO, 0);
    torpor_bytes_t payload = attempt->response.payload;
    if (echo.len == 0 || echo.len > TORPOR_ECHO_MAX || payload.len <= TORPOR_KEY_SET_SIZE) {
        return -EACCES;
    }
    torpor_cbor_reader_t rest =
        torpor_cbor_reader(payload.data + TORPOR_KEY_SET_SIZE, payload.len - TORPOR_KEY_SET_SIZE);
    attempt->successions = (uint8_t)torpor_cbor_get_head(&rest, TORPOR_CBOR_UINT);
    attempt->echo_len = (uint8_t)echo.len;
    memcpy(attempt->echo, echo.data, echo.len);
    torpor_key_set_pick(attempt->broker_key, payload.data, sensor->key.public_key.curve);
    torpor_key_set_identity(attempt->next.pin, payload.data);

    bool pinned = memcmp(pin, no_pin, TORPOR_IDENTITY_SIZE) != 0;
    return pinned && memcmp(pin, attempt->next.pin, TORPOR_IDENTITY_SIZE) != 0 ? -EPERM : 0;
}

/* Copies a record to `writer`; returns its length, or 0 if there is none. */
static int _put_record(torpor_sensor_t *sensor, torpor_cbor_writer_t *writer, uint16_t key)
{
    int len = torpor_store_get(sensor->config->store, key, writer->buf + writer->len,
                               writer->size - writer->len);

    writer->len += len > 0 ? (size_t)len : 0;
    return len == -ENOENT ? 0 : len;
}

static int _post_with_kit(torpor_sensor_t *sensor, attempt_t *attempt, torpor_cbor_writer_t *body)
{
    size_t start = body->len;
    int len = _put_record(sensor, body, RECORD_KIT);

    if (len > 0) {
        torpor_cbor_wrap(body, start);
    }
    return len < 0 ? len : _post(sensor, attempt, body);
}

static int _send_successions(torpor_sensor_t *sensor, attempt_t *attempt)
{
    int result = 0;

    /* The broker's may be a thief's, and it sees the fork only when it gets ours as well. */
    unsigned first =
        attempt->successions < sensor->rotations ? attempt->successions + 1U : sensor->rotations;
    if (sensor->backoff > 0 || first == 0) {
        first = 1;
    }
    /* The answers are not authentic. If one is a refusal, the registration will fail. */
    for (unsigned n = first; n <= sensor->rotations && result >= 0; n++) {
        torpor_cbor_writer_t body = torpor_cbor_writer(sensor->config->buf, sensor->config->size);
        result = _put_record(sensor, &body, RECORD_SUCCESSION + n);
        result = result < 0 ? result : _post_with_kit(sensor, attempt, &body);
    }
    return result;
}

/* The broker holds it for the registration with the same counter, which fails without it. */
static int _send_envelope(torpor_sensor_t *sensor, attempt_t *attempt, uint64_t counter)
{
    torpor_cbor_writer_t body = torpor_cbor_writer(sensor->config->buf, sensor->config->size);
    int len = torpor_private_sign_envelope(sensor, &body, counter);

    return len > 0 ? _post(sensor, attempt, &body) : len;
}

static void _put_member(torpor_cbor_writer_t *writer, int key, const void *bytes, size_t len)
{
    torpor_cbor_put_int(writer, key);
    torpor_cbor_put_bytes(writer, bytes, len);
}

static int _put_payload(torpor_sensor_t *sensor, const attempt_t *attempt,
                        torpor_cbor_writer_t *writer, const uint8_t *ephemeral)
{
    const torpor_public_key_t *key = &sensor->key.public_key;
    /* A private sensor names it even if it takes no commands, because it also signs the grants. */
    bool controlled = (WITH_COMMANDS || WITH_PRIVATE) &&
                      torpor_store_describe(sensor->config->store, RECORD_CONTROLLER, NULL) > 0;
    bool owned = WITH_PRIVATE && torpor_sensor_has_owner(sensor);

    torpor_cbor_put_head(writer, TORPOR_CBOR_MAP,
                         TORPOR_REGISTRATION_INTERVAL + controlled + owned);
    _put_member(writer, TORPOR_REGISTRATION_IDENTITY, sensor->identity, TORPOR_IDENTITY_SIZE);
    torpor_cbor_put_int(writer, TORPOR_REGISTRATION_KEY);
    torpor_public_key_put(writer, key);
    _put_member(writer, TORPOR_REGISTRATION_BROKER, attempt->next.pin, TORPOR_IDENTITY_SIZE);
    _put_member(writer, TORPOR_REGISTRATION_ECHO, attempt->echo, attempt->echo_len);
    _put_member(writer, TORPOR_REGISTRATION_EPHEMERAL, ephemeral,
                torpor_curve_public_size(key->curve));
    torpor_cbor_put_int(writer, TORPOR_REGISTRATION_TEMPLATES);
    _put_templates(writer, sensor);
    torpor_cbor_put_int(writer, TORPOR_REGISTRATION_INTERVAL);
    torpor_cbor_put_int(writer, _declared_interval(sensor));
    int result = 0;
    if (controlled) {
        torpor_cbor_put_int(writer, TORPOR_REGISTRATION_CONTROLLER);
        result = _put_record(sensor, writer, RECORD_CONTROLLER);
    }
    if (owned) {
        torpor_cbor_put_int(writer, TORPOR_REGISTRATION_ENVELOPE);
        torpor_cbor_put_head(writer, TORPOR_CBOR_SIMPLE, TORPOR_CBOR_TRUE);
    }
    return result;
}

/* Signs the registration into `writer`, and derives the keys that it will give. */
static int _write_request(torpor_sensor_t *sensor, attempt_t *attempt, torpor_cbor_writer_t *writer,
                          uint64_t counter)
{
    torpor_curve_t curve = sensor->key.public_key.curve;
    torpor_cose_header_t header = { .type = TORPOR_TYPE_REGISTRATION, .counter = counter };
    uint8_t secret[TORPOR_SECRET_SIZE];
    uint8_t ephemeral[TORPOR_PUBLIC_SIZE_MAX];
    size_t start = torpor_cose_begin(writer, curve, &header);

    int result = torpor_ecdh_generate(curve, secret, ephemeral, sensor->config->rng);
    result = result < 0 ? result : _put_payload(sensor, attempt, writer, ephemeral);
    if (result >= 0 &&
        torpor_session_derive(&attempt->next.keys, curve, secret, attempt->broker_key,
                              (torpor_bytes_t){ writer->buf + start, writer->len - start }) < 0) {
        result = -EACCES;
    }
    torpor_wipe(secret, sizeof(secret));
    return result < 0 ? result : torpor_cose_sign(writer, start, &sensor->key);
}

static bool _needs_types(const torpor_sensor_t *sensor)
{
    const torpor_sensor_config_t *config = sensor->config;
    bool needed = false;

    for (unsigned topic = 0; topic < config->topic_count; topic++) {
        needed |= HAS_POLICIES(sensor) &&
                  torpor_events_interval(sensor, topic) != TORPOR_INTERVAL_INHERITED;
        for (unsigned i = 0; i < config->topics[topic].field_count; i++) {
            needed |= torpor_field_type(&config->topics[topic].fields[i]) != TORPOR_VALUE_NUMBER;
        }
    }
    return needed;
}

static bool _has_private_topic(const torpor_sensor_t *sensor)
{
    bool any = false;

    for (unsigned topic = 0; topic < sensor->config->topic_count; topic++) {
        any |= IS_PRIVATE(sensor, topic) != 0;
    }
    return any;
}

static int _adopt(torpor_sensor_t *sensor, attempt_t *attempt, uint64_t counter)
{
    torpor_registration_t *next = &attempt->next;
    uint8_t hash[TORPOR_SHA256_SIZE];
    torpor_reply_t reply;

    /* A broker of the first release calls types, a topic's own interval and its key malformed. */
    if (attempt->response.code == TORPOR_COAP_BAD_REQUEST &&
        ((TORPOR_HAS_TYPES && _needs_types(sensor)) ||
         (WITH_PRIVATE && _has_private_topic(sensor)))) {
        return -EPROTONOSUPPORT;
    }
    if (torpor_reply_open(&reply, attempt->response.payload, &next->keys, counter) < 0 ||
        reply.alias.len == 0 || reply.alias.len > TORPOR_ALIAS_MAX) {
        return -EACCES;
    }
    memcpy(next->alias, reply.alias.data, reply.alias.len);
    _describe(sensor, hash);
    memcpy(next->described, hash, sizeof(next->described));
    _encode_interval(next->interval, _declared_interval(sensor));
    next->uncopied = !HAS_BACKLOG(sensor) || sensor->registration.uncopied;

    int result = torpor_registration_save(sensor->config->store, next);
    if (result == 0) {
        sensor->registration = *next;
        sensor->described = true;
        sensor->unconfirmed = 0;
        torpor_sensor_heed(sensor, &reply);
    }
    return result;
}

static int _register(torpor_sensor_t *sensor)
{
    torpor_cbor_writer_t body = torpor_cbor_writer(sensor->config->buf, sensor->config->size);
    attempt_t attempt = { 0 };
    uint64_t counter = 0;

    int result = _hello(sensor, &attempt);
    if (WITH_ROTATION && result == 0) {
        result = _send_successions(sensor, &attempt);
    }
    result = result < 0 ? result : torpor_counter_next(&sensor->counter, &counter);
    if (WITH_PRIVATE && result == 0) {
        result = _send_envelope(sensor, &attempt, counter);
    }
    result = result < 0 ? result : _write_request(sensor, &attempt, &body, counter);
    result = result < 0 ? result : _post_with_kit(sensor, &attempt, &body);
    result = result < 0 ? result : _adopt(sensor, &attempt, counter);
    torpor_wipe(&attempt.next, sizeof(attempt.next));
    return result;
}

static void _back_off(torpor_sensor_t *sensor, uint32_t now)
{
    uint32_t first = sensor->interval < BACKOFF_MIN ? BACKOFF_MIN : sensor->interval;
    uint32_t wait = torpor_backoff(sensor->backoff, first, CONFIG_TORPOR_SENSOR_BACKOFF_MAX);
    uint32_t random = 0;

    /* Without the generator there is no jitter, and no registering either. */
    torpor_rng_read(sensor->config->rng, &random, sizeof(random));
    sensor->backoff = wait;
    sensor->retry_at = now + wait / 2 + random % (wait + 1);
}

int torpor_sensor_keep_registered(torpor_sensor_t *sensor, uint32_t now, bool urgent)
{
    if (!torpor_sensor_must_register(sensor)) {
        sensor->backoff = 0;
        return 0;
    }
    /* Unsigned, so that a clock that has wrapped or restarted never means a long wait. */
    uint32_t left = sensor->retry_at - now;
    bool early = left > 0 && left <= 2 * sensor->backoff;
    if (early && !(WITH_EVENTS && urgent && torpor_events_may_register(sensor, now))) {
        return -EAGAIN;
    }
    int result = _register(sensor);
    if (result == 0) {
        sensor->backoff = 0;
    }
    else if (!early) {
        _back_off(sensor, now);
    }
    return result;
}
