/*
 * SPDX-License-Identifier: MIT
 */

/* The sensor's key over its life: first boot, rotation and factory reset. */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"
#include "torpor/sensor/provision.h"
#include "torpor/sign/lineage.h"

#define EUI64_GROUP 0x01
#define EUI64_LOCAL 0x02
#define SLOTS       2U

typedef struct {
    uint8_t rotations;
    uint8_t identity[TORPOR_IDENTITY_SIZE];
    uint8_t key[TORPOR_KEY_SAVED_SIZE];
} key_record_t;

int torpor_sensor_get_record(torpor_store_t *store, uint16_t key, void *buf, size_t size)
{
    int len = torpor_store_get(store, key, buf, size);
    return len == (int)size ? 0 : len >= 0 || len == -ENOBUFS ? -EBADMSG : len;
}

static int _create_in_store(const torpor_sensor_config_t *config, unsigned slot,
                            torpor_curve_t curve, uint8_t saved[TORPOR_KEY_SAVED_SIZE])
{
    (void)slot;
    torpor_key_t key;
    int result = torpor_key_generate(&key, curve, config->rng);

    result = result < 0 ? result : torpor_key_save(&key, saved);
    torpor_key_wipe(&key);
    return result;
}

static const torpor_key_provider_t *_keys(const torpor_sensor_config_t *config)
{
    /* Purging the store destroys these keys. */
    static const torpor_key_provider_t in_store = { _create_in_store, torpor_key_load, NULL };

    return WITH_KEYS && config->keys ? config->keys : &in_store;
}

static int _create(const torpor_sensor_config_t *config, torpor_curve_t curve, key_record_t *record,
                   torpor_key_t *key)
{
    int result = _keys(config)->create(config, record->rotations % SLOTS, curve, record->key);
    return result < 0 ? result : _keys(config)->load(key, record->key);
}

int torpor_sensor_load_key(torpor_sensor_t *sensor)
{
    const torpor_sensor_config_t *config = sensor->config;
    key_record_t record = { 0 };
    int result = torpor_sensor_get_record(config->store, RECORD_KEY, &record, sizeof(record));

    if (result == 0) {
        result = record.rotations > 0 && !WITH_ROTATION ?
                     -ENOTSUP :
                     _keys(config)->load(&sensor->key, record.key);
        result = result == -EINVAL ? -EBADMSG : result;
    }
    else if (result == -ENOENT &&
             (result = _create(config, config->curve, &record, &sensor->key)) == 0) {
        torpor_identity(record.identity, &sensor->key.public_key);
        result = torpor_store_put(config->store, RECORD_KEY, &record, sizeof(record));
    }
    sensor->rotations = record.rotations;
    memcpy(sensor->identity, record.identity, TORPOR_IDENTITY_SIZE);
    torpor_wipe(&record, sizeof(record));
    return result;
}

/* Destroys each key but the one that the store names. */
static int _destroy_unused(const torpor_sensor_config_t *config, const torpor_key_provider_t *keys)
{
    key_record_t record;
    int found = torpor_sensor_get_record(config->store, RECORD_KEY, &record, sizeof(record));
    int result = found == -ENOENT ? 0 : found;

    for (unsigned slot = 0; slot < SLOTS && result == 0; slot++) {
        if (found < 0 || slot != record.rotations % SLOTS) {
            result = keys->destroy(config, slot);
        }
    }
    torpor_wipe(&record, sizeof(record));
    return result;
}

static int _mark(torpor_store_t *store, uint16_t key, uint8_t value)
{
    return torpor_store_put(store, key, &value, sizeof(value));
}

int torpor_sensor_replace_secret(torpor_store_t *store, uint16_t key, const void *value, size_t len)
{
    int result = _mark(store, RECORD_UNFINISHED, UNFINISHED_PURGE);
    return result < 0 ? result : torpor_store_put(store, key, value, len);
}

int torpor_sensor_delete_range(torpor_store_t *store, uint16_t first, uint32_t end)
{
    int32_t key;

    while ((key = torpor_store_next(store, first)) >= 0 && (uint32_t)key < end) {
        int result = torpor_store_delete(store, (uint16_t)key);
        if (result < 0) {
            return result;
        }
    }
    return key >= 0 || key == -ENOENT ? 0 : (int)key;
}

static int _forget_everything(const torpor_sensor_config_t *config)
{
    int result = config->ratchet ? config->ratchet(config->context) : 0;

    if (result == 0) {
        result = torpor_sensor_delete_range(config->store, RECORD_KEY, RECORD_UNFINISHED);
    }
    if (result == 0 && WITH_BACKLOG && config->backlog) {
        result = torpor_sensor_delete_range(config->backlog, 0, UINT32_MAX);
        result = result < 0 ? result : torpor_store_purge(config->backlog);
    }
    return result < 0 ? result : _mark(config->store, RECORD_WAS_RESET, 1);
}

int torpor_sensor_finish_erasing(const torpor_sensor_config_t *config)
{
    const torpor_key_provider_t *keys = _keys(config);
    uint8_t unfinished;
    int result = torpor_sensor_get_record(config->store, RECORD_UNFINISHED, &unfinished, 1);

    if (result == -ENOENT) {
        return 0;
    }
    if (result == 0 && unfinished == UNFINISHED_RESET) {
        result = _forget_everything(config);
    }
    if (result == 0 && keys->destroy) {
        result = _destroy_unused(config, keys);
    }
    result = result < 0 ? result : torpor_store_purge(config->store);
    return result < 0 ? result : torpor_store_delete(config->store, RECORD_UNFINISHED);
}

int torpor_sensor_reset(const torpor_sensor_config_t *config)
{
    int result = _mark(config->store, RECORD_UNFINISHED, UNFINISHED_RESET);
    return result < 0 ? result : torpor_sensor_finish_erasing(config);
}

int torpor_sensor_link_address(const torpor_sensor_t *sensor,
                               uint8_t address[TORPOR_LINK_ADDRESS_SIZE])
{
    int result = torpor_sensor_get_record(sensor->config->store, RECORD_WAS_RESET, address, 1);

    memcpy(address, sensor->identity, TORPOR_LINK_ADDRESS_SIZE);
    address[0] = (uint8_t)((address[0] & ~EUI64_GROUP) | EUI64_LOCAL);
    return result;
}

static int _write_succession(torpor_sensor_t *sensor, const torpor_key_t *next, uint8_t number)
{
    const torpor_sensor_config_t *config = sensor->config;
    uint64_t counter;
    int result = torpor_counter_next(&sensor->counter, &counter);

    if (result == 0) {
        result = torpor_succession_sign(config->buf, config->size, sensor->identity, number,
                                        counter, &sensor->key, next);
    }
    return result < 0 ? result :
                        torpor_store_put(config->store, RECORD_SUCCESSION + number, config->buf,
                                         (size_t)result);
}

int torpor_sensor_rotate(torpor_sensor_t *sensor)
{
    const torpor_sensor_config_t *config = sensor->config;
    uint8_t number = sensor->rotations + 1;
    key_record_t record = { .rotations = number };
    torpor_key_t next;

    if (!WITH_ROTATION || number > TORPOR_SUCCESSIONS_MAX) {
        return WITH_ROTATION ? -EOVERFLOW : -ENOTSUP;
    }
    memcpy(record.identity, sensor->identity, TORPOR_IDENTITY_SIZE);
    int result = _create(config, sensor->key.public_key.curve, &record, &next);
    result = result < 0 ? result : _write_succession(sensor, &next, number);
    result = result < 0 ? result : _mark(config->store, RECORD_UNFINISHED, UNFINISHED_PURGE);
    result =
        result < 0 ? result : torpor_store_put(config->store, RECORD_KEY, &record, sizeof(record));
    if (result == 0) {
        sensor->key = next;
        sensor->rotations = number;
        sensor->described = false;
        sensor->backoff = 0;
        /* The new key is in use either way, and the next boot tries a failed erasure again. */
        torpor_sensor_finish_erasing(config);
    }
    torpor_key_wipe(&next);
    torpor_wipe(&record, sizeof(record));
    return result;
}
