/* What a command's receipt says, and the commands that change who may command. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "core/pubsub/site.h"
#include "support/check.h"

#define RESULT_AT 19 /* in a receipt's payload, behind a small counter and the hash */

static site_t *site;
static node_t *node;
static uint8_t commands_sent;
static int runs;

static torpor_command_result_t obey(void *context, torpor_cbor_reader_t *argument)
{
    (void)context;
    runs++;
    return (torpor_command_result_t)torpor_cbor_get_int(argument);
}

static torpor_command_result_t echo(void *context, torpor_cbor_reader_t *argument)
{
    (void)context;
    torpor_bytes_t value = torpor_cbor_get_bytes(argument);

    runs++;
    torpor_cbor_put_raw(torpor_sensor_answer(&node->sensor, -2), value.data, value.len);
    CHECK_EQ(node_publish(node, 0, 1), -EDEADLK);
    CHECK_EQ(torpor_sensor_poll(&node->sensor, 0), -EDEADLK);
    return TORPOR_COMMAND_FAILED;
}

static void start(void)
{
    static const torpor_command_t commands[] = { { "obey", obey }, { "echo", echo } };

    site = site_new(9, true);
    node = node_new(site, TORPOR_CURVE_25519, 0);
    node->config.commands = commands;
    node->config.command_count = 2;
    commands_sent = 0;
    runs = 0;
    CHECK_EQ(node_publish(node, 0, 1), TORPOR_SENSOR_CONFIRMED);
}

static void finish(void)
{
    node_free(node);
    site_free(site);
}

static uint8_t post(const torpor_key_t *key, const char *name, const void *argument, size_t len)
{
    uint8_t buf[TORPOR_COMMAND_MAX];
    torpor_coap_t request;

    torpor_coap_init(&request, TORPOR_COAP_POST, true);
    request.payload =
        (torpor_bytes_t){ buf, site_sign_order(key, node, ++commands_sent, name,
                                               (torpor_bytes_t){ argument, len }, buf) };
    return site_ask(site, &request, "ps/cmd", node, "").code;
}

static void check_receipt(const char *expected, size_t len)
{
    char counter[4];
    torpor_coap_t request;
    torpor_cose_t receipt;

    snprintf(counter, sizeof(counter), "%u", commands_sent);
    torpor_coap_init(&request, TORPOR_COAP_GET, true);
    CHECK_EQ(torpor_cose_parse(&receipt, site_ask(site, &request, "ps/cmd", node, counter).payload),
             0);
    CHECK_EQ(receipt.payload.len, RESULT_AT + len);
    CHECK_BYTES(receipt.payload.data + RESULT_AT, expected, len);
}

static void check_run(const char *name, const void *argument, size_t len, const char *expected,
                      size_t expected_len)
{
    CHECK_EQ(post(&site->controller, name, argument, len), TORPOR_COAP_CREATED);
    CHECK_EQ(torpor_sensor_poll(&node->sensor, 0), TORPOR_SENSOR_CONFIRMED);
    check_receipt(expected, expected_len);
}

#define CHECK_RUN(name, argument, expected)                                                        \
    check_run(name, argument, sizeof(argument) - 1, expected, sizeof(expected) - 1)

TEST(a_handlers_own_numbers_stay_apart_from_torpors)
{
    start();
    CHECK_RUN("obey", "\x03", "\x03");
    CHECK_RUN("obey", "\x04", "\x82\x07\x04");
    CHECK_RUN("obey", "\x19\x01\x2c", "\x82\x07\x19\x01\x2c");
    CHECK_RUN("obey", "\x00", "\x00");
    finish();
}

TEST(an_answer_is_one_item_within_its_limit_or_is_dropped)
{
    uint8_t long_value[4 + TORPOR_ANSWER_MAX] = { 0x58, TORPOR_ANSWER_MAX + 1, 0x58,
                                                  TORPOR_ANSWER_MAX - 1 };

    start();
    CHECK_RUN("echo", "\x40", "\x82\x01\x21");
    CHECK_RUN("echo", "\x43\x82\x01\xf5", "\x83\x01\x21\x82\x01\xf5");
    CHECK_RUN("echo", "\x42\x82\x01", "\x82\x08\x21");
    CHECK_RUN("echo", "\x42\x01\x01", "\x82\x08\x21");
    check_run("echo", long_value, sizeof(long_value) - 1, "\x82\x08\x21", 3);
    CHECK(!torpor_sensor_answer(&node->sensor, 0));
    finish();
}

static void lose_the_receipt(void *context, const torpor_coap_t *request, bool first)
{
    (void)context;
    (void)request;
    (void)first;
    site->down = runs > 0;
}

TEST(a_lost_receipt_is_repeated_with_its_answer_after_a_reboot)
{
    start();
    CHECK_EQ(post(&site->controller, "echo", "\x41\xf5", 2), TORPOR_COAP_CREATED);
    node->overhear = lose_the_receipt;
    CHECK_EQ(torpor_sensor_poll(&node->sensor, 0), TORPOR_SENSOR_CONFIRMED);
    CHECK(site->down);
    node->overhear = NULL;
    site->down = false;
    CHECK_EQ(node_boot(node), 0);
    CHECK_EQ(node_publish(node, 0, 2), TORPOR_SENSOR_CONFIRMED);
    check_receipt("\x83\x01\x21\xf5", 4);
    CHECK_EQ(runs, 1);
    finish();
}

TEST(a_device_that_stored_the_result_300_obeys_again)
{
    enum {
        LAST_COMMAND = 0x0405
    };
    static const uint8_t stuck[] = { 0x83, 0x01, 0x50, [RESULT_AT] = 0x19, 0x01, 0x2c };

    start();
    CHECK_EQ(torpor_store_put(&node->store, LAST_COMMAND, stuck, sizeof(stuck)), 0);
    CHECK_RUN("obey", "\x00", "\x06");
    CHECK_RUN("obey", "\x00", "\x00");
    CHECK_EQ(runs, 1);
    finish();
}

TEST(a_controller_can_hand_over_to_another)
{
    uint8_t key[TORPOR_COSE_KEY_MAX];
    torpor_cbor_writer_t writer = torpor_cbor_writer(key, sizeof(key));
    torpor_key_t successor;

    start();
    CHECK_EQ(torpor_key_generate(&successor, TORPOR_CURVE_P256, &site->rng), 0);
    torpor_public_key_put(&writer, &successor.public_key);
    CHECK_RUN("controller", "\xa0", "\x03");
    check_run("controller", key, writer.len, "\x00", 1);
    CHECK_EQ(post(&site->controller, "obey", "\x00", 1), TORPOR_COAP_UNAUTHORIZED);
    site->controller = successor;
    CHECK_RUN("obey", "\x01", "\x01");
    finish();
}
