/*
 * What private readings bring to a reader and to a sensor. The first byte picks the input: a signed
 * reading, batch or grant; a command's encrypted argument; or the plaintext of an argument. Keys and
 * their checks are put right first, so that the code behind them is reached.
 */

#include <string.h>

#include "../../modules/torpor_sensor/internal.h"
#include "core/pubsub/private_site.h"
#include "support/check.h"

enum {
    OBJECT,
    ARGUMENT,
    PLAINTEXT
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const uint8_t secret[TORPOR_SECRET_SIZE];

static void check_record(void *context, const torpor_record_t *record)
{
    char text[TORPOR_VALUE_TEXT_SIZE];
    const torpor_private_t *reading = context;

    CHECK(torpor_name_valid(record->name) && torpor_unit_valid(record->unit));
    CHECK(record->counter > 0 && record->counter <= reading->newest && !record->value.missing);
    size_t len = torpor_value_text(text, &record->value);
    CHECK_EQ(len, strlen(text));
}

static void read_object(torpor_bytes_t object)
{
    static const uint8_t key_id[TORPOR_KEY_ID_SIZE];
    torpor_private_t reading;
    torpor_topic_key_t key;
    torpor_grant_t grant;
    torpor_cose_t cose;

    if (torpor_cose_parse(&cose, object) < 0) {
        return;
    }
    if (torpor_private_parse(&reading, &cose) == 0) {
        torpor_topic_key_derive(&key, secret, 0, reading.identity, reading.form.topic);
        reading.key_id = key.id;
        torpor_private_visit(&reading, key.secret, check_record, &reading);
    }
    else if (torpor_grant_parse(&grant, &cose) == 0) {
        reading = (torpor_private_t){ .identity = grant.identity, .key_id = key_id };
        CHECK(torpor_grant_find(key.secret, &grant, secret, &reading) < 0);
    }
}

static void open_argument(const node_t *node, torpor_bytes_t argument)
{
    const binding_t binding = { 1, INT64_MAX, torpor_text("count") };
    uint8_t plain[PRIVATE_TEXT_MAX];

    if (torpor_argument_open(&node->sensor, &binding, &argument, plain)) {
        CHECK(argument.data == plain && argument.len > 0 && argument.len <= sizeof(plain));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static node_t *node;
    uint8_t sealed[OWNER_ARGUMENT_MAX];

    if (size == 0) {
        return 0;
    }
    node = node ? node : private_node_new(1, false, TORPOR_CURVE_25519, 0);
    torpor_bytes_t rest = { data + 1, size - 1 };
    if (data[0] == OBJECT) {
        read_object(rest);
    }
    else if (data[0] == ARGUMENT) {
        open_argument(node, rest);
    }
    else if (data[0] == PLAINTEXT && rest.len <= PRIVATE_TEXT_MAX) {
        open_argument(node, owner_seal(&node->sensor, 1, "count", rest, sealed));
    }
    return 0;
}
