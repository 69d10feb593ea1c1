/*
 * SPDX-License-Identifier: MIT
 */

/* Keeps the gateway supplied with its grant. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "adapter.h"
#include "log.h"
#include "msg.h"
#include "net/sock/async.h"

static uint8_t *_grant;
static size_t _grant_len;
static torpor_dtls_fetch_t _fetch; /* has a buffer while the server is the source */
static sock_udp_t _link;

static void _discard(void *secret, size_t len)
{
    if (secret) {
        torpor_wipe(secret, len);
        free(secret);
    }
}

static void _suspend(torpor_dtls_gateway_t *gateway, const char *cause)
{
    torpor_dtls_gateway_suspend(gateway, cause);
    _discard(_grant, _grant_len);
    _grant = NULL;
    LOG_WARNING("dtls: refusing all DTLS: %s\n", cause);
}

static void _use(torpor_dtls_gateway_t *gateway, uint64_t now, const uint8_t *grant, size_t len)
{
    uint8_t *copy = malloc(len);
    const char *cause = "out of memory";

    if (copy) {
        memcpy(copy, grant, len);
        cause = torpor_dtls_gateway_load(gateway, now, copy, len);
        _discard(_grant, _grant_len);
        _grant = copy;
        _grant_len = len;
    }
    if (cause) {
        _suspend(gateway, cause);
    }
    else {
        LOG_INFO("dtls: policy loaded, sensors: %u\n", (unsigned)gateway->ward_count);
    }
    if (torpor_dtls_gateway_caveat(gateway)) {
        LOG_WARNING("dtls: %s\n", torpor_dtls_gateway_caveat(gateway));
    }
}

static void _open_database(torpor_dtls_gateway_t *gateway, uint64_t now, size_t len)
{
    const size_t size = len + TORPOR_DTLS_GRANT_SIZE(len);
    uint8_t *both = malloc(size);
    torpor_dtls_policy_t database;
    int result = -ENOMEM;

    if (both && torpor_dtls_database_read(both, len) &&
        torpor_dtls_policy_parse(&database, both, len) == 0) {
        result = torpor_dtls_grant(&database, TORPOR_DTLS_LOCAL_GATEWAY, both + len, size - len);
    }
    if (result > 0) {
        _use(gateway, now, both + len, result);
    }
    else {
        _suspend(gateway, both ? "the stored database is damaged" : "out of memory");
    }
    _discard(both, size);
}

static void _on_link(sock_udp_t *sock, sock_async_flags_t flags, void *arg)
{
    msg_t wake = { .type = MSG_LINK };

    (void)sock;
    (void)arg;
    if (flags & SOCK_ASYNC_MSG_RECV) {
        msg_try_send(&wake, torpor_dtls_gateway_pid);
    }
}

static const char *_open_link(const source_record_t *record)
{
    const sock_udp_ep_t local = SOCK_IPV6_EP_ANY;
    sock_udp_ep_t server = { .family = AF_INET6, .port = torpor_be_get(record->server.port, 2) };

    memcpy(server.addr.ipv6, record->server.address, sizeof(server.addr.ipv6));
    if (sock_udp_create(&_link, &local, &server, 0) < 0) {
        return "the server's address is unusable";
    }
    _fetch.buf = malloc(CONFIG_TORPOR_DTLS_GATEWAY_POLICY_SIZE);
    if (!_fetch.buf) {
        sock_udp_close(&_link);
        return "out of memory";
    }
    sock_udp_set_cb(&_link, _on_link, NULL);
    _fetch.size = CONFIG_TORPOR_DTLS_GATEWAY_POLICY_SIZE;
    _fetch.credential = record->credential;
    _fetch.refresh_sec = TORPOR_DTLS_LINK_REFRESH_SEC;
    _fetch.lease_sec = TORPOR_DTLS_LINK_LEASE_SEC;
    return "waiting for the access-control server";
}

void torpor_dtls_source_open(torpor_dtls_gateway_t *gateway, uint64_t now)
{
    source_record_t record;

    if (_fetch.buf) {
        sock_udp_close(&_link);
        _discard(_fetch.buf, _fetch.size);
        torpor_wipe(&_fetch, sizeof(_fetch));
    }
    if (!torpor_dtls_source_read(&record)) {
        _suspend(gateway, "no policy in the store");
    }
    else if (torpor_be_get(record.database_len, 2) > 0) {
        _open_database(gateway, now, torpor_be_get(record.database_len, 2));
    }
    else {
        _suspend(gateway, _open_link(&record));
    }
    torpor_wipe(&record, sizeof(record));
}

uint64_t torpor_dtls_source_poll(torpor_dtls_gateway_t *gateway, uint64_t now)
{
    static torpor_dtls_link_message_t message;

    if (!_fetch.buf) {
        return UINT64_MAX;
    }
    if (sock_udp_recv(&_link, &message, sizeof(message), 0, NULL) == sizeof(message)) {
        int result = torpor_dtls_fetch_receive(&_fetch, now, &message);
        if (result > 0) {
            _use(gateway, now, _fetch.buf, result);
            torpor_wipe(_fetch.buf, result);
        }
        else if (result == -EFBIG) {
            LOG_ERROR("dtls: the grant exceeds CONFIG_TORPOR_DTLS_GATEWAY_POLICY_SIZE\n");
        }
    }
    if (torpor_dtls_fetch_lapsed(&_fetch, now)) {
        _suspend(gateway, "the access-control server is silent, or refuses this gateway");
    }
    if (now >= _fetch.ask_at &&
        torpor_dtls_fetch_request(&_fetch, now, torpor_rng_system(), &message) == 0) {
        sock_udp_send(&_link, &message, sizeof(message), NULL);
    }
    return _fetch.ask_at;
}
