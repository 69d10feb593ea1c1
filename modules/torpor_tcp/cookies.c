/*
 * SPDX-License-Identifier: MIT
 */

#include "torpor/tcp/cookies.h"
#include "internal.h"
#include "torpor/store/keys.h"

#define RECORD_VERSION 1

/* Behind the version it is a torpor_tcp_cookie_t, but for the byte order of `mss`. */
typedef struct {
    uint8_t version;
    uint8_t len;
    uint8_t failures;
    uint8_t mss[2];
    uint8_t server[TORPOR_TCP_ADDRESS_SIZE];
    uint8_t bytes[TORPOR_TCP_COOKIE_MAX];
} record_t;

_Static_assert(sizeof(record_t) == 1 + sizeof(torpor_tcp_cookie_t), "they are copied whole");

static bool read_record(torpor_store_t *store, size_t index, record_t *record)
{
    return torpor_store_get(store, (uint16_t)(TORPOR_KEYS_TCP + index), record, sizeof(*record)) ==
           (int)sizeof(*record);
}

static bool is_usable(const record_t *record)
{
    return record->version == RECORD_VERSION && record->len <= TORPOR_TCP_COOKIE_MAX &&
           (record->len == 0 || torpor_be_get(record->mss, 2) >= TORPOR_TCP_MSS_MIN);
}

void torpor_tcp_cookies_load(torpor_tcp_t *tcp, torpor_store_t *store)
{
    for (size_t i = 0; i < sizeof(tcp->cookies) / sizeof(tcp->cookies[0]); i++) {
        torpor_tcp_cookie_t *cookie = &tcp->cookies[i];
        record_t record;
        if (read_record(store, i, &record) && is_usable(&record)) {
            memcpy(cookie, (const uint8_t *)&record + 1, sizeof(*cookie));
            cookie->mss = torpor_be_get(record.mss, 2);
        }
    }
}

int torpor_tcp_cookies_save(const torpor_tcp_t *tcp, torpor_store_t *store)
{
    int result = 0;

    for (size_t i = 0; i < sizeof(tcp->cookies) / sizeof(tcp->cookies[0]) && result == 0; i++) {
        const torpor_tcp_cookie_t *cookie = &tcp->cookies[i];
        record_t record;
        record_t stored;
        record.version = RECORD_VERSION;
        memcpy((uint8_t *)&record + 1, cookie, sizeof(*cookie));
        torpor_be_put(record.mss, 2, cookie->mss);
        bool unchanged =
            read_record(store, i, &stored) && memcmp(&stored, &record, sizeof(record)) == 0;
        if (!unchanged && !torpor_tcp_is_unspecified(cookie->server)) {
            result =
                torpor_store_put(store, (uint16_t)(TORPOR_KEYS_TCP + i), &record, sizeof(record));
        }
    }
    return result;
}
