/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The broker's state. It knows nothing of requests, and each file calls only those listed before it. */

#include "torpor/broker.h"
#include "torpor/reading/private.h"
#include "torpor/sign/lineage.h"

#define WITH_PRIVATE TORPOR_HAS(MODULE_TORPOR_BROKER_PRIVATE)

#define NO_SLOT        UINT32_MAX
#define COMMANDS_MAX   8
#define PLAIN_TOPIC    "plain"
#define PATH_TEXT_SIZE (sizeof("/ps/data//") + TORPOR_IDENTITY_HEX + TORPOR_NAME_MAX)

/* An object leaves room in a block for what the storage keeps beside it. */
#define OBJECT_LIMIT                                                                               \
    (CONFIG_TORPOR_BROKER_BLOCK_SIZE - 32 < TORPOR_OBJECT_MAX ?                                    \
         CONFIG_TORPOR_BROKER_BLOCK_SIZE - 32 :                                                    \
         TORPOR_OBJECT_MAX)

/* The items of a slot; doc/spec/state.md specifies them. */
enum {
    ITEM_RECORD,
    ITEM_PROPERTIES,                                    /* plus the topic's place */
    ITEM_COMMAND = ITEM_PROPERTIES + TORPOR_TOPICS_MAX, /* plus 0 to 7 */
    ITEM_SUCCESSION = ITEM_COMMAND + COMMANDS_MAX,      /* plus its number minus one */
    ITEM_ENVELOPE = ITEM_SUCCESSION + TORPOR_SUCCESSIONS_MAX,
    ITEM_GRANT_LEDGER,
    ITEM_GRANT, /* plus its place */
};

/* A storage without a history is a board's flash, whose slots have fewer items. */
#define GRANTS_IN_FLASH 16

static inline unsigned grants_max(const torpor_broker_t *broker)
{
    return broker->config->storage.history ? TORPOR_GRANTS_MAX : GRANTS_IN_FLASH;
}

/* A slot's record. Its byte strings lie in the broker's `record` buffer or in the request. */
typedef struct {
    uint32_t slot;
    torpor_lineage_t lineage;
    uint64_t floor;      /* counter of the last signed message that was no reading */
    uint64_t registered; /* counter of the last registration, 0 before the first */
    uint64_t window;     /* the window that admitted it, or 0 */
    uint32_t interval;
    torpor_session_keys_t keys;
    uint8_t broker[TORPOR_IDENTITY_SIZE]; /* the key set that it registered with */
    uint8_t kit[TORPOR_IDENTITY_SIZE];
    bool in_kit;
    bool forked;
    bool plain;
    torpor_bytes_t places;     /* for each template, where its topic is kept */
    torpor_bytes_t templates;  /* a CBOR sequence */
    torpor_bytes_t controller; /* a COSE_Key, or empty */
} record_t;

/* A topic's properties (draft-ietf-core-coap-pubsub), and the broker's own two */
typedef struct {
    char name[TORPOR_IDENTITY_HEX + 1 + TORPOR_NAME_MAX + 1];
    char resource_type[TORPOR_NAME_MAX + 1];
    char topic_type[TORPOR_NAME_MAX + 1];
    char owner[TORPOR_NAME_MAX + 1];
    uint64_t expires;         /* or 0 */
    uint32_t format;          /* or TORPOR_COAP_ABSENT */
    uint32_t max_subscribers; /* or TORPOR_COAP_ABSENT */
    uint32_t observer_check;  /* or 0 */
    bool deleted;
} properties_t;

static inline uint32_t place_bit(uint8_t place)
{
    return (uint32_t)1 << place;
}

static inline uint32_t now_seconds(const torpor_broker_t *broker)
{
    return (uint32_t)(broker->now.ms / TORPOR_MS_PER_SECOND);
}

enum {
    PROPERTY_NAME,
    PROPERTY_DATA,
    PROPERTY_RESOURCE_TYPE,
    PROPERTY_FORMAT,
    PROPERTY_TOPIC_TYPE,
    PROPERTY_EXPIRES,
    PROPERTY_MAX_SUBSCRIBERS,
    PROPERTY_OBSERVER_CHECK,
    PROPERTY_INITIALIZE,
};
#define PROPERTIES_ALL ((1U << PROPERTY_INITIALIZE) - 1)

/* record.c: reading from the storage */

/* Reads an item into the scratch buffer. */
int torpor_slot_get(torpor_broker_t *broker, uint32_t slot, unsigned item);
int torpor_slot_latest(torpor_broker_t *broker, uint32_t slot, uint8_t place,
                       torpor_publication_t *publication, uint8_t *buf);
int torpor_record_load(torpor_broker_t *broker, uint32_t slot, record_t *record);
void torpor_record_put(torpor_cbor_writer_t *writer, const record_t *record);
void torpor_record_wipe(torpor_broker_t *broker, record_t *record);
/* The template with this index or this name, and its topic's place; or -1. */
int torpor_record_topic(const record_t *record, size_t index, torpor_template_t *form);
int torpor_record_find_topic(const record_t *record, torpor_bytes_t name, torpor_template_t *form);

/* properties.c */

#define DEFAULT_PROPERTIES                                                                         \
    ((properties_t){ .resource_type = "core.ps.data",                                              \
                     .format = TORPOR_COAP_ABSENT,                                                 \
                     .max_subscribers = TORPOR_COAP_ABSENT })

int torpor_properties_read(torpor_broker_t *broker, uint32_t slot, uint8_t place,
                           properties_t *properties);
/* Applies a client's map. Returns a bit for each key in it, or -1 if it is malformed. */
int torpor_properties_apply(properties_t *properties, torpor_bytes_t map, torpor_bytes_t *data_path,
                            torpor_bytes_t *initial);
/* Writes those of the `wanted` properties that are set, as a map. */
void torpor_properties_put(torpor_cbor_writer_t *writer, const properties_t *properties,
                           const char *data_path, unsigned wanted);

/* observers.c */

static inline torpor_broker_observer_t *observer_at(const torpor_broker_t *broker,
                                                    torpor_index_t index)
{
    return &broker->config->observers[index - 1];
}

/* Spreads the first `len` bytes of an endpoint over the tables of peers. */
size_t torpor_peer_index(const torpor_broker_t *broker, const torpor_endpoint_t *endpoint,
                         size_t len);
/* Replaces the observation with the same endpoint and token by `wanted`, if fewer than `max` remain. */
bool torpor_observers_replace(torpor_broker_t *broker, const torpor_broker_observer_t *wanted,
                              uint32_t max);
void torpor_observer_send(torpor_broker_t *broker, torpor_broker_observer_t *observer,
                          torpor_coap_t *message);
void torpor_observer_drop(torpor_broker_t *broker, const torpor_broker_observer_t *observer);
/* Takes an ACK or a reset; returns whether it answers a notification. */
bool torpor_observers_answered(torpor_broker_t *broker, const torpor_endpoint_t *from,
                               const torpor_coap_t *reply);
/* Ends the observations of these places with 4.04, but for the first `keep`. */
void torpor_observers_end(torpor_broker_t *broker, uint32_t slot, uint32_t places, uint32_t keep);

/* slots.c: the table in RAM */

torpor_listing_t torpor_record_standing(const torpor_broker_t *broker, const record_t *record);
/* Brings the table up to date with a slot in the storage. It uses the `record` buffer. */
int torpor_slot_refresh(torpor_broker_t *broker, uint32_t slot);
/* Keeps a damaged slot from being served, written or reused. Its sensor may register anew. */
void torpor_slot_isolate(torpor_broker_t *broker, uint32_t slot);
int torpor_slots_load(torpor_broker_t *broker, uint32_t end);
uint32_t torpor_slot_find(const torpor_broker_t *broker, const uint8_t *identity);
uint32_t torpor_slot_free(const torpor_broker_t *broker);
void torpor_slot_vacate(torpor_broker_t *broker, uint32_t slot);

/* writes.c: writing through to the storage */

int torpor_broker_commit(torpor_broker_t *broker);
int torpor_slot_put(torpor_broker_t *broker, uint32_t slot, unsigned item, const void *data,
                    size_t len);
int torpor_slot_append(torpor_broker_t *broker, const torpor_publication_t *publication,
                       bool latest);
int torpor_record_save(torpor_broker_t *broker, const record_t *record);
/* Deletes a topic's publications and properties, and ends its observations. */
int torpor_slot_forget_topic(torpor_broker_t *broker, record_t *record, uint8_t place);
int torpor_slot_remove(torpor_broker_t *broker, uint32_t slot);

/* keys.c */

int torpor_broker_load_keys(torpor_broker_t *broker);
const torpor_broker_key_t *torpor_broker_find_key(const torpor_broker_t *broker,
                                                  const uint8_t *identity);
