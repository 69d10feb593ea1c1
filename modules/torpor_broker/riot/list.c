/*
 * SPDX-License-Identifier: MIT
 */

/* The operator's list: one record for each entry. */

#include <errno.h>
#include <stddef.h>
#include <string.h>

#include "internal.h"
#include "torpor/store/keys.h"

#define VERSION   1
#define FIRST_KEY ((int32_t)TORPOR_KEYS_BROKER + 0x80)
#define END_KEY   (FIRST_KEY + TORPOR_BROKER_LIST_MAX)

int32_t torpor_list_next(int32_t after, torpor_list_entry_t *entry)
{
    int32_t key = torpor_store_next(torpor_store_system(), after ? after + 1 : FIRST_KEY);

    if (key < 0 || key >= END_KEY) {
        return key < 0 ? key : -ENOENT;
    }
    int len = torpor_store_get(torpor_store_system(), key, entry, sizeof(*entry));
    bool known = len == offsetof(torpor_list_entry_t, version) ||
                 (len == sizeof(*entry) && entry->version == VERSION);
    return known ? key : len < 0 ? len : -EBADMSG;
}

/* `unused` receives a key without an entry, or END_KEY. */
static int32_t _find(const uint8_t *identity, torpor_list_entry_t *entry, int32_t *unused)
{
    int32_t key = 0;

    *unused = FIRST_KEY;
    while ((key = torpor_list_next(key, entry)) >= 0 &&
           memcmp(entry->identity, identity, TORPOR_IDENTITY_SIZE) != 0) {
        *unused += key == *unused;
    }
    return key;
}

torpor_listing_t torpor_list_lookup(void *context, const uint8_t identity[TORPOR_IDENTITY_SIZE])
{
    torpor_list_entry_t entry;
    int32_t unused;

    /* A list that cannot be read must not count as a revocation, which deletes. */
    (void)context;
    return _find(identity, &entry, &unused) < 0 ? TORPOR_UNLISTED : entry.listing;
}

static int _write(const uint8_t *identity, torpor_listing_t listing)
{
    torpor_list_entry_t entry;
    int32_t unused;
    int32_t key = _find(identity, &entry, &unused);

    if (key < 0 && key != -ENOENT) {
        return key;
    }
    if (listing == TORPOR_UNLISTED) {
        return key < 0 ? 0 : torpor_store_delete(torpor_store_system(), key);
    }
    if (key < 0 && unused == END_KEY) {
        return -ENOSPC;
    }
    entry.version = VERSION;
    entry.listing = listing;
    memcpy(entry.identity, identity, TORPOR_IDENTITY_SIZE);
    return torpor_store_put(torpor_store_system(), key < 0 ? unused : key, &entry, sizeof(entry));
}

int torpor_broker_list(const uint8_t identity[TORPOR_IDENTITY_SIZE], torpor_listing_t listing)
{
    torpor_broker_t *broker;
    int result = torpor_broker_acquire(&broker);

    if (result == 0) {
        result = _write(identity, listing);
        result = result < 0 ? result : torpor_broker_review(broker);
        torpor_broker_release();
    }
    return result;
}
