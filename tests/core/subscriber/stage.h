/* A subscriber, real brokers and real sensors in one process, with a broker that can be made to lie. */

#pragma once

#include "core/store/emulated_flash.h"
#include "torpor/broker.h"
#include "torpor/sensor.h"
#include "torpor/subscriber.h"

#define STAGE_TOPICS  24
#define STAGE_REFRESH 60
#define STAGE_LOG     64

typedef struct stage stage_t;

typedef struct {
    emulated_flash_t *chip;
    torpor_store_t store;
} stage_flash_t;

typedef struct {
    uint8_t data[1024];
    size_t len;
} stage_object_t;

typedef struct {
    stage_t *stage;
    stage_flash_t flash;
    stage_flash_t backlog;
    torpor_sensor_config_t config;
    torpor_sensor_t sensor;
    uint8_t buf[1024];
} stage_sensor_t;

typedef struct {
    uint64_t counter;
    int64_t mantissa;
    int8_t exponent;
    torpor_trust_t trust;
    bool age_known;
    int64_t age;
} stage_value_t;

struct stage {
    torpor_rng_t rng;
    uint32_t now;
    uint64_t time; /* the subscriber's */

    stage_flash_t broker_flash;
    torpor_broker_config_t broker_config;
    torpor_broker_t broker;
    torpor_broker_slot_t slots[STAGE_TOPICS];
    torpor_broker_observer_t observers[STAGE_TOPICS];
    bool down;  /* the subscriber gets no answers */
    bool muted; /* and no notifications */
    /* Optional: may change each response to the subscriber */
    void (*lie)(stage_t *stage, const torpor_coap_t *request, torpor_coap_t *response);
    stage_object_t lies[2]; /* for its use */

    stage_flash_t flash;
    torpor_subscriber_config_t config;
    torpor_subscriber_t subscriber;
    torpor_subscription_t subscriptions[STAGE_TOPICS];
    torpor_coap_t notification; /* the last one's code and token */

    stage_value_t values[STAGE_LOG];
    unsigned value_count;
    unsigned refusals[TORPOR_REFUSED_PRIVATE + 1];
    unsigned requests;
    unsigned echoes;
    unsigned later_blocks;

    stage_sensor_t sensors[STAGE_TOPICS];
    unsigned sensor_count;
};

/* The one stage of a test, with its broker and its subscriber open */
stage_t *stage_start(void);
/* A sensor with the topics `climate` and `door`. Change its config, then call stage_open_sensor. */
stage_sensor_t *stage_add_sensor(stage_t *stage, torpor_curve_t curve);
void stage_open_sensor(stage_sensor_t *sensor);
/* Publishes mantissa / 100, lets a second pass, and returns what the sensor says. */
int stage_publish(stage_sensor_t *sensor, unsigned topic, int64_t mantissa, uint64_t time);
void stage_restart_broker(stage_t *stage, bool blank);
int stage_restart_subscriber(stage_t *stage);
/* Lets time pass, then polls broker and subscriber; returns the subscriber's wait. */
uint32_t stage_run(stage_t *stage, uint32_t seconds);
/* What the broker serves under ps/<kind>/<identity>/<end> */
stage_object_t stage_get(stage_sensor_t *sensor, const char *kind, const char *end);
/* Gives the subscriber `object` as a notification, with the token of the last real one. */
bool stage_notify(stage_t *stage, const stage_object_t *object);
/* Refusals of any kind but duplicates */
unsigned stage_complaints(const stage_t *stage);
