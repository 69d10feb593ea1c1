/* The subscriber as a reader of private topics. */

#include <errno.h>
#include <string.h>

#include "core/pubsub/owner.h"
#include "stage.h"
#include "support/check.h"
#include "torpor/sensor/provision.h"

static stage_t *stage;
static stage_sensor_t *sensor;
static torpor_reader_t reader;
static torpor_key_t controller;

static void start(void)
{
    static uint8_t shelf[1024];
    uint8_t key[TORPOR_COSE_KEY_MAX];
    torpor_cbor_writer_t writer = torpor_cbor_writer(key, sizeof(key));

    stage = stage_start();
    stage->broker_config.shelf = shelf;
    stage->broker_config.shelf_size = sizeof(shelf);
    CHECK_EQ(torpor_broker_open(&stage->broker, &stage->broker_config, (torpor_now_t){ 0 }), 0);
    CHECK_EQ(torpor_reader_open(&reader, &stage->flash.store, &stage->rng), 0);
    stage->config.reader = &reader;

    sensor = stage_add_sensor(stage, TORPOR_CURVE_25519);
    sensor->config.private_topics = TORPOR_ALL_TOPICS;
    CHECK_EQ(torpor_key_generate(&controller, TORPOR_CURVE_P256, &stage->rng), 0);
    torpor_public_key_put(&writer, &controller.public_key);
    CHECK_EQ(torpor_provision_controller(&sensor->flash.store, (torpor_bytes_t){ key, writer.len }),
             0);
    stage_open_sensor(sensor);
    CHECK_EQ(owner_provision(&sensor->sensor, 0), 0);
    CHECK_EQ(stage_publish(sensor, 0, 2150, 0), TORPOR_SENSOR_CONFIRMED);
}

/* Grants the topic's present key, as the last of a full part. */
static void share(const char *topic, uint8_t part)
{
    static uint64_t counter;
    const torpor_broker_peer_t peer = { .proven = true };
    uint8_t keys[TORPOR_GRANT_KEYS_MAX][TORPOR_TOPIC_KEY_SIZE] = { 0 };
    uint8_t buf[TORPOR_GRANT_SIZE_MAX];
    char path[64];
    torpor_coap_t request;
    torpor_coap_t response;

    memcpy(keys[TORPOR_GRANT_KEYS_MAX - 1], owner_topic_key(&sensor->sensor, topic).secret,
           sizeof(*keys));
    torpor_identity_path(path, "ps/grant/", sensor->sensor.identity, torpor_text(""));
    torpor_coap_init(&request, TORPOR_COAP_POST, true);
    torpor_coap_add_path(&request, TORPOR_COAP_URI_PATH, path);
    request.payload.data = buf;
    request.payload.len = owner_grant(&sensor->sensor, &controller, ++counter, reader.point, part,
                                      (const uint8_t *)keys, TORPOR_GRANT_KEYS_MAX, buf);
    torpor_broker_handle(&stage->broker, &peer, &request, &response, stage->broker.now);
    CHECK_EQ(response.code, TORPOR_COAP_CHANGED);
}

TEST(the_key_is_made_once_and_a_damaged_one_is_not_replaced)
{
    torpor_reader_t again;

    start();
    CHECK_EQ(torpor_reader_open(&again, &stage->flash.store, &stage->rng), 0);
    CHECK_BYTES(&again, &reader, sizeof(reader));
    CHECK_EQ(torpor_store_put(&stage->flash.store, 0x0c00, "short", 5), 0);
    CHECK_EQ(torpor_reader_open(&again, &stage->flash.store, &stage->rng), -EBADMSG);
}

TEST(a_reading_stays_private_until_its_own_topic_is_shared)
{
    start();
    for (uint8_t part = 0; part < 10; part++) {
        share("door", part);
    }
    stage_run(stage, STAGE_REFRESH);
    CHECK(stage->value_count == 0 && stage->refusals[TORPOR_REFUSED_PRIVATE] == 1);

    share("climate", 10);
    stage_run(stage, STAGE_REFRESH);
    CHECK(stage->value_count == 1 && stage->values[0].mantissa == 2150);

    unsigned requests = stage->requests;
    stage_publish(sensor, 0, -5, 0);
    CHECK(stage->value_count == 2 && stage->values[1].mantissa == -5);
    CHECK_EQ(stage->requests, requests);
}

TEST(after_new_keys_only_a_reader_with_a_new_grant_reads_on)
{
    start();
    share("climate", 0);
    stage_run(stage, STAGE_REFRESH);

    CHECK_EQ(owner_provision(&sensor->sensor, 1), 0);
    share("climate", 0);
    stage_publish(sensor, 0, 2, 0);
    stage_run(stage, 0);
    CHECK(stage->value_count == 2 && stage->values[1].mantissa == 2);

    CHECK_EQ(owner_provision(&sensor->sensor, 2), 0);
    stage_publish(sensor, 0, 3, 0);
    stage_run(stage, 0);
    CHECK(stage->value_count == 2 && stage->refusals[TORPOR_REFUSED_PRIVATE] == 1);
}

TEST(a_changed_or_moved_or_repeated_reading_shows_nothing)
{
    start();
    share("climate", 0);
    stage_run(stage, STAGE_REFRESH);
    stage_object_t first = stage_get(sensor, "data", "climate");

    stage->muted = true;
    stage_publish(sensor, 0, 1, 0);
    stage_publish(sensor, 1, 2, 0);
    stage_object_t changed = stage_get(sensor, "data", "climate");
    stage_object_t moved = stage_get(sensor, "data", "door");
    changed.data[changed.len - TORPOR_SIGNATURE_SIZE - 3] ^= 1;
    stage_notify(stage, &first);
    stage_notify(stage, &moved);
    stage_notify(stage, &changed);
    stage_run(stage, 0);

    CHECK_EQ(stage->value_count, 1);
    CHECK(stage->refusals[TORPOR_REFUSED_DUPLICATE] == 1 &&
          stage->refusals[TORPOR_REFUSED_TOPIC] == 1 &&
          stage->refusals[TORPOR_REFUSED_SIGNATURE] == 1);
}
