/* Private topics and commands between the cores of sensor and broker. */

#include <errno.h>
#include <string.h>

#include "core/pubsub/private_site.h"
#include "support/check.h"
#include "torpor/crypto/aes.h"
#include "torpor/sensor/provision.h"

static node_t *node;

static torpor_coap_t get(const char *prefix, const char *suffix)
{
    torpor_coap_t request;

    torpor_coap_init(&request, TORPOR_COAP_GET, true);
    return site_ask(node->site, &request, prefix, node, suffix);
}

static void describe(void *text, const torpor_record_t *record)
{
    char *end = (char *)text + strlen(text);

    end += torpor_value_text(end, &record->value);
    memcpy(end, " ", 2);
}

/* The values that the broker serves on a private `topic` */
static const char *served(const char *topic, size_t *ciphertext_len)
{
    static char text[1024];
    torpor_topic_key_t key = owner_topic_key(&node->sensor, topic);
    torpor_private_t reading;
    torpor_cose_t cose;

    *text = '\0';
    CHECK_EQ(torpor_cose_parse(&cose, get("ps/data", topic).payload), 0);
    CHECK_EQ(torpor_reading_visit(&cose, NULL, NULL), -EBADMSG);
    CHECK_EQ(torpor_private_parse(&reading, &cose), 0);
    CHECK_EQ(torpor_private_visit(&reading, key.id, NULL, NULL), -EACCES);
    CHECK_EQ(torpor_private_visit(&reading, key.secret, describe, text), 0);
    *ciphertext_len = reading.ciphertext.len;
    return text;
}

static void use_topic(const torpor_topic_t *topic, const torpor_policy_t *policy)
{
    node->config.topics = topic;
    node->config.topic_count = 1;
    node->config.policies = policy;
    CHECK_EQ(node_boot(node), 0);
}

TEST(without_an_owner_only_the_clear_topics_are_published)
{
    node = private_node_new(1, false, TORPOR_CURVE_25519, 4);
    CHECK_EQ(node->ratchets, 1);
    CHECK_EQ(torpor_sensor_reset(&node->config), 0);
    CHECK_EQ(node_boot(node), 0);

    CHECK_EQ(node_publish(node, 0, 1), -ENXIO);
    CHECK_EQ(node->sent, 0);
    CHECK_EQ(node_publish(node, 1, 1), TORPOR_SENSOR_CONFIRMED);
    CHECK_EQ(get("ps/envelope", "").code, TORPOR_COAP_NOT_FOUND);

    CHECK_EQ(owner_provision(&node->sensor, 0), 0);
    CHECK_EQ(node_publish(node, 0, 2), TORPOR_SENSOR_CONFIRMED);
    CHECK_EQ(private_served(node), 2);
    CHECK_EQ(get("ps/envelope", "").code, TORPOR_COAP_CONTENT);
    private_node_free(node);
}

TEST(a_length_tells_neither_a_size_nor_a_truth_nor_what_is_missing)
{
    static const torpor_field_t fields[] = {
        { "n", "W" },
        { "b", TORPOR_UNIT_BOOLEAN },
        { "t", TORPOR_UNIT_TEXT },
        { "d", TORPOR_UNIT_BYTES },
    };
    static const torpor_topic_t topic = { "all", fields, 4 };
    const torpor_value_t none = { .missing = true };
    const struct {
        torpor_value_t values[4];
        const char *text;
    } cases[] = {
        { { { .mantissa = 0 }, none, none, none }, "0 " },
        { { { .mantissa = INT64_MIN, .exponent = -1 }, torpor_value_of_boolean(true), none, none },
          "-922337203685477580.8 true " },
        { { none, torpor_value_of_boolean(false), torpor_value_of_text(torpor_text("ajar")),
            torpor_value_of_bytes("\x80", 1) },
          "false \"ajar\" h'80' " },
    };

    node = private_node_new(1, false, TORPOR_CURVE_P256, 0);
    node->config.confirm_every = 1;
    use_topic(&topic, NULL);
    for (size_t i = 0; i < TORPOR_COUNT(cases); i++) {
        size_t len;
        CHECK_EQ(torpor_sensor_publish(&node->sensor, 0, cases[i].values, 0, i ? SITE_EPOCH : 0),
                 TORPOR_SENSOR_CONFIRMED);
        CHECK_EQ(strcmp(served("all", &len), cases[i].text), 0);
        CHECK_EQ(len, 9 + 1 + 16 + 16);
    }
    private_node_free(node);
}

/* With an interval and a key identifier, its template is the first whose array has a longer head. */
TEST(eleven_fields_report_on_change_and_urgently_through_an_outage)
{
    static const torpor_policy_t policy = { .on_change = true, .urgent = true };
    static const char names[] = "a\0b\0c\0d\0e\0f\0g\0h\0i\0j\0k";
    torpor_field_t fields[11];
    torpor_value_t values[11];
    const torpor_topic_t topic = { "wide", fields, 11 };
    size_t len;

    for (size_t i = 0; i < TORPOR_COUNT(fields); i++) {
        fields[i] = (torpor_field_t){ names + 2 * i, NULL };
        values[i] = (torpor_value_t){ .mantissa = 1, .missing = i > 0 };
    }
    node = private_node_new(1, false, TORPOR_CURVE_25519, 8);
    use_topic(&topic, &policy);
    CHECK_EQ(torpor_sensor_publish(&node->sensor, 0, values, 0, 0), TORPOR_SENSOR_CONFIRMED);
    CHECK_EQ(torpor_sensor_publish(&node->sensor, 0, values, 1, 0), TORPOR_SENSOR_UNCHANGED);

    node->site->down = true;
    values[0].mantissa = 2;
    CHECK_EQ(torpor_sensor_publish(&node->sensor, 0, values, 2, 0), TORPOR_SENSOR_QUEUED);
    values[0].mantissa = 3;
    CHECK_EQ(torpor_sensor_publish_urgent(&node->sensor, 0, values, 3, 0), TORPOR_SENSOR_QUEUED);
    node->site->down = false;
    CHECK_EQ(node_boot(node), 0);
    CHECK_EQ(torpor_sensor_poll(&node->sensor, 60), TORPOR_SENSOR_CONFIRMED);
    CHECK_EQ(strcmp(served("wide", &len), "2 3 "), 0);
    private_node_free(node);
}

TEST(a_reading_that_would_fit_no_batch_is_refused_at_once)
{
    node = private_node_new(1, false, TORPOR_CURVE_25519, 8);
    node->config.payload_max = 200;
    CHECK_EQ(node_publish(node, 0, 1), -ENOBUFS);
    CHECK_EQ(node_publish(node, 1, 1), TORPOR_SENSOR_CONFIRMED);
    private_node_free(node);
}

/* Answers with the widest status, and a value of as many bytes as its argument says. */
static torpor_command_result_t tell(void *context, torpor_cbor_reader_t *argument)
{
    static const uint8_t zeros[128];
    size_t len = (size_t)torpor_cbor_get_uint(argument, sizeof(zeros));

    ((node_t *)context)->runs[0]++;
    torpor_cbor_put_bytes(torpor_sensor_answer(&node->sensor, INT32_MIN), zeros, len - 2);
    return TORPOR_COMMAND_DONE;
}

/* Returns the result in the receipt of command `counter`, and decrypts its answer if it has one. */
static int64_t outcome(const char *counter, uint8_t plain[96], size_t *len)
{
    uint8_t aad[31] = "\x83\x68"
                      "Encrypt0\x43\xa1\x01\x0a\x50";
    owner_record_t record = owner_record(&node->sensor);
    torpor_cose_t cose;
    torpor_aes_t aes;

    CHECK_EQ(torpor_cose_parse(&cose, get("ps/cmd", counter).payload), 0);
    torpor_cbor_reader_t reader = torpor_cbor_reader(cose.payload.data, cose.payload.len);
    torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY);
    torpor_cbor_skip(&reader);
    torpor_cbor_get_fixed(&reader, aad + 15, TORPOR_COMMAND_HASH_SIZE);
    *len = 0;
    if (torpor_cbor_peek(&reader) == TORPOR_CBOR_UINT) {
        return torpor_cbor_get_int(&reader);
    }
    CHECK_EQ(torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY), 2);
    int64_t result = torpor_cbor_get_int(&reader);
    const torpor_ccm_t ccm = { reader.next + 9, 13, aad, sizeof(aad), 8 };
    reader = torpor_cbor_reader(reader.next + 22, reader.left - 22);
    torpor_bytes_t sealed = torpor_cbor_get_bytes(&reader);
    *len = sealed.len - 8;
    torpor_aes_init(&aes, record.answer);
    CHECK_EQ(torpor_ccm_open(&aes, &ccm, plain, sealed.data, *len, sealed.data + *len), 0);
    return result;
}

TEST(the_longest_answer_reaches_the_broker_and_a_longer_one_is_dropped)
{
    static const torpor_command_t commands[] = { { "count", tell } };
    uint8_t plain[96];
    size_t len;

    node = private_node_new(1, false, TORPOR_CURVE_25519, 0);
    node->config.commands = commands;
    CHECK_EQ(node_publish(node, 0, 1), TORPOR_SENSOR_CONFIRMED);
    CHECK_EQ(private_order(node, 1, "count", TORPOR_PRIVATE_ANSWER_MAX), TORPOR_COAP_CREATED);
    CHECK_EQ(private_order(node, 2, "count", TORPOR_PRIVATE_ANSWER_MAX + 1), TORPOR_COAP_CREATED);
    CHECK_EQ(site_command(node->site, node, 3), TORPOR_COAP_CREATED);
    CHECK_EQ(torpor_sensor_poll(&node->sensor, 0), TORPOR_SENSOR_CONFIRMED);

    CHECK_EQ(outcome("1", plain, &len), TORPOR_COMMAND_DONE);
    CHECK_EQ(len, 96);
    CHECK_BYTES(plain, "\x82\x3a\x7f\xff\xff\xff\x58\x58", 8);
    CHECK_EQ(outcome("2", plain, &len), TORPOR_COMMAND_ANSWER_DROPPED);
    CHECK_EQ(len, 32);
    CHECK_BYTES(plain, "\x81\x3a\x7f\xff\xff\xff\0\0", 8);
    CHECK_EQ(outcome("3", plain, &len), TORPOR_COMMAND_BAD_ARGUMENT);
    CHECK(len == 0 && node->runs[0] == 2);
    private_node_free(node);
}

static uint8_t grant(uint8_t part)
{
    static const uint8_t reader[TORPOR_COORDINATE_SIZE] = { 9 };
    static const uint8_t keys[TORPOR_GRANT_KEYS_MAX * TORPOR_TOPIC_KEY_SIZE];
    uint8_t buf[TORPOR_GRANT_SIZE_MAX];
    torpor_coap_t request;

    torpor_coap_init(&request, TORPOR_COAP_POST, true);
    request.payload.data = buf;
    request.payload.len =
        owner_grant(&node->sensor, &node->site->controller, UINT64_MAX - 100 + part, reader, part,
                    keys, part == 0 ? TORPOR_GRANT_KEYS_MAX : 1, buf);
    return site_ask(node->site, &request, "ps/grant", node, "").code;
}

TEST(a_board_keeps_sixteen_grants_and_nothing_of_a_removed_sensor)
{
    torpor_store_stats_t stats;

    node = private_node_new(1, false, TORPOR_CURVE_25519, 0);
    CHECK_EQ(node_publish(node, 0, 7), TORPOR_SENSOR_CONFIRMED);
    for (uint8_t part = 0; part <= 16; part++) {
        CHECK_EQ(grant(part), part < 16 ? TORPOR_COAP_CHANGED : TORPOR_COAP_UNAVAILABLE);
    }
    site_reboot_broker(node->site);
    CHECK_EQ(private_served(node), 7);

    CHECK_EQ(torpor_broker_remove(&node->site->broker, node->sensor.identity), 0);
    CHECK_EQ(torpor_store_stats(&node->site->store, &stats), 0);
    CHECK_EQ(stats.records, 1);
    private_node_free(node);
}

TEST(a_controller_for_grants_alone_must_be_in_its_shortest_form)
{
    node = private_node_new(1, false, TORPOR_CURVE_25519, 0);
    for (torpor_curve_t curve = TORPOR_CURVE_25519; curve <= TORPOR_CURVE_P256; curve++) {
        uint8_t key[TORPOR_COSE_KEY_MAX + 1] = { 0 };
        torpor_cbor_writer_t writer = torpor_cbor_writer(key, sizeof(key));

        CHECK_EQ(torpor_key_generate(&node->site->controller, curve, &node->site->rng), 0);
        torpor_public_key_put(&writer, &node->site->controller.public_key);
        for (size_t len = 0; len <= sizeof(key); len++) {
            CHECK_EQ(
                torpor_provision_controller_unchecked(&node->store, (torpor_bytes_t){ key, len }),
                len == writer.len ? 0 : -EINVAL);
        }
        CHECK_EQ(node_boot(node), 0);
        CHECK_EQ(node_publish(node, 0, 1), TORPOR_SENSOR_CONFIRMED);
        CHECK_EQ(grant(1), TORPOR_COAP_CHANGED);
    }
    private_node_free(node);
}

TEST(a_damaged_record_of_the_owner_keeps_the_sensor_closed)
{
    node = private_node_new(1, false, TORPOR_CURVE_25519, 0);
    CHECK_EQ(torpor_store_put(&node->store, 0x0407, "\2", 1), 0);
    CHECK_EQ(node_boot(node), -EBADMSG);
    private_node_free(node);
}
