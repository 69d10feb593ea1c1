/*
 * SPDX-License-Identifier: MIT
 */

/* Keeps the long-term key and the ticket generation in one record, so that they change together. */

#include <errno.h>
#include <string.h>

#include "auto_init_utils.h"
#include "log.h"
#include "torpor/base/riot.h"
#include "torpor/crypto.h"
#include "torpor/dtls_sensor/sock.h"
#include "torpor/store.h"
#include "torpor/store/keys.h"

#define RECORD_KEY     TORPOR_KEYS_DTLS
#define RECORD_VERSION 1

/* After the store and the generator; a gateway repeats a hello that comes earlier. */
#define AUTO_INIT_PRIORITY 5100

typedef struct {
    uint8_t version;
    uint8_t generation[4];
    uint8_t key[TORPOR_DTLS_KEY_SIZE];
} record_t;

static bool _load(record_t *record)
{
    torpor_store_t *store = torpor_store_system();

    return store &&
           torpor_store_get(store, RECORD_KEY, record, sizeof(*record)) == sizeof(*record) &&
           record->version == RECORD_VERSION;
}

static bool _remember(uint32_t generation)
{
    record_t record;
    bool done = _load(&record);

    torpor_be_put(record.generation, 4, generation);
    done =
        done && torpor_store_put(torpor_store_system(), RECORD_KEY, &record, sizeof(record)) == 0;
    torpor_wipe(&record, sizeof(record));
    return done;
}

static int _use(const record_t *record)
{
    return torpor_dtls_start(record->key, torpor_be_get(record->generation, 4), _remember);
}

int torpor_dtls_provision(const uint8_t key[TORPOR_DTLS_KEY_SIZE])
{
    TORPOR_ASSERT_THREAD();
    torpor_store_t *store = torpor_store_system();
    record_t record;
    int result = store ? 0 : -ENODEV;

    /* The same key keeps its generation, or revoked tickets would work again. */
    if (store && !(_load(&record) && torpor_equal(record.key, key, sizeof(record.key)))) {
        record = (record_t){ .version = RECORD_VERSION };
        memcpy(record.key, key, sizeof(record.key));
        result = torpor_store_put(store, RECORD_KEY, &record, sizeof(record));
        result = result ? result : torpor_store_purge(store);
    }
    result = result ? result : _use(&record);
    torpor_wipe(&record, sizeof(record));
    return result;
}

static void _auto_init(void)
{
    record_t record;

    if (!_load(&record)) {
        LOG_WARNING("dtls: no key in the store\n");
    }
    else if (_use(&record) != 0) {
        LOG_ERROR("dtls: no entropy\n");
    }
    torpor_wipe(&record, sizeof(record));
}

AUTO_INIT(_auto_init, AUTO_INIT_PRIORITY);
