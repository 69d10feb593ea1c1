/* The backlog through changes of firmware and of format, and when it cannot be used. */

#include <errno.h>

#include "core/pubsub/site.h"
#include "support/check.h"

#define KIB ((size_t)1024)

static const torpor_field_t fields[] = {
    { "temperature", "Cel" }, { "humidity", "%RH" }, { "battery", "V" }, { "dew-point", "Cel" }
};
static const torpor_value_t values[] = {
    { -1950, -2, false }, { 6200, -2, false }, { 3000, -3, false }, { INT64_MIN, 0, false }
};

static site_t *site;
static node_t *node;
static torpor_topic_t climate;

static void install(uint8_t field_count)
{
    climate = (torpor_topic_t){ "climate", fields, field_count };
    node->config.topics = &climate;
    node->config.topic_count = 1;
    CHECK_EQ(node_boot(node), 0);
}

static int publish(void)
{
    site_pass(site, 600);
    return torpor_sensor_publish(&node->sensor, 0, values, site->seconds,
                                 SITE_EPOCH + site->seconds);
}

static void queue(unsigned count)
{
    site->down = true;
    while (count-- > 0) {
        CHECK(publish() >= 0);
    }
    site->down = false;
}

/* Returns how many readings it took until none waited. */
static unsigned drain(void)
{
    unsigned taken = 0;

    do {
        CHECK(publish() >= 0 && ++taken < 40);
    } while (node->sensor.backlog.next != node->sensor.backlog.first);
    return taken;
}

/* The defaults of samr21-xpro */
static void start(void)
{
    site = site_new(11, true);
    node = node_new_on(&(node_board_t){ &EMULATED_SAMD21, 16 * KIB, 16 * KIB }, site,
                       TORPOR_CURVE_25519, 1);
    node->config.backlog_capacity = 0;
    node->config.confirm_every = 16;
    install(3);
    CHECK_EQ(publish(), TORPOR_SENSOR_CONFIRMED);
}

static void finish(void)
{
    node_free(node);
    site_free(site);
}

TEST(the_capacity_follows_from_the_flash_and_the_topics)
{
    start();
    unsigned capacity = node->sensor.backlog.capacity;
    CHECK(capacity >= 50);
    queue(capacity + 30);
    CHECK_EQ(node_boot(node), 0);
    CHECK_EQ(node->sensor.backlog.next - node->sensor.backlog.first, capacity);
    unsigned later = drain();
    CHECK_EQ(node_stored(node, NULL), 1 + capacity - 1 + later);
    install(1);
    CHECK(node->sensor.backlog.capacity > capacity);
    finish();
}

TEST(firmware_that_adds_a_field_keeps_the_stored_readings)
{
    unsigned copies;

    start();
    queue(25);
    install(4);
    queue(25);
    install(2);
    unsigned later = drain();
    CHECK_EQ(node_stored(node, &copies), 51 + later);
    CHECK_EQ(copies, 0);
    finish();
}

TEST(entries_that_outgrow_the_store_push_out_the_oldest)
{
    static torpor_field_t wide[8];
    static torpor_value_t large[8];

    start();
    for (size_t i = 0; i < 8; i++) {
        wide[i] = (torpor_field_t){ "w", NULL };
        large[i] = (torpor_value_t){ INT64_MAX, 0, false };
    }
    queue(2);
    climate = (torpor_topic_t){ "climate", wide, 8 };
    CHECK_EQ(node_boot(node), 0);
    site->down = true;
    for (int i = 0; i < 130; i++) {
        CHECK_EQ(torpor_sensor_publish(&node->sensor, 0, large, site->seconds, SITE_EPOCH),
                 TORPOR_SENSOR_QUEUED);
    }
    uint32_t waiting = node->sensor.backlog.next - node->sensor.backlog.first;
    CHECK(waiting > 40 && waiting < node->sensor.backlog.capacity);
    CHECK_EQ(node_boot(node), 0);
    CHECK_EQ(node->sensor.backlog.next - node->sensor.backlog.first, waiting);
    finish();
}

TEST(a_sensor_that_reboots_at_every_reading_sends_none_twice)
{
    unsigned copies;

    start();
    for (int i = 0; i < 20; i++) {
        CHECK_EQ(node_boot(node), 0);
        CHECK_EQ(publish(), TORPOR_SENSOR_CONFIRMED);
    }
    CHECK_EQ(node_stored(node, &copies), 21);
    CHECK_EQ(copies, 0);
    finish();
}

TEST(a_backlog_that_cannot_open_is_named_and_readings_go_on)
{
    start();
    node->config.batch_size = 10;
    CHECK_EQ(torpor_store_put(&node->backlog, 0, "\xff", 1), 0);
    CHECK_EQ(node_boot(node), 0);
    CHECK_EQ(node->sensor.backlog.error, -EBADMSG);
    CHECK_EQ(publish(), TORPOR_SENSOR_CONFIRMED);
    CHECK_EQ(publish(), TORPOR_SENSOR_SENT);
    CHECK_EQ(node_stored(node, NULL), 3);
    finish();
}

static void put_released_entry(uint32_t serial, uint16_t capacity)
{
    uint8_t entry[128];
    torpor_cbor_writer_t writer = torpor_cbor_writer(entry, sizeof(entry));
    uint64_t counter;

    CHECK_EQ(torpor_counter_next(&node->sensor.counter, &counter), 0);
    torpor_cbor_put_int(&writer, serial);
    torpor_cbor_put_int(&writer, (int64_t)counter);
    torpor_cbor_put_int(&writer, 0);
    torpor_template_put(&writer, &climate);
    torpor_values_put(&writer, values, climate.field_count, 0);
    CHECK_EQ(torpor_store_put(&node->backlog, (uint16_t)(1 + serial % capacity), entry, writer.len),
             0);
}

TEST(a_ring_of_the_first_release_is_sent_whole_wherever_it_ends)
{
    enum {
        CAPACITY = 8,
        WAITING = 5
    };

    for (uint32_t first = CAPACITY; first < 2 * CAPACITY; first++) {
        start();
        CHECK_EQ(torpor_store_format(&node->backlog, &node->backlog_flash->flash), 0);
        for (uint32_t serial = 0; serial < first + (uint32_t)WAITING; serial++) {
            put_released_entry(serial, CAPACITY);
        }
        CHECK_EQ(torpor_store_put(&node->backlog, 0, (uint8_t[]){ (uint8_t)first, CAPACITY }, 2),
                 0);
        CHECK_EQ(node_boot(node), 0);
        queue(1);
        /* The first release must still be able to read this. */
        uint8_t record[128];
        uint32_t serial = first + WAITING;
        CHECK_EQ(torpor_store_get(&node->backlog, 0, record, sizeof(record)), 2);
        CHECK(torpor_store_get(&node->backlog, (uint16_t)(1 + serial % CAPACITY), record,
                               sizeof(record)) > 60);
        CHECK_EQ(record[0], serial);
        CHECK_EQ(node_boot(node), 0);
        unsigned later = drain();
        CHECK_EQ(node_stored(node, NULL), 1 + WAITING + 1 + later);
        CHECK(node->sensor.backlog.capacity > CAPACITY);
        finish();
    }
}
