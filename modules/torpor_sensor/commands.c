/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/sign/cose.h"

#define COMMAND_ITEMS 4
#define RECEIPT_ITEMS 3
#define RECORD_MAX    32

/* The last command taken on; its encoding is both the stored record and a receipt's payload. */
typedef struct {
    uint64_t counter;
    uint8_t hash[TORPOR_COMMAND_HASH_SIZE];
    torpor_command_result_t result;
} outcome_t;

typedef struct {
    uint64_t expiry;
    torpor_bytes_t name;
    torpor_bytes_t argument;
} order_t;

int torpor_commands_load_interval(torpor_sensor_t *sensor)
{
    uint8_t record[RECORD_MAX];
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
    return _done_if(result < 0 ? result : torpor_commands_load_interval(sensor));
}

static bool _named(const order_t *order, const char *name)
{
    return torpor_bytes_equal(order->name, name, strlen(name));
}

static torpor_command_result_t _act(torpor_sensor_t *sensor, const order_t *order)
{
    const torpor_sensor_config_t *config = sensor->config;
    torpor_cbor_reader_t argument = torpor_cbor_reader(order->argument.data, order->argument.len);

    for (unsigned i = 0; i < config->command_count + (unsigned)config->builtin_count; i++) {
        const torpor_command_t *command = i < config->command_count ?
                                              &config->commands[i] :
                                              &config->builtins[i - config->command_count];
        if (_named(order, command->name)) {
            return command->run(config->context, &argument);
        }
    }
    if (_named(order, "interval")) {
        return _set_interval(sensor, order->argument);
    }
    if (_named(order, "rotate")) {
        return _done_if(torpor_sensor_rotate(sensor));
    }
    if (_named(order, "time") && config->set_time) {
        uint64_t time = torpor_cbor_get_uint(&argument, UINT64_MAX);
        return time == 0 ? TORPOR_COMMAND_BAD_ARGUMENT :
                           _done_if(config->set_time(config->context, time, true));
    }
    return TORPOR_COMMAND_UNKNOWN;
}

static void _put_outcome(torpor_cbor_writer_t *writer, const outcome_t *outcome)
{
    torpor_cbor_put_head(writer, TORPOR_CBOR_ARRAY, RECEIPT_ITEMS);
    torpor_cbor_put_head(writer, TORPOR_CBOR_UINT, outcome->counter);
    torpor_cbor_put_bytes(writer, outcome->hash, sizeof(outcome->hash));
    torpor_cbor_put_int(writer, outcome->result);
}

static int _save_outcome(torpor_sensor_t *sensor, const outcome_t *outcome)
{
    uint8_t record[RECORD_MAX];
    torpor_cbor_writer_t writer = torpor_cbor_writer(record, sizeof(record));

    _put_outcome(&writer, outcome);
    return torpor_store_put(sensor->config->store, RECORD_COMMAND, record, writer.len);
}

static int _load_outcome(torpor_sensor_t *sensor, outcome_t *outcome)
{
    uint8_t record[RECORD_MAX];
    int len = torpor_store_get(sensor->config->store, RECORD_COMMAND, record, sizeof(record));

    *outcome = (outcome_t){ 0 };
    if (len < 0) {
        return len == -ENOENT ? 0 : len;
    }
    torpor_cbor_reader_t reader = torpor_cbor_reader(record, (size_t)len);
    torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY);
    outcome->counter = torpor_cbor_get_uint(&reader, UINT64_MAX);
    torpor_cbor_get_fixed(&reader, outcome->hash, sizeof(outcome->hash));
    outcome->result = (torpor_command_result_t)torpor_cbor_get_uint(&reader, UINT8_MAX);
    return torpor_cbor_done(&reader) ? 0 : -EBADMSG;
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

/* Runs the order at most once in the device's life, and sets the result. */
static int _obey(torpor_sensor_t *sensor, const order_t *order, outcome_t *outcome)
{
    outcome_t last;
    int result = _load_outcome(sensor, &last);

    if (result < 0) {
        return result;
    }
    if (outcome->counter <= last.counter) {
        bool repeated = outcome->counter == last.counter &&
                        memcmp(outcome->hash, last.hash, sizeof(last.hash)) == 0;
        outcome->result = repeated ? last.result : TORPOR_COMMAND_SUPERSEDED;
        return 0;
    }
    bool expired = torpor_counter_last(&sensor->counter) > order->expiry;
    outcome->result = expired ? TORPOR_COMMAND_EXPIRED : TORPOR_COMMAND_INTERRUPTED;
    result = _save_outcome(sensor, outcome);
    if (result < 0 || expired) {
        return result;
    }
    outcome->result = _act(sensor, order);
    return _save_outcome(sensor, outcome);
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
    _put_outcome(&writer, outcome);
    result = torpor_cose_sign(&writer, start, &sensor->key);
    return result < 0 ? result :
                        torpor_sensor_send(sensor, TORPOR_ENVELOPE_OBJECT, writer.buf, writer.len,
                                           header.counter, reply);
}

void torpor_commands_run(torpor_sensor_t *sensor, torpor_reply_t *reply, uint32_t now)
{
    /* Whatever fails here, the broker delivers the command again at the next confirmable update. */
    for (unsigned i = 0; i < CONFIG_TORPOR_SENSOR_EXCHANGES_MAX && reply->command.len > 0; i++) {
        order_t order;
        outcome_t outcome;
        if (!_authentic(sensor, reply->command, &order, &outcome) ||
            _obey(sensor, &order, &outcome) < 0 || torpor_sensor_keep_registered(sensor, now) < 0 ||
            _send_receipt(sensor, &outcome, reply) < 0) {
            return;
        }
    }
}
