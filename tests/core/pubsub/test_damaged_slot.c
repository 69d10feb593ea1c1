#include <string.h>

#include "core/subscriber/stage.h"
#include "support/check.h"

static void _spoil(stage_t *stage, uint32_t slot)
{
    const torpor_broker_storage_t *storage = &stage->broker_config.storage;
    CHECK_EQ(storage->put(storage->context, slot, 0, "spoilt", strlen("spoilt")), 0);
}

static void _check_that_only_the_first_is_lost(bool restart)
{
    stage_t *stage = stage_start();
    stage_sensor_t *first = stage_add_sensor(stage, TORPOR_CURVE_25519);
    stage_sensor_t *second = stage_add_sensor(stage, TORPOR_CURVE_25519);

    CHECK(stage_publish(first, 0, 1, 0) >= 0 && stage_publish(second, 0, 1, 0) >= 0);
    _spoil(stage, 0);
    if (restart) {
        stage_restart_broker(stage, false);
    }
    for (int i = 0; i < 100 && !stage->slots[2].used; i++) {
        stage->now += 600;
        stage_publish(first, 0, 2, 0);
    }
    CHECK(stage->slots[0].damaged && !stage->slots[1].damaged);
    CHECK_BYTES(stage->slots[2].identity, first->sensor.identity, TORPOR_IDENTITY_SIZE);
    CHECK_EQ(torpor_broker_review(&stage->broker), 0);
    CHECK(stage_get(second, "data", "climate").len > 0);
}

TEST(a_damaged_record_does_not_stop_the_start_and_its_sensor_registers_anew)
{
    _check_that_only_the_first_is_lost(true);
}

TEST(a_record_that_is_damaged_while_serving_is_set_aside_too)
{
    _check_that_only_the_first_is_lost(false);
}
