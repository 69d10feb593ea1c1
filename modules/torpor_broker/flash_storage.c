/*
 * SPDX-License-Identifier: MIT
 */

/* A broker's state in a torpor_store, for boards. */

#include <errno.h>

#include "state.h"
#include "torpor/store/keys.h"

#define KEYS_PER_SLOT (TORPOR_BROKER_ITEMS + TORPOR_TOPICS_MAX)

_Static_assert(ITEM_GRANT + GRANTS_IN_FLASH <= TORPOR_BROKER_ITEMS, "a slot's items have keys");
_Static_assert(TORPOR_KEYS_BROKER_TABLES + TORPOR_BROKER_FLASH_SLOTS * KEYS_PER_SLOT - 1 <=
                   TORPOR_KEYS_BROKER_TABLES_LAST,
               "the slots have keys");

static int32_t _key(uint32_t slot, unsigned item)
{
    if (slot == TORPOR_BROKER_OWN_SLOT) {
        return (int32_t)(TORPOR_KEYS_BROKER + item);
    }
    return slot < TORPOR_BROKER_FLASH_SLOTS ?
               (int32_t)(TORPOR_KEYS_BROKER_TABLES + slot * KEYS_PER_SLOT + item) :
               -EINVAL;
}

static int _get(void *store, uint32_t slot, uint8_t item, void *buf, size_t size)
{
    int32_t key = _key(slot, item);
    return key < 0 ? (int)key : torpor_store_get(store, (uint16_t)key, buf, size);
}

static int _put(void *store, uint32_t slot, uint8_t item, const void *data, size_t len)
{
    int32_t key = _key(slot, item);

    if (key < 0) {
        return (int)key;
    }
    int result = len > 0 ? torpor_store_put(store, (uint16_t)key, data, len) :
                           torpor_store_delete(store, (uint16_t)key);
    /* The broker's retired keys must not linger in flash. */
    return result == 0 && slot == TORPOR_BROKER_OWN_SLOT ? torpor_store_purge(store) : result;
}

static int _append(void *store, const torpor_publication_t *publication, bool latest)
{
    uint8_t stored[CONFIG_TORPOR_BROKER_BLOCK_SIZE];
    torpor_cbor_writer_t writer = torpor_cbor_writer(stored, sizeof(stored));

    torpor_cbor_put_head(&writer, TORPOR_CBOR_UINT, publication->counter);
    torpor_cbor_put_head(&writer, TORPOR_CBOR_UINT, publication->received);
    torpor_cbor_put_raw(&writer, publication->object.data, publication->object.len);
    if (writer.failed || !latest) {
        return writer.failed ? -ENOBUFS : 0;
    }
    return _put(store, publication->slot, TORPOR_BROKER_ITEMS + publication->place, stored,
                writer.len);
}

static int _latest(void *store, torpor_publication_t *publication, uint8_t *buf, size_t size)
{
    int len = _get(store, publication->slot, TORPOR_BROKER_ITEMS + publication->place, buf, size);

    if (len < 0) {
        return len;
    }
    torpor_cbor_reader_t reader = torpor_cbor_reader(buf, (size_t)len);
    publication->counter = torpor_cbor_get_uint(&reader, UINT64_MAX);
    publication->received = torpor_cbor_get_uint(&reader, UINT64_MAX);
    publication->object = (torpor_bytes_t){ reader.next, reader.left };
    return reader.failed ? -EBADMSG : 0;
}

static int _drop(void *store, uint32_t slot, uint8_t place)
{
    return _put(store, slot, TORPOR_BROKER_ITEMS + place, NULL, 0);
}

static int _commit(void *store)
{
    (void)store;
    return 0;
}

torpor_broker_storage_t torpor_broker_flash_storage(torpor_store_t *store)
{
    return (torpor_broker_storage_t){
        .get = _get,
        .put = _put,
        .append = _append,
        .latest = _latest,
        .drop = _drop,
        .commit = _commit,
        .context = store,
    };
}
