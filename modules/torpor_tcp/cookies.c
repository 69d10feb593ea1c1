/*
 * SPDX-License-Identifier: MIT
 */

#include "torpor/tcp/cookies.h"
#include "internal.h"
#include "torpor/store/keys.h"

#define RECORD_VERSION 1

typedef struct {
    uint8_t version;
    uint8_t len;
    uint8_t failures;
    uint8_t mss[2];
    uint8_t server[TORPOR_TCP_ADDRESS_SIZE];
    uint8_t bytes[TORPOR_TCP_COOKIE_MAX];
} record_t;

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
            cookie->len = record.len;
            cookie->failures = record.failures;
            cookie->mss = torpor_be_get(record.mss, 2);
            memcpy(cookie->server, record.server, sizeof(record.server));
            memcpy(cookie->bytes, record.bytes, sizeof(record.bytes));
        }
    }
}

int torpor_tcp_cookies_save(const torpor_tcp_t *tcp, torpor_store_t *store)
{
    int result = 0;

    for (size_t i = 0; i < sizeof(tcp->cookies) / sizeof(tcp->cookies[0]) && result == 0; i++) {
        const torpor_tcp_cookie_t *cookie = &tcp->cookies[i];
        record_t record = { RECORD_VERSION, cookie->len, cookie->failures, { 0 }, { 0 }, { 0 } };
        record_t stored;
        torpor_be_put(record.mss, 2, cookie->mss);
        memcpy(record.server, cookie->server, sizeof(record.server));
        memcpy(record.bytes, cookie->bytes, sizeof(record.bytes));
        bool unchanged =
            read_record(store, i, &stored) && memcmp(&stored, &record, sizeof(record)) == 0;
        if (!unchanged && !torpor_tcp_is_unspecified(cookie->server)) {
            result =
                torpor_store_put(store, (uint16_t)(TORPOR_KEYS_TCP + i), &record, sizeof(record));
        }
    }
    return result;
}
