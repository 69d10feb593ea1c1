/* Booleans, text and bytes, from the sensor through the broker to the subscriber. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "core/subscriber/stage.h"
#include "support/check.h"

#define FIELDS 4
#define SHOWN  "open=true name=\"a \\\"\\\\ \xc3\xa9\" tag=h'00fffe' t=-1.5 "

static const torpor_field_t fields[FIELDS] = {
    { "open", TORPOR_UNIT_BOOLEAN },
    { "name", TORPOR_UNIT_TEXT },
    { "tag", TORPOR_UNIT_BYTES },
    { "t", "Cel" },
};
static const torpor_topic_t topic = { "all", fields, FIELDS };

static torpor_value_t values[FIELDS];
static char shown[1024];

static void show(void *context, const torpor_delivery_t *delivery)
{
    (void)context;
    const torpor_record_t *record = delivery->record;
    char text[TORPOR_VALUE_TEXT_SIZE];

    torpor_value_text(text, &record->value);
    snprintf(shown + strlen(shown), sizeof(shown) - strlen(shown), "%.*s=%s ",
             (int)record->name.len, record->name.data, text);
}

static stage_sensor_t *start(bool jws, uint8_t batch)
{
    stage_t *stage = stage_start();
    stage_sensor_t *sensor = stage_add_sensor(stage, TORPOR_CURVE_25519);

    stage->config.deliver = show;
    sensor->config.topics = &topic;
    sensor->config.topic_count = 1;
    sensor->config.jws = jws;
    sensor->config.batch_size = batch;
    sensor->config.backlog = batch ? &sensor->backlog.store : NULL;
    sensor->config.backlog_capacity = 8;
    stage_open_sensor(sensor);
    values[0] = torpor_value_of_boolean(true);
    values[1] = torpor_value_of_text(torpor_text("a \"\\ \xc3\xa9"));
    values[2] = torpor_value_of_bytes("\x00\xff\xfe", 3);
    values[3] = (torpor_value_t){ -15, -1, false };
    shown[0] = '\0';
    return sensor;
}

static int publish(stage_sensor_t *sensor)
{
    return torpor_sensor_publish(&sensor->sensor, 0, values, 0, 0);
}

static void check_shown(stage_sensor_t *sensor, const char *expected)
{
    CHECK_EQ(publish(sensor), TORPOR_SENSOR_CONFIRMED);
    stage_run(sensor->stage, 0);
    CHECK_BYTES(shown, expected, strlen(expected) + 1);
}

TEST(in_a_compact_reading)
{
    check_shown(start(false, 0), SHOWN);
}

TEST(in_a_jws)
{
    check_shown(start(true, 0), SHOWN);
}

TEST(in_a_batch_from_the_backlog)
{
    stage_sensor_t *sensor = start(false, 2);

    CHECK_EQ(publish(sensor), TORPOR_SENSOR_QUEUED);
    values[0] = torpor_value_of_boolean(false);
    values[1] = torpor_value_of_text(torpor_text(""));
    values[2].missing = values[3].missing = true;
    check_shown(sensor, SHOWN "open=false name=\"\" ");
}

TEST(a_value_of_the_wrong_type_or_size_is_refused)
{
    static const uint8_t long_bytes[TORPOR_CONTENT_MAX + 1];
    stage_sensor_t *sensor = start(false, 0);
    const struct {
        unsigned field;
        torpor_value_t value;
    } cases[] = {
        { 0, { .mantissa = 1 } },
        { 1, torpor_value_of_bytes("a", 1) },
        { 1, torpor_value_of_text(torpor_text("a\n")) },
        { 1, torpor_value_of_text(torpor_text("\xc3")) },
        { 2, torpor_value_of_bytes(long_bytes, sizeof(long_bytes)) },
        { 3, { .mantissa = 1, .exponent = 100 } },
    };

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        torpor_value_t good = values[cases[i].field];
        values[cases[i].field] = cases[i].value;
        CHECK_EQ(publish(sensor), -EINVAL);
        values[cases[i].field] = good;
    }
    values[2] = torpor_value_of_bytes(long_bytes, TORPOR_CONTENT_MAX);
    CHECK_EQ(publish(sensor), TORPOR_SENSOR_CONFIRMED);
}

TEST(a_reading_is_not_rebuilt_from_values_of_another_type)
{
    static const uint8_t template[] = { 0x83, 0x61, 'a', 0x61, 'b', TORPOR_VALUE_BOOLEAN };
    static const uint8_t identity[TORPOR_IDENTITY_SIZE];
    static const char *const bodies[] = { "\xf5", "\x01\x01", "\x60", "\xf7" };
    torpor_cbor_reader_t reader = torpor_cbor_reader(template, sizeof(template));
    torpor_template_t form;

    torpor_template_get(&reader, &form);
    CHECK(torpor_cbor_done(&reader));
    for (size_t i = 0; i < sizeof(bodies) / sizeof(*bodies); i++) {
        torpor_cbor_writer_t writer = torpor_cbor_writer(shown, sizeof(shown));
        torpor_cose_header_t header = { .counter = 1 };
        int result = torpor_reading_begin(&writer, TORPOR_CURVE_25519, identity, &form,
                                          torpor_text(bodies[i]), &header);
        CHECK_EQ(result == -EBADMSG, i > 0);
    }
}
