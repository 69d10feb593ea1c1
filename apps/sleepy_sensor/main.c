/*
 * SPDX-License-Identifier: MIT
 */

/* Publishes the board's first thermometer or, if it has none, its first button. */

#include <inttypes.h>

#include "container.h"
#include "health.h"
#include "log.h"
#include "native.h"
#include "torpor/sensor/node.h"
#include "torpor/sensor/saul.h"

static const torpor_field_t _temperature = { "temperature", "Cel" };
static const torpor_field_t _pressed = { "pressed", NULL };

enum {
    MEASUREMENT,
    STATE_OF_HEALTH
};

static torpor_topic_t _topics[] = {
    [MEASUREMENT] = { "climate", &_temperature, 1 },
#if HEALTH
    [STATE_OF_HEALTH] = { "health", health_fields, HEALTH_FIELDS },
#endif
};

int main(void)
{
    torpor_node_config_t config = {
        .topics = _topics,
        .topic_count = ARRAY_SIZE(_topics),
        .interval = INTERVAL,
#ifdef MODULE_TORPOR_SENSOR_PRIVATE
        .private_topics = TORPOR_ALL_TOPICS,
#endif
    };
    native_prepare(&config);

    saul_reg_t *device = saul_reg_find_type(SAUL_SENSE_TEMP);
    if (!device) {
        device = saul_reg_find_type(SAUL_SENSE_BTN);
        _topics[MEASUREMENT] = (torpor_topic_t){ "button", &_pressed, 1 };
    }

    int result = torpor_node_open(&config);
    if (result < 0) {
        LOG_ERROR("error: %s\n", torpor_node_result_text(result));
    }
    else if (LOG_LEVEL >= LOG_INFO) {
        char identity[TORPOR_IDENTITY_HEX + 1];
        torpor_identity_text(identity, torpor_node_sensor()->identity);
        LOG_INFO("identity %s\n", identity);
    }

    while (1) {
        if (HEALTH) {
            health_report(STATE_OF_HEALTH);
        }
        torpor_value_t value;
        torpor_saul_read(device, &value, 1);
        result = torpor_node_publish(MEASUREMENT, &value);
        LOG_INFO("reading %" PRIu32 ": %s\n", (uint32_t)torpor_node_sensor()->last,
                 torpor_node_result_text(result));
        torpor_node_sleep();
    }
}
