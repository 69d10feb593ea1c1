/* A sensor's owner. It reads the keys out of the sensor's store, in place of opening an envelope. */

#pragma once

#include "torpor/reading/private.h"
#include "torpor/sensor.h"

#define OWNER_ARGUMENT_MAX 128

typedef struct {
    uint8_t version;
    uint8_t epoch[2];
    uint8_t link[32];
    uint8_t command[16];
    uint8_t answer[16];
    uint8_t payload[101];
} owner_record_t;

/* Provisions the owner with this number; returns as torpor_provision_owner does. */
int owner_provision(torpor_sensor_t *sensor, uint8_t number);
owner_record_t owner_record(const torpor_sensor_t *sensor);
torpor_topic_key_t owner_topic_key(const torpor_sensor_t *sensor, const char *topic);

/* The padded argument `plain`, encrypted for a command of site_sign_order. */
torpor_bytes_t owner_seal(const torpor_sensor_t *sensor, uint8_t counter, const char *name,
                          torpor_bytes_t plain, uint8_t buf[OWNER_ARGUMENT_MAX]);

/* Signs a grant of `count` keys for the reader with this X25519 `point`; returns its length. */
size_t owner_grant(const torpor_sensor_t *sensor, const torpor_key_t *controller, uint64_t counter,
                   const uint8_t *point, uint8_t part, const uint8_t *keys, size_t count,
                   uint8_t buf[TORPOR_GRANT_SIZE_MAX]);
