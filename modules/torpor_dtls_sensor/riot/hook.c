/*
 * SPDX-License-Identifier: MIT
 */

/* Puts handed-over sessions into tinydtls. hook/sock_dtls_types.h routes the calls here. */

#include <string.h>

#include "log.h"
#include "rmutex.h"
#include "terms.h"
#include "torpor/base/riot.h"
#include "torpor/crypto/rng.h"
#include "torpor/dtls_sensor/sock.h"
#include "ztimer.h"

#if IS_USED(MODULE_DSM)
#  include "net/dsm.h"
#endif

#ifndef dtls_handle_message
#  error "riot/hook must come before the tinydtls package on the include path"
#endif
#undef dtls_handle_message
#undef dtls_connect
#undef dtls_get_peer

#if !defined(DTLS_PEERS_NOHASH) || !defined(SOCK_HAS_IPV6)
#  error "delegated DTLS needs IPv6, and tinydtls as RIOT configures it"
#endif

/* tinydtls zeroes this field in each new peer and uses it only during a handshake. A mark there
 * ends with the peer, however that is freed, so no PSK session can inherit a name. */
#define MARK(peer) ((peer)->optional_handshake_message)
#define DELEGATED  0x70
#define CONNECTING 0x71

/* The first two suites of tinydtls's table, PSK or ECC, have tags of 8 and of 16 bytes. */
#define SUITE_CCM_8 1
#define SUITE_CCM   2

#define CCM_LENGTH_SIZE (15 - TORPOR_DTLS_NONCE_SIZE)

static_assert(MAX_KEYBLOCK_LENGTH == TORPOR_DTLS_KEY_BLOCK_SIZE, "key blocks differ");

typedef struct {
    dtls_context_t *ctx;
    session_t *session;
    dtls_peer_t *installed;
} arrival_t;

extern dtls_peer_t peer_storage_data[DTLS_PEER_MAX];

static torpor_dtls_lease_t _leases[DTLS_PEER_MAX];
static dtls_context_t *_owners[DTLS_PEER_MAX];
static torpor_dtls_sensor_t _sensor;
static bool (*_remember_generation)(uint32_t generation);
/* Guards the sensor, and keeps a session from giving way to another thread as it is taken up. */
static rmutex_t _lock = RMUTEX_INIT;

static torpor_dtls_lease_t *_lease(const dtls_peer_t *peer)
{
    return &_leases[peer - peer_storage_data];
}

static uint32_t _quiet(const dtls_peer_t *peer)
{
    if (MARK(peer) != DELEGATED) {
        return 0;
    }
    return torpor_dtls_lease_quiet(_lease(peer), &_sensor, ztimer_now(ZTIMER_MSEC));
}

/* Sends close_notify, unless the state is DTLS_STATE_CLOSED. */
static void _close(dtls_context_t *ctx, dtls_peer_t *peer)
{
#if IS_USED(MODULE_DSM)
    /* gcoap loses track when one datagram brings it a closure and another event. */
    dsm_remove(ctx->app, &(sock_dtls_session_t){ .dtls_session = peer->session });
#else
    ctx->h->event(ctx, &peer->session, DTLS_ALERT_LEVEL_WARNING, DTLS_ALERT_CLOSE_NOTIFY);
#endif
    dtls_reset_peer(ctx, peer);
}

dtls_peer_t *torpor_dtls_hook_get_peer(dtls_context_t *ctx, const session_t *session)
{
    rmutex_lock(&_lock);
    dtls_peer_t *peer = dtls_get_peer(ctx, session);

    if (peer && _quiet(peer) >= TORPOR_DTLS_IDLE_MS) {
        _close(ctx, peer);
        peer = NULL;
    }
    if (peer) {
        _lease(peer)->used_ms = ztimer_now(ZTIMER_MSEC);
    }
    rmutex_unlock(&_lock);
    return peer;
}

/* All sockets share the table, so any socket's session gives way. Its thread is not using it:
 * each use starts by renewing the lease under the lock. */
static dtls_peer_t *_add_peer(dtls_context_t *ctx, const session_t *session)
{
    dtls_peer_t *peer;

    while (!(peer = dtls_new_peer(session))) {
        uint32_t longest = TORPOR_DTLS_YIELD_MS;
        for (unsigned i = 0; i < DTLS_PEER_MAX; i++) {
            dtls_peer_t *other = &peer_storage_data[i];
            uint32_t quiet = _quiet(other);
            if (quiet >= longest && dtls_get_peer(_owners[i], &other->session) == other) {
                longest = quiet;
                peer = other;
            }
        }
        if (!peer) {
            return NULL;
        }
        _close(_owners[peer - peer_storage_data], peer);
    }
    peer->next = ctx->peers;
    ctx->peers = peer;
    return peer;
}

static uint8_t _install(void *context, const torpor_dtls_session_t *keys)
{
    arrival_t *arrival = context;
    dtls_peer_t *peer = dtls_get_peer(arrival->ctx, arrival->session);
    int mark = peer ? MARK(peer) : 0;

    if (keys->action == TORPOR_DTLS_CLOSE) {
        if (mark == DELEGATED) {
            _close(arrival->ctx, peer);
        }
        return TORPOR_DTLS_ACK;
    }
    if (keys->action == TORPOR_DTLS_AS_CLIENT && mark != CONNECTING) {
        return TORPOR_DTLS_UNWANTED;
    }
    if (peer) {
        peer->state = DTLS_STATE_CLOSED;
        dtls_reset_peer(arrival->ctx, peer);
    }
    peer = _add_peer(arrival->ctx, arrival->session);
    if (!peer) {
        return TORPOR_DTLS_FULL;
    }

    dtls_security_parameters_t *security = dtls_security_params(peer);
    security->cipher_index = keys->tag_size > TORPOR_DTLS_TAG_SIZE ? SUITE_CCM : SUITE_CCM_8;
    security->epoch = 1;
    security->rseq = torpor_be_get(keys->next_sequence, 2);
    memcpy(security->key_block, keys->key_block, sizeof(security->key_block));
    peer->role = keys->action == TORPOR_DTLS_AS_CLIENT ? DTLS_CLIENT : DTLS_SERVER;
    peer->state = DTLS_STATE_CONNECTED;
    MARK(peer) = DELEGATED;
    torpor_dtls_lease_start(_lease(peer), &_sensor, ztimer_now(ZTIMER_MSEC));
    _owners[peer - peer_storage_data] = arrival->ctx;
    if (IS_USED(MODULE_TORPOR_DTLS_SENSOR_TERMS)) {
        torpor_dtls_terms_enforce(arrival->ctx);
    }
    arrival->installed = peer;
    return TORPOR_DTLS_ACK;
}

static bool _cipher(const torpor_dtls_ccm_t *ccm, bool open)
{
    const dtls_ccm_params_t params = { ccm->nonce, TORPOR_DTLS_TAG_SIZE, CCM_LENGTH_SIZE };
    size_t len = ccm->len + (open ? TORPOR_DTLS_TAG_SIZE : 0);

    return (open ? dtls_decrypt_params : dtls_encrypt_params)(&params, ccm->text, len, ccm->text,
                                                              ccm->key, TORPOR_DTLS_KEY_SIZE,
                                                              ccm->aad, ccm->aad_len) >= 0;
}

static bool _remember(void *context, uint32_t generation)
{
    (void)context;
    return _remember_generation(generation);
}

static void _on_handover(dtls_context_t *ctx, session_t *session, const uint8_t *data, size_t len)
{
    static const torpor_dtls_sensor_ops_t ops = { _cipher, _remember, _install };
    arrival_t arrival = { ctx, session, NULL };
    torpor_dtls_endpoint_t source;
    torpor_dtls_answer_t answer;

    memcpy(source.address, &session->addr.ipv6, sizeof(source.address));
    torpor_be_put(source.port, 2, session->addr.port);

    rmutex_lock(&_lock);
#if IS_USED(MODULE_TORPOR_DTLS_SENSOR_TERMS)
    _sensor.hour = torpor_dtls_terms_hour();
#endif
    torpor_dtls_outcome_t outcome =
        torpor_dtls_sensor_receive(&_sensor, &ops, &arrival, &source, data, len, &answer);
    rmutex_unlock(&_lock);

    if (outcome != TORPOR_DTLS_ANSWERED) {
        LOG_WARNING("dtls: refused: %s\n", torpor_dtls_outcome_name(outcome));
        return;
    }
    ctx->h->write(ctx, session, (uint8_t *)&answer, sizeof(answer));
    if (arrival.installed) {
        ctx->h->event(ctx, &arrival.installed->session, 0, DTLS_EVENT_CONNECTED);
    }
}

int torpor_dtls_hook_handle_message(dtls_context_t *ctx, session_t *session, uint8 *msg, int len)
{
    if (torpor_dtls_is_handover(msg, len)) {
        _on_handover(ctx, session, msg, len);
        return 0;
    }
    /* A peer that waits for the gateway has no handshake that tinydtls could continue. */
    dtls_peer_t *peer = torpor_dtls_hook_get_peer(ctx, session);
    return peer && MARK(peer) == CONNECTING ? 0 : dtls_handle_message(ctx, session, msg, len);
}

__attribute__((weak)) bool torpor_dtls_delegates(sock_dtls_t *sock, const sock_udp_ep_t *remote)
{
    credman_credential_t credential;

    (void)remote;
    for (unsigned i = 0; i < sock->tags_len; i++) {
        if (credman_get(&credential, sock->tags[i], CREDMAN_TYPE_PSK) == CREDMAN_OK) {
            return false;
        }
    }
    return true;
}

int torpor_dtls_hook_connect(dtls_context_t *ctx, const session_t *session)
{
    dtls_peer_t *peer = torpor_dtls_hook_get_peer(ctx, session);
    uint8_t request = TORPOR_DTLS_CONNECT;
    sock_udp_ep_t remote;

    if (peer && dtls_peer_is_connected(peer)) {
        return 0;
    }
    sock_dtls_session_get_udp_ep((const sock_dtls_session_t *)session, &remote);
    if (!torpor_dtls_delegates(ctx->app, &remote)) {
        return dtls_connect(ctx, session);
    }
    rmutex_lock(&_lock);
    peer = peer ? peer : _add_peer(ctx, session);
    rmutex_unlock(&_lock);
    if (!peer) {
        return -1;
    }
    /* In this state, giving up sends the server no alert. */
    peer->state = DTLS_STATE_CLOSED;
    MARK(peer) = CONNECTING;
    return ctx->h->write(ctx, &peer->session, &request, sizeof(request));
}

const torpor_dtls_lease_t *torpor_dtls_hook_lease(dtls_context_t *ctx, const session_t *session)
{
    const dtls_peer_t *peer = dtls_get_peer(ctx, session);

    return peer && MARK(peer) == DELEGATED ? _lease(peer) : NULL;
}

const char *torpor_dtls_peer_name(sock_dtls_t *sock, const sock_udp_ep_t *remote)
{
    TORPOR_ASSERT_THREAD();
    sock_dtls_session_t session;

    sock_dtls_session_set_udp_ep(&session, remote);
    const torpor_dtls_lease_t *lease =
        torpor_dtls_hook_lease(sock->dtls_ctx, &session.dtls_session);
    return lease ? lease->name : NULL;
}

int torpor_dtls_start(const uint8_t key[TORPOR_DTLS_KEY_SIZE], uint32_t generation,
                      bool (*remember)(uint32_t generation))
{
    TORPOR_ASSERT_THREAD();
    uint8_t seed[TORPOR_DTLS_CHALLENGE_SIZE];
    int result = torpor_rng_read(torpor_rng_system(), seed, sizeof(seed));

    if (result == 0) {
        rmutex_lock(&_lock);
        /* With ztimer_ondemand the clock stops while nobody holds it, and no session would age. */
        if (!_sensor.has_key) {
            ztimer_acquire(ZTIMER_MSEC);
        }
        torpor_dtls_sensor_init(&_sensor, key, generation, seed);
        _remember_generation = remember;
        rmutex_unlock(&_lock);
    }
    return result;
}
