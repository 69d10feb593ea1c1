/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "torpor/sensor.h"
#include "torpor/store/keys.h"

/* Constants rather than #ifdef at each use: every build compiles all code, and links what it needs. */
#ifdef MODULE_TORPOR_SENSOR_BACKLOG
#  define WITH_BACKLOG 1
#else
#  define WITH_BACKLOG 0
#endif
#ifdef MODULE_TORPOR_SENSOR_COMMANDS
#  define WITH_COMMANDS 1
#else
#  define WITH_COMMANDS 0
#endif
#if defined(MODULE_TORPOR_SENSOR_ROTATION) || WITH_COMMANDS
#  define WITH_ROTATION 1
#else
#  define WITH_ROTATION 0
#endif
#ifdef MODULE_TORPOR_SENSOR_SEAL
#  define WITH_SEAL 1
#else
#  define WITH_SEAL 0
#endif
#ifdef MODULE_TORPOR_SENSOR_KEYS
#  define WITH_KEYS 1
#else
#  define WITH_KEYS 0
#endif
#ifdef MODULE_TORPOR_SENSOR_JWS
#  define WITH_JWS 1
#else
#  define WITH_JWS 0
#endif

/* doc/state.md specifies these records. */
enum {
    RECORD_KEY = TORPOR_KEYS_SENSOR,
    RECORD_COUNTER,
    RECORD_REGISTRATION,
    RECORD_CONTROLLER,
    RECORD_KIT,
    RECORD_COMMAND,
    RECORD_INTERVAL,
    RECORD_SUCCESSION = TORPOR_KEYS_SENSOR + 0x20, /* plus its number */
    RECORD_UNFINISHED = TORPOR_KEYS_SENSOR + 0xf0, /* this and the next outlast a reset */
    RECORD_WAS_RESET,
};

enum {
    UNFINISHED_RESET = 1,
    UNFINISHED_PURGE,
};

/* identity.c */

/* Reads a record of exactly `size` bytes: 0, -ENOENT, -EBADMSG or the store's error. */
int torpor_sensor_get_record(torpor_store_t *store, uint16_t key, void *buf, size_t size);
/* Completes a reset or an erasure that a power cut interrupted. */
int torpor_sensor_finish_erasing(const torpor_sensor_config_t *config);
int torpor_sensor_load_key(torpor_sensor_t *sensor);

/* registration.c */

/* Leaves `registration` as it is if the store has none. */
int torpor_registration_load(torpor_store_t *store, torpor_registration_t *registration);
int torpor_registration_save(torpor_store_t *store, const torpor_registration_t *registration);

/* register.c */

/* Checks the topics, and finds whether the registration covers them and the key. */
int torpor_sensor_compare_registration(torpor_sensor_t *sensor);
bool torpor_sensor_must_register(const torpor_sensor_t *sensor);
/* Registers if that is needed and the back-off allows it. */
int torpor_sensor_keep_registered(torpor_sensor_t *sensor, uint32_t now);

/* update.c */

/* Takes the time and a new pin from an authentic reply. */
void torpor_sensor_heed(torpor_sensor_t *sensor, const torpor_reply_t *reply);
/*
 * Sends the `len` bytes at `body`, which has room for an envelope before it and a tag after it.
 * Without `reply` the update is not confirmable. Returns 0 if sent or, with `reply`, if stored.
 */
int torpor_sensor_send(torpor_sensor_t *sensor, uint8_t flags, uint8_t *body, size_t len,
                       uint64_t counter, torpor_reply_t *reply);
/* A writer on the work space from `start` to `end`, less the room that sending needs. */
torpor_cbor_writer_t torpor_sensor_body(const torpor_sensor_t *sensor, size_t start, size_t end);

/* backlog.c */

int torpor_backlog_open(torpor_sensor_t *sensor);
/* Starts the entry for the reading `counter`; its template and values follow. */
void torpor_backlog_begin(const torpor_sensor_t *sensor, torpor_cbor_writer_t *entry,
                          uint64_t counter);
int torpor_backlog_add(torpor_sensor_t *sensor, const torpor_cbor_writer_t *entry,
                       uint64_t counter);
/* Whether one more reading completes a batch. */
bool torpor_backlog_batch_due(const torpor_sensor_t *sensor);
/* Sends what `seen`, from the reply to the latest reading, does not confirm. */
int torpor_backlog_send(torpor_sensor_t *sensor, uint64_t seen, torpor_reply_t *last_reply);

/* commands.c */

int torpor_commands_load_interval(torpor_sensor_t *sensor);
/* Runs the command in `reply`, and any that the replies to its receipt bring. */
void torpor_commands_run(torpor_sensor_t *sensor, torpor_reply_t *reply, uint32_t now);
