/*
 * SPDX-License-Identifier: MIT
 */

/* The policy's source in the store: one record, and a database in pieces behind it. */

#include <errno.h>
#include <string.h>

#include "adapter.h"
#include "msg.h"
#include "torpor/base/riot.h"
#include "torpor/store.h"
#include "torpor/store/keys.h"

#define SOURCE_KEY      (TORPOR_KEYS_DTLS + 0x10)
#define FIRST_PIECE_KEY (TORPOR_KEYS_DTLS + 0x20)
#define PIECE_SIZE      512
#define PIECES_MAX      ((UINT16_MAX + 1) / PIECE_SIZE)
#define RECORD_VERSION  1

static size_t _piece_len(size_t len, size_t offset)
{
    return len - offset < PIECE_SIZE ? len - offset : PIECE_SIZE;
}

bool torpor_dtls_source_read(source_record_t *record)
{
    torpor_store_t *store = torpor_store_system();

    return store &&
           torpor_store_get(store, SOURCE_KEY, record, sizeof(*record)) == sizeof(*record) &&
           record->version == RECORD_VERSION;
}

bool torpor_dtls_database_read(uint8_t *database, size_t len)
{
    for (size_t offset = 0; offset < len; offset += PIECE_SIZE) {
        size_t wanted = _piece_len(len, offset);
        if (torpor_store_get(torpor_store_system(), FIRST_PIECE_KEY + offset / PIECE_SIZE,
                             database + offset, wanted) != (int)wanted) {
            return false;
        }
    }
    return true;
}

static int _erase(torpor_store_t *store)
{
    int32_t key;
    int result = 0;

    while (result == 0 && (key = torpor_store_next(store, SOURCE_KEY)) >= 0 &&
           key < (int32_t)(FIRST_PIECE_KEY + PIECES_MAX)) {
        result = torpor_store_delete(store, key);
    }
    return result ? result : torpor_store_purge(store);
}

/* The record goes first and returns last, so a power cut leaves no policy rather than a mixed one. */
static int _save(const source_record_t *record, const uint8_t *database, size_t len)
{
    TORPOR_ASSERT_THREAD();
    torpor_store_t *store = torpor_store_system();
    int result = store ? _erase(store) : -ENODEV;

    for (size_t offset = 0; result == 0 && offset < len; offset += PIECE_SIZE) {
        result = torpor_store_put(store, FIRST_PIECE_KEY + offset / PIECE_SIZE, database + offset,
                                  _piece_len(len, offset));
    }
    result = result ? result : torpor_store_put(store, SOURCE_KEY, record, sizeof(*record));

    msg_t reload = { .type = MSG_RELOAD };
    msg_send(&reload, torpor_dtls_gateway_pid);
    return result;
}

int torpor_dtls_gateway_use_database(const void *database, size_t len)
{
    source_record_t record = { .version = RECORD_VERSION };
    torpor_dtls_policy_t policy;

    if (len > CONFIG_TORPOR_DTLS_GATEWAY_POLICY_SIZE) {
        return -EFBIG;
    }
    if (torpor_dtls_policy_parse(&policy, database, len) != 0 || policy.is_grant) {
        return -EBADMSG;
    }
    torpor_be_put(record.database_len, 2, len);
    return _save(&record, database, len);
}

int torpor_dtls_gateway_use_server(const sock_udp_ep_t *server,
                                   const torpor_dtls_credential_t *credential)
{
    source_record_t record = { .version = RECORD_VERSION, .credential = *credential };

    memcpy(record.server.address, server->addr.ipv6, sizeof(record.server.address));
    torpor_be_put(record.server.port, 2, server->port);

    int result = _save(&record, NULL, 0);
    torpor_wipe(&record, sizeof(record));
    return result;
}
