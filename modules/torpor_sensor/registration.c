/*
 * SPDX-License-Identifier: MIT
 */

/* The stored form of a registration: a version, then its members. */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"

#define VERSION     1
#define RECORD_SIZE 85

/* The first release wrote neither the version nor the last member. No version may have this size. */
#define UNVERSIONED_SIZE 83
/* It noted a reading without a copy by clearing the hash that starts here. */
#define DESCRIBED_AT 65

#define MEMBER(name, size) { offsetof(torpor_registration_t, name), size }

static const struct {
    uint8_t offset;
    uint8_t size;
} _members[] = {
    MEMBER(pin, 16),      MEMBER(keys.to_broker, 16), MEMBER(keys.to_sensor, 32),
    MEMBER(described, 8), MEMBER(interval, 4),        MEMBER(alias, 6),
    MEMBER(misses, 1),    MEMBER(uncopied, 1),
};

int torpor_registration_load(torpor_store_t *store, torpor_registration_t *registration)
{
    uint8_t record[RECORD_SIZE] = { 0 };
    int len = torpor_store_get(store, RECORD_REGISTRATION, record, sizeof(record));
    const uint8_t *next = record + (len == RECORD_SIZE);
    bool known = len == UNVERSIONED_SIZE || (len == RECORD_SIZE && record[0] == VERSION);

    for (size_t i = 0; known && i < TORPOR_COUNT(_members); next += _members[i++].size) {
        memcpy((uint8_t *)registration + _members[i].offset, next, _members[i].size);
    }
    registration->unversioned = len == UNVERSIONED_SIZE;
    registration->alias[TORPOR_ALIAS_MAX] = '\0';
    torpor_wipe(record, sizeof(record));
    return known || len == -ENOENT ? 0 : len >= 0 || len == -ENOBUFS ? -EBADMSG : len;
}

int torpor_registration_save(torpor_store_t *store, const torpor_registration_t *registration)
{
    uint8_t record[RECORD_SIZE] = { VERSION };
    uint8_t *next = record + 1;

    for (size_t i = 0; i < TORPOR_COUNT(_members); next += _members[i++].size) {
        memcpy(next, (const uint8_t *)registration + _members[i].offset, _members[i].size);
    }
    bool old = registration->unversioned;
    if (WITH_BACKLOG && old && registration->uncopied) {
        memset(record + DESCRIBED_AT, 0, sizeof(registration->described));
    }
    int result = torpor_store_put(store, RECORD_REGISTRATION, record + old,
                                  old ? UNVERSIONED_SIZE : RECORD_SIZE);
    torpor_wipe(record, sizeof(record));
    return result;
}
