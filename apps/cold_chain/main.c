/*
 * SPDX-License-Identifier: MIT
 */

/* A freezer's node: climate every five minutes, the door and the alarm at once, and `defrost`. */

#include "container.h"
#include "freezer.h"
#include "log.h"
#include "torpor/sensor/node.h"

#define VERSION             "1.2.0"
#define DEFROST_MINUTES_MAX 60

enum {
    CLIMATE,
    DOOR,
    ALARM,
    DEVICE
};
enum {
    DEFROST_STARTED,
    DEFROST_DOOR_OPEN
};

static const torpor_field_t _climate[] = { { "temperature", "Cel" },
                                           { "humidity", "%RH" },
                                           { "battery", "V" } };
static const torpor_field_t _door = { "open", TORPOR_UNIT_BOOLEAN };
static const torpor_field_t _alarm = { "too-warm", TORPOR_UNIT_BOOLEAN };
static const torpor_field_t _device[] = { { "version", TORPOR_UNIT_TEXT },
                                          { "tag", TORPOR_UNIT_BYTES } };

static const torpor_topic_t _topics[] = {
    [CLIMATE] = { "climate", _climate, ARRAY_SIZE(_climate) },
    [DOOR] = { "door", &_door, 1 },
    [ALARM] = { "alarm", &_alarm, 1 },
    [DEVICE] = { "device", _device, ARRAY_SIZE(_device) },
};

static const torpor_policy_t _policies[] = {
    [DOOR] = { .on_change = true, .urgent = true },
    [ALARM] = { .on_change = true, .urgent = true },
    [DEVICE] = { .on_change = true },
};

/* Called from an interrupt. */
static void _door_settled(bool open)
{
    torpor_value_t value = torpor_value_of_boolean(open);
    torpor_node_post(DOOR, &value);
}

static torpor_command_result_t _defrost(void *context, torpor_cbor_reader_t *argument)
{
    (void)context;
    unsigned minutes = torpor_cbor_get_uint(argument, DEFROST_MINUTES_MAX);

    if (minutes == 0) {
        return TORPOR_COMMAND_BAD_ARGUMENT;
    }
    if (freezer_door_is_open()) {
        torpor_node_answer(DEFROST_DOOR_OPEN);
        return TORPOR_COMMAND_FAILED;
    }
    torpor_cbor_put_int(torpor_node_answer(DEFROST_STARTED), freezer_defrost(minutes));
    return TORPOR_COMMAND_DONE;
}

int main(void)
{
    static const torpor_command_t defrost = { "defrost", _defrost };
    torpor_node_config_t config = {
        .topics = _topics,
        .policies = _policies,
        .topic_count = ARRAY_SIZE(_topics),
        .interval = 300,
        .commands = &defrost,
        .command_count = 1,
#ifdef MODULE_TORPOR_SENSOR_PRIVATE
        .private_topics = TORPOR_TOPIC_BIT(DEVICE) - 1, /* all that come before it */
#endif
    };
    freezer_init(&config, _door_settled);
    int result = torpor_node_open(&config);
    LOG_INFO("cold_chain: %s\n", result < 0 ? torpor_node_result_text(result) : "up");

    while (1) {
        torpor_value_t climate[ARRAY_SIZE(_climate)];
        torpor_value_t too_warm = freezer_read(climate);
        torpor_node_publish(ALARM, &too_warm);
        result = torpor_node_publish(CLIMATE, climate);
        LOG_INFO("climate: %s\n", torpor_node_result_text(result));
        torpor_value_t device[] = { torpor_value_of_text(torpor_text(VERSION)), freezer_tag() };
        torpor_node_publish(DEVICE, device);
        freezer_check_door();
        torpor_node_sleep();
    }
}
