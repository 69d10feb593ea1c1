/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>

#include "internal.h"
#include "torpor/crypto.h"
#include "torpor/sensor/provision.h"
#include "torpor/sign/cose.h"

#define COMMAND_ITEMS 4
#define RECEIPT_ITEMS 3
#define INTERVAL_MAX  32 /* bytes in its record */

/* Encrypting adds 32 bytes. With either value a receipt has at most 256. */
#define OUTCOME_MAX (WITH_PRIVATE ? 29 + 32 + PRIVATE_TEXT_MAX : 34 + TORPOR_ANSWER_MAX)

/* The last command taken on. Its encoding is both the stored record and a receipt's payload. */
typedef struct {
    uint64_t counter;
    uint8_t hash[TORPOR_COMMAND_HASH_SIZE];
    torpor_cbor_writer_t encoded;
    uint8_t buf[OUTCOME_MAX];
} outcome_t;

/* What an application's command says beside its result */
typedef struct torpor_answer {
    bool given;
    int32_t status;
    torpor_cbor_writer_t value;
} answer_t;

typedef struct {
    uint64_t expiry;
    torpor_bytes_t name;
    torpor_bytes_t argument;
} order_t;

static void _put_outcome(outcome_t *outcome, int64_t result, const answer_t *answer)
{
    torpor_cbor_writer_t *writer = &outcome->encoded;

    *writer = torpor_cbor_writer(outcome->buf, sizeof(outcome->buf));
    torpor_cbor_put_head(writer, TORPOR_CBOR_ARRAY, RECEIPT_ITEMS);
    torpor_cbor_put_head(writer, TORPOR_CBOR_UINT, outcome->counter);
    torpor_cbor_put_bytes(writer, outcome->hash, sizeof(outcome->hash));
    if (!answer || !answer->given) {
        torpor_cbor_put_int(writer, result);
        return;
    }
    torpor_cbor_reader_t value = torpor_cbor_reader(answer->value.buf, answer->value.len);
    size_t len = value.left > 0 ? torpor_cbor_skip(&value).len : 0;
    bool whole = !answer->value.failed && torpor_cbor_done(&value);

    torpor_cbor_put_head(writer, TORPOR_CBOR_ARRAY, 2 + (whole && len > 0));
    torpor_cbor_put_int(writer, whole ? result : TORPOR_COMMAND_ANSWER_DROPPED);
    torpor_cbor_put_int(writer, answer->status);
    torpor_cbor_put_raw(writer, answer->value.buf, whole ? len : 0);
}

static int _send_receipt(torpor_sensor_t *sensor, const outcome_t *outcome, torpor_reply_t *reply)
{
    torpor_cose_header_t header = { .type = TORPOR_TYPE_RECEIPT };
    int result = torpor_counter_next(&sensor->counter, &header.counter);

    if (result < 0) {
        return result;
    }
    torpor_cbor_writer_t writer = torpor_sensor_body(sensor, 0, sensor->config->size);
    size_t start = torpor_cose_begin(&writer, sensor->key.public_key.curve, &header);
    torpor_cbor_put_raw(&writer, outcome->buf, outcome->encoded.len);
    result = torpor_cose_sign(&writer, start, &sensor->key);
    return result < 0 ? result :
                        torpor_sensor_send(sensor, TORPOR_ENVELOPE_OBJECT, writer.buf, writer.len,
                                           header.counter, reply);
}

int torpor_commands_ask(torpor_sensor_t *sensor, torpor_reply_t *reply)
{
    outcome_t none = { 0 };

    _put_outcome(&none, TORPOR_COMMAND_DONE, NULL);
    return _send_receipt(sensor, &none, reply);
}

#if WITH_COMMANDS

int torpor_commands_load_interval(torpor_sensor_t *sensor)
{
    uint8_t record[INTERVAL_MAX];
    int len = torpor_store_get(sensor->config->store, RECORD_INTERVAL, record, sizeof(record));

    if (len < 0) {
        return len == -ENOENT ? 0 : len;
    }
    torpor_cbor_reader_t reader = torpor_cbor_reader(record, (size_t)len);
    sensor->interval = (uint32_t)torpor_cbor_get_uint(&reader, TORPOR_INTERVAL_MAX);
    return torpor_cbor_done(&reader) ? 0 : -EBADMSG;
}

static torpor_command_result_t _done_if(int result)
{
    return result == 0 ? TORPOR_COMMAND_DONE : TORPOR_COMMAND_FAILED;
}

static torpor_command_result_t _set_interval(torpor_sensor_t *sensor, torpor_bytes_t argument)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(argument.data, argument.len);

    if (torpor_cbor_get_uint(&reader, TORPOR_INTERVAL_MAX) == 0) {
        return TORPOR_COMMAND_BAD_ARGUMENT;
    }
    int result =
        torpor_store_put(sensor->config->store, RECORD_INTERVAL, argument.data, argument.len);
    result = result < 0 ? result : torpor_commands_load_interval(sensor);
    /* A topic's own interval can depend on the sensor's. */
    return _done_if(result < 0 ? result : torpor_sensor_compare_registration(sensor));
}

static torpor_command_result_t _set_controller(torpor_sensor_t *sensor, torpor_bytes_t argument)
{
    torpor_store_t *store = sensor->config->store;
    int result = torpor_provision_controller(store, argument);

    if (result == -EINVAL || result == -ENOTSUP) {
        return TORPOR_COMMAND_BAD_ARGUMENT;
    }
    /* That has also marked the stored registration as out of date. */
    return _done_if(result < 0 ? result : torpor_registration_load(store, &sensor->registration));
}

torpor_cbor_writer_t *torpor_sensor_answer(torpor_sensor_t *sensor, int32_t status)
{
    if (!sensor->answer) {
        return NULL;
    }
    sensor->answer->given = true;
    sensor->answer->status = status;
    return &sensor->answer->value;
}

static int _act(torpor_sensor_t *sensor, const order_t *order)
{
    const torpor_sensor_config_t *config = sensor->config;
    torpor_cbor_reader_t argument = torpor_cbor_reader(order->argument.data, order->argument.len);

    for (unsigned i = 0; i < config->command_count; i++) {
        if (torpor_bytes_are(order->name, config->commands[i].name)) {
            torpor_command_result_t result = config->commands[i].run(config->context, &argument);
            if ((uint32_t)result <= TORPOR_COMMAND_BAD_ARGUMENT) {
                return result;
            }
            if (!sensor->answer->given) {
                torpor_sensor_answer(sensor, (int32_t)result);
            }
            return TORPOR_COMMAND_RAN;
        }
    }
    for (unsigned i = 0; i < config->builtin_count; i++) {
        if (torpor_bytes_are(order->name, config->builtins[i].name)) {
            return config->builtins[i].run(config->context, &argument);
        }
    }
    if (torpor_bytes_are(order->name, "controller")) {
        return _set_controller(sensor, order->argument);
    }
    if (torpor_bytes_are(order->name, "interval")) {
        return _set_interval(sensor, order->argument);
    }
    if (torpor_bytes_are(order->name, "rotate")) {
        return _done_if(torpor_sensor_rotate(sensor));
    }
    if (WITH_PRIVATE && torpor_bytes_are(order->name, "roll")) {
        return torpor_owner_roll(sensor, &argument);
    }
    if (torpor_bytes_are(order->name, "time") && config->set_time) {
        uint64_t time = torpor_cbor_get_uint(&argument, UINT64_MAX);
        return time == 0 ? TORPOR_COMMAND_BAD_ARGUMENT :
                           _done_if(config->set_time(config->context, time, true));
    }
    return TORPOR_COMMAND_UNKNOWN;
}

static int _save_outcome(torpor_sensor_t *sensor, const outcome_t *outcome)
{
    return torpor_store_put(sensor->config->store, RECORD_COMMAND, outcome->buf,
                            outcome->encoded.len);
}

/* Gives the last command's counter and hash, and leaves its encoding in `outcome`. */
static int _load_last(torpor_sensor_t *sensor, outcome_t *outcome, uint64_t *counter,
                      torpor_bytes_t *hash)
{
    int len =
        torpor_store_get(sensor->config->store, RECORD_COMMAND, outcome->buf, sizeof(outcome->buf));

    if (len < 0) {
        return len == -ENOENT ? 0 : len;
    }
    torpor_cbor_reader_t reader = torpor_cbor_reader(outcome->buf, (size_t)len);
    torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY);
    *counter = torpor_cbor_get_uint(&reader, UINT64_MAX);
    *hash = torpor_cbor_get_bytes(&reader);
    outcome->encoded.len = (size_t)len;
    return reader.failed ? -EBADMSG : 0;
}

/* Whether the provisioned controller signed `command` for this device. */
static bool _authentic(torpor_sensor_t *sensor, torpor_bytes_t command, order_t *order,
                       outcome_t *outcome)
{
    const torpor_sensor_config_t *config = sensor->config;
    int len = torpor_store_get(config->store, RECORD_CONTROLLER, config->buf, config->size);
    torpor_cbor_reader_t reader = torpor_cbor_reader(config->buf, len > 0 ? (size_t)len : 0);
    torpor_public_key_t controller;
    torpor_cose_t cose;

    if (torpor_public_key_get(&reader, &controller) < 0 || torpor_cose_parse(&cose, command) < 0 ||
        cose.header.type != TORPOR_TYPE_COMMAND ||
        torpor_cose_verify(&cose, &controller, config->buf, config->size) < 0) {
        return false;
    }
    outcome->counter = cose.header.counter;
    torpor_command_hash(outcome->hash, cose.payload);

    reader = torpor_cbor_reader(cose.payload.data, cose.payload.len);
    bool good = torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY) == COMMAND_ITEMS;
    good &=
        torpor_bytes_equal(torpor_cbor_get_bytes(&reader), sensor->identity, TORPOR_IDENTITY_SIZE);
    order->expiry = torpor_cbor_get_uint(&reader, UINT64_MAX);
    order->name = torpor_cbor_get_text(&reader);
    order->argument = torpor_cbor_skip(&reader);
    return good && torpor_cbor_done(&reader);
}

static void _run(torpor_sensor_t *sensor, const order_t *order, size_t answer_max,
                 outcome_t *outcome)
{
    /* Only the built-in commands use the work space, and they give no answer. */
    size_t room = sensor->config->size < answer_max ? sensor->config->size : answer_max;
    answer_t answer = { .value = torpor_cbor_writer(sensor->config->buf, room) };

    sensor->answer = &answer;
    int done = _act(sensor, order);
    sensor->answer = NULL;
    _put_outcome(outcome, done, &answer);
}

#  if WITH_PRIVATE
/* Turns an outcome that ends in `result` or `[result, status, ? value]` into its private form. */
static void _hide_answer(torpor_sensor_t *sensor, outcome_t *outcome,
                         uint8_t plain[PRIVATE_TEXT_MAX])
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(outcome->buf, outcome->encoded.len);
    torpor_cbor_writer_t answer = torpor_cbor_writer(plain, PRIVATE_TEXT_MAX);

    torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY);
    torpor_cbor_skip(&reader);
    torpor_cbor_skip(&reader);
    size_t start = outcome->encoded.len - reader.left;
    uint64_t items = torpor_cbor_peek(&reader) == TORPOR_CBOR_ARRAY ?
                         torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY) :
                         1;
    int64_t result = torpor_cbor_get_int(&reader);
    torpor_cbor_put_head(&answer, TORPOR_CBOR_ARRAY, items - 1);
    torpor_cbor_put_raw(&answer, reader.next, reader.left);

    outcome->encoded.len = start;
    torpor_cbor_put_head(&outcome->encoded, TORPOR_CBOR_ARRAY, 2);
    torpor_cbor_put_int(&outcome->encoded, result);
    if (torpor_answer_seal(sensor, outcome->hash, plain, answer.len, &outcome->encoded) < 0) {
        _put_outcome(outcome, result, NULL);
    }
}

static bool _needs_owner(const torpor_sensor_config_t *config, torpor_bytes_t name)
{
    bool needed = torpor_bytes_are(name, "saul") || torpor_bytes_are(name, "roll");

    for (unsigned i = 0; i < config->command_count; i++) {
        needed |= torpor_bytes_are(name, config->commands[i].name);
    }
    return needed;
}

/* Deals with the order unless it may run as it is; returns whether it has. */
static bool _run_privately(torpor_sensor_t *sensor, const order_t *order, outcome_t *outcome)
{
    const binding_t binding = { outcome->counter, order->expiry, order->name };
    uint8_t plain[PRIVATE_TEXT_MAX];
    order_t opened = *order;

    if (!torpor_sensor_has_owner(sensor) || (!torpor_argument_is_encrypted(order->argument) &&
                                             !_needs_owner(sensor->config, order->name))) {
        return false;
    }
    if (torpor_argument_open(sensor, &binding, &opened.argument, plain)) {
        _run(sensor, &opened, TORPOR_PRIVATE_ANSWER_MAX, outcome);
        _hide_answer(sensor, outcome, plain);
    }
    else {
        _put_outcome(outcome, TORPOR_COMMAND_BAD_ARGUMENT, NULL);
    }
    torpor_wipe(plain, sizeof(plain));
    return true;
}
#  else
#    define _run_privately(sensor, order, outcome) false
#  endif

/* Runs the order at most once in the device's life, and sets the result. */
static int _obey(torpor_sensor_t *sensor, const order_t *order, outcome_t *outcome)
{
    uint64_t last = 0;
    torpor_bytes_t hash = { NULL, 0 };
    int result = _load_last(sensor, outcome, &last, &hash);

    if (result < 0) {
        return result;
    }
    if (outcome->counter <= last) {
        if (outcome->counter < last ||
            !torpor_bytes_equal(hash, outcome->hash, sizeof(outcome->hash))) {
            _put_outcome(outcome, TORPOR_COMMAND_SUPERSEDED, NULL);
        }
        return 0;
    }
    bool expired = torpor_counter_last(&sensor->counter) > order->expiry;
    _put_outcome(outcome, expired ? TORPOR_COMMAND_EXPIRED : TORPOR_COMMAND_INTERRUPTED, NULL);
    result = _save_outcome(sensor, outcome);
    if (result < 0 || expired) {
        return result;
    }
    if (!_run_privately(sensor, order, outcome)) {
        _run(sensor, order, TORPOR_ANSWER_MAX, outcome);
    }
    return _save_outcome(sensor, outcome);
}

void torpor_commands_run(torpor_sensor_t *sensor, torpor_reply_t *reply, uint32_t now)
{
    /* Whatever fails here, the broker delivers the command again at the next confirmable update. */
    for (unsigned i = 0; i < CONFIG_TORPOR_SENSOR_EXCHANGES_MAX && reply->command.len > 0; i++) {
        order_t order;
        outcome_t outcome;
        if (!_authentic(sensor, reply->command, &order, &outcome) ||
            _obey(sensor, &order, &outcome) < 0) {
            return;
        }
        /* Registering a new controller drops the old one's commands, so this receipt goes first. */
        bool handed_over = torpor_bytes_are(order.name, "controller");
        if ((!handed_over && torpor_sensor_keep_registered(sensor, now, false) < 0) ||
            _send_receipt(sensor, &outcome, reply) < 0) {
            return;
        }
        if (handed_over && torpor_sensor_must_register(sensor)) {
            torpor_sensor_keep_registered(sensor, now, false);
            return;
        }
    }
}

#endif
