/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "torpor/reading/private.h"
#include "torpor/sensor.h"
#include "torpor/store/keys.h"

/* Constants rather than #ifdef at each use: every build compiles all code, and links what it needs. */
#define WITH_BACKLOG  TORPOR_HAS(MODULE_TORPOR_SENSOR_BACKLOG)
#define WITH_COMMANDS TORPOR_HAS(MODULE_TORPOR_SENSOR_COMMANDS)
#define WITH_ROTATION (TORPOR_HAS(MODULE_TORPOR_SENSOR_ROTATION) || WITH_COMMANDS)
#define WITH_SEAL     TORPOR_HAS(MODULE_TORPOR_SENSOR_SEAL)
#define WITH_EVENTS   TORPOR_HAS(MODULE_TORPOR_SENSOR_EVENTS)
#define WITH_CHANGE   TORPOR_HAS(MODULE_TORPOR_SENSOR_CHANGE)
#define WITH_KEYS     TORPOR_HAS(MODULE_TORPOR_SENSOR_KEYS)
#define WITH_JWS      TORPOR_HAS(MODULE_TORPOR_SENSOR_JWS)
#define WITH_PRIVATE  TORPOR_HAS(MODULE_TORPOR_SENSOR_PRIVATE)

/* Macros, so that even an unoptimised build leaves out the calls behind them. */
#if WITH_BACKLOG
#  define HAS_BACKLOG(sensor) ((sensor)->config->backlog && !(sensor)->backlog.error)
#  define URGENT_WAITS(sensor)                                                                     \
      (WITH_EVENTS && HAS_BACKLOG(sensor) && (sensor)->backlog.urgent != NO_POSITION)
#else
#  define HAS_BACKLOG(sensor)  0
#  define URGENT_WAITS(sensor) 0
#endif
#if WITH_COMMANDS
#  define IN_COMMAND(sensor) ((sensor)->answer != NULL)
#else
#  define IN_COMMAND(sensor) 0
#endif
#if WITH_PRIVATE
#  define IS_PRIVATE(sensor, topic) ((sensor)->config->private_topics & TORPOR_TOPIC_BIT(topic))
#else
#  define IS_PRIVATE(sensor, topic) 0
#endif
#define COLLECTS_BATCHES(sensor) (HAS_BACKLOG(sensor) && (sensor)->config->batch_size > 0)
#define HAS_POLICIES(sensor)     (WITH_EVENTS && (sensor)->config->policies)

/* Whether a broker can be too old for what this build registers */
#define MAY_OUTRUN_BROKER (TORPOR_HAS_TYPES || WITH_PRIVATE)

#define NO_POSITION UINT32_MAX
#define BACKOFF_MIN 2

/* How soon a reading must reach the broker */
typedef enum {
    HASTE_NONE,    /* never: it is like the last */
    HASTE_ROUTINE, /* it may wait for a batch, and need not be confirmed */
    HASTE_PROMPT,  /* now, and confirmed unless the broker has long been silent */
    HASTE_URGENT,
} haste_t;

/* A numbered reading, at the start of the work space */
typedef struct {
    torpor_template_t form;
    torpor_bytes_t values;
    size_t end; /* of the values in the work space */
    uint64_t time;
    unsigned topic;
    haste_t haste;
    int queued; /* TORPOR_SENSOR_QUEUED, or why the backlog did not take it */
} reading_t;

/* doc/spec/state.md specifies these records. */
enum {
    RECORD_KEY = TORPOR_KEYS_SENSOR,
    RECORD_COUNTER,
    RECORD_REGISTRATION,
    RECORD_CONTROLLER,
    RECORD_KIT,
    RECORD_COMMAND,
    RECORD_INTERVAL,
    RECORD_OWNER,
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
/* Deletes the keys from `first` up to, but without, `end`. */
int torpor_sensor_delete_range(torpor_store_t *store, uint16_t first, uint32_t end);
/* Completes a reset or an erasure that a power cut interrupted. */
int torpor_sensor_finish_erasing(const torpor_sensor_config_t *config);
int torpor_sensor_load_key(torpor_sensor_t *sensor);
/* Writes a record in place of one that held a secret, and marks the store to be purged. */
int torpor_sensor_replace_secret(torpor_store_t *store, uint16_t key, const void *value,
                                 size_t len);

/* owner.c */

#define ENVELOPE_PAYLOAD_MAX (1 + 17 + 17 + 2 + TORPOR_PUBLIC_SIZE_MAX)

/* The owner's record, as it lies in the store. Only `payload` is cut to its length. */
typedef struct {
    uint8_t version;
    uint8_t epoch[2];
    struct {
        uint8_t link[TORPOR_SECRET_SIZE];
        uint8_t command[TORPOR_TOPIC_KEY_SIZE];
        uint8_t answer[TORPOR_TOPIC_KEY_SIZE];
    } keys;
    uint8_t payload[ENVELOPE_PAYLOAD_MAX];
} owner_t;

/* Returns the payload's length, -ENXIO without an owner, or an error. The caller wipes `owner`. */
int torpor_owner_load(const torpor_sensor_t *sensor, owner_t *owner);
/* Writes the envelope's payload. Returns as torpor_owner_load, but 0 without an owner. */
int torpor_owner_put_payload(const torpor_sensor_t *sensor, torpor_cbor_writer_t *writer);
/* The current key of a topic. On an error it is all zeros. */
int torpor_owner_topic_key(const torpor_sensor_t *sensor, torpor_bytes_t topic,
                           torpor_topic_key_t *key);
/* The command `roll` */
torpor_command_result_t torpor_owner_roll(torpor_sensor_t *sensor, torpor_cbor_reader_t *argument);

/* private.c */

/* Appends the key identifier to the template of `topic`, which `writer` holds from `start` on. */
void torpor_private_declare(const torpor_sensor_t *sensor, unsigned topic,
                            torpor_cbor_writer_t *writer, size_t start);
/* Signs the envelope into an empty `writer`. Returns its length, or 0 without an owner. */
int torpor_private_sign_envelope(const torpor_sensor_t *sensor, torpor_cbor_writer_t *writer,
                                 uint64_t counter);
bool torpor_private_by_name(const torpor_sensor_t *sensor, torpor_bytes_t topic);
/* Leaves the body of the compact form in an empty `writer`. */
int torpor_private_sign_reading(const torpor_sensor_t *sensor, const reading_t *reading,
                                torpor_cbor_writer_t *writer);
int torpor_private_sign_batch(const torpor_sensor_t *sensor, torpor_batch_t *batch,
                              torpor_bytes_t form, const torpor_skipped_t *skipped, size_t count);

/* private_commands.c */

#define PRIVATE_TEXT_MAX 96 /* bytes of a padded argument or answer */

/* What an encrypted argument is bound to */
typedef struct {
    uint64_t counter;
    uint64_t expiry;
    torpor_bytes_t name;
} binding_t;

bool torpor_argument_is_encrypted(torpor_bytes_t argument);
/* Decrypts `argument` into `plain`, and makes it point there; false if it is not the owner's. */
bool torpor_argument_open(const torpor_sensor_t *sensor, const binding_t *binding,
                          torpor_bytes_t *argument, uint8_t plain[PRIVATE_TEXT_MAX]);
/* Writes the answer to the command with this hash. It overwrites the `len` bytes in `plain`. */
int torpor_answer_seal(torpor_sensor_t *sensor, const uint8_t hash[TORPOR_COMMAND_HASH_SIZE],
                       uint8_t plain[PRIVATE_TEXT_MAX], size_t len, torpor_cbor_writer_t *writer);

/* registration.c */

/* Leaves `registration` as it is if the store has none. */
int torpor_registration_load(torpor_store_t *store, torpor_registration_t *registration);
int torpor_registration_save(torpor_store_t *store, const torpor_registration_t *registration);

/* register.c */

/* Checks the topics, and finds whether the registration covers them and the key. */
int torpor_sensor_compare_registration(torpor_sensor_t *sensor);
bool torpor_sensor_must_register(const torpor_sensor_t *sensor);
/* Registers if that is needed, and if the back-off or the allowance for `urgent` readings permits. */
int torpor_sensor_keep_registered(torpor_sensor_t *sensor, uint32_t now, bool urgent);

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

/* events.c */

int torpor_events_check(const torpor_sensor_t *sensor);
/* What a registration says of the topic: seconds, 0, or TORPOR_INTERVAL_INHERITED. */
uint32_t torpor_events_interval(const torpor_sensor_t *sensor, unsigned topic);
/* The longest time between two updates, if topics without one of their own have `interval`. */
uint32_t torpor_events_shortest_interval(const torpor_sensor_t *sensor, uint32_t interval);
haste_t torpor_events_haste(torpor_sensor_t *sensor, unsigned topic, const torpor_value_t *values,
                            uint32_t now);
/* Takes one attempt from the allowance for registering during a back-off. */
bool torpor_events_may_register(torpor_sensor_t *sensor, uint32_t now);
/* Sets the time of the next retry, after one that failed or, with `anew`, after a new reading. */
void torpor_events_postpone(torpor_sensor_t *sensor, uint32_t now, bool anew);
/* Keeps a sensor that has lost its RAM from retrying sooner than it would register. */
void torpor_events_resume(torpor_sensor_t *sensor, uint32_t now);

/* change.c */

haste_t torpor_change_judge(torpor_sensor_t *sensor, unsigned topic, const torpor_value_t *values,
                            uint32_t now);
void torpor_change_note(torpor_sensor_t *sensor, unsigned topic, const torpor_value_t *values,
                        uint32_t now);

/* ring.c */

typedef struct {
    uint64_t counter;
    uint64_t gap;    /* numbers just below the counter that carried no reading */
    uint32_t serial; /* of an entry of the first release; NO_POSITION for others */
    bool urgent;
    bool encrypted; /* its topic was private when it was stored; only with WITH_PRIVATE */
    torpor_template_t form;
    torpor_bytes_t values;
} entry_t;

/* Fails only for a senseless configuration; other errors go to `backlog.error`. */
int torpor_ring_open(torpor_sensor_t *sensor);
/* Entries are read into this many bytes at the end of the work space. */
size_t torpor_ring_room(const torpor_sensor_t *sensor);
/* Without `whole`, the form and the values are not set. */
int torpor_ring_read(const torpor_sensor_t *sensor, uint32_t position, entry_t *entry, bool whole);
int torpor_ring_add(torpor_sensor_t *sensor, const reading_t *reading);
/* The broker has all before `position`. */
int torpor_ring_confirm(torpor_sensor_t *sensor, uint32_t position);
/* Writes what torpor_ring_confirm has put off. */
int torpor_ring_flush(torpor_sensor_t *sensor);

/* backlog.c */

/* Whether a private batch holds the reading. It uses the work space behind it. */
bool torpor_backlog_fits_private(const torpor_sensor_t *sensor, const reading_t *reading);
/* Whether one more reading completes a batch. */
bool torpor_backlog_batch_due(const torpor_sensor_t *sensor);
/* The newest reading is urgent, and the broker has not confirmed it. */
void torpor_backlog_mark_urgent(torpor_sensor_t *sensor);
/* Sends what `seen`, from the reply to the message `counter`, does not confirm. */
int torpor_backlog_send(torpor_sensor_t *sensor, uint64_t seen, uint64_t counter,
                        torpor_reply_t *last_reply);

/* commands.c */

int torpor_commands_load_interval(torpor_sensor_t *sensor);
/* Sends a receipt for no command, whose reply brings any that waits. */
int torpor_commands_ask(torpor_sensor_t *sensor, torpor_reply_t *reply);
/* Runs the command in `reply`, and any that the replies to its receipt bring. */
void torpor_commands_run(torpor_sensor_t *sensor, torpor_reply_t *reply, uint32_t now);
