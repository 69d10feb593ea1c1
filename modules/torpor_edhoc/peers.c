/*
 * SPDX-License-Identifier: MIT
 */

/* The peers that this end trusts. They stay in the store, and take no RAM. */

#include <errno.h>
#include <string.h>

#include "internal.h"

int torpor_edhoc_next_peer(torpor_edhoc_t *edhoc, unsigned from, torpor_edhoc_peer_t *peer)
{
    int32_t key = torpor_store_next(store_of(edhoc), RECORD_PEERS + from);

    if (key < 0 || key >= (int32_t)(RECORD_PEERS + TORPOR_EDHOC_PEERS_MAX)) {
        return key < 0 ? (int)key : -ENOENT;
    }
    int result = torpor_edhoc_read(edhoc, (uint16_t)key, peer, &peer->trusted);
    return result < 0 ? result : (int)(key - RECORD_PEERS);
}

bool torpor_edhoc_reaches(void *state, const torpor_endpoint_t *server)
{
    torpor_edhoc_peer_t peer;
    int place = 0;

    for (; (place = torpor_edhoc_next_peer(state, (unsigned)place, &peer)) >= 0; place++) {
        if (torpor_oscore_same_endpoint(&peer.peer.server, server)) {
            return true;
        }
    }
    /* An unreadable store must not let a request leave in the clear. */
    return place != -ENOENT;
}

/* Also ends a handshake that has already accepted the peer. */
static int _forget_contexts(torpor_edhoc_t *edhoc, const char *name)
{
    torpor_oscore_exchange_t *exchange = edhoc->exchange;
    int result = torpor_oscore_remove(edhoc->oscore, name);

    if (exchange && exchange->context == &edhoc->pending) {
        exchange->role = 0;
    }
    return result == -ENOENT ? 0 : result;
}

static int _check(torpor_edhoc_peer_t *peer)
{
    if (!peer->peer.name[0] || peer->peer.name[TORPOR_OSCORE_NAME_MAX]) {
        return -EINVAL;
    }
    if (peer->trusted.len == TORPOR_EDHOC_IDENTITY_SIZE) {
        peer->trusted.curve = peer->trusted.x_at = peer->trusted.kid_at = peer->trusted.kid_len = 0;
        return WITH_VOUCHERS ? 0 : -ENOTSUP;
    }
    return torpor_edhoc_index(&peer->trusted);
}

int torpor_edhoc_add_peer(torpor_edhoc_t *edhoc, torpor_edhoc_peer_t *peer)
{
    torpor_edhoc_peer_t held;
    int vacant = 0;
    int own = -1;
    int place = _check(peer);

    if (place < 0) {
        return place;
    }
    for (; (place = torpor_edhoc_next_peer(edhoc, (unsigned)place, &held)) >= 0; place++) {
        bool named = strcmp(held.peer.name, peer->peer.name) == 0;
        bool trusted =
            torpor_bytes_equal(bytes_of(&held.trusted), peer->trusted.bytes, peer->trusted.len);
        bool placed = torpor_oscore_same_endpoint(&held.peer.server, &peer->peer.server);
        if (named ? trusted && placed : trusted || (placed && held.peer.server.port)) {
            return named ? 0 : -EEXIST;
        }
        own = named ? place : own;
        vacant += place == vacant;
    }
    if (place != -ENOENT || (own < 0 && vacant == TORPOR_EDHOC_PEERS_MAX)) {
        return place != -ENOENT ? place : -ENOMEM;
    }
    int result = _forget_contexts(edhoc, peer->peer.name);
    return result < 0 ? result :
                        torpor_edhoc_write(edhoc, RECORD_PEERS + (own < 0 ? vacant : own), peer,
                                           &peer->trusted);
}

int torpor_edhoc_remove_peer(torpor_edhoc_t *edhoc, const char *name)
{
    torpor_edhoc_peer_t held;
    int place = 0;

    for (; (place = torpor_edhoc_next_peer(edhoc, (unsigned)place, &held)) >= 0; place++) {
        if (strcmp(held.peer.name, name) == 0) {
            int result = _forget_contexts(edhoc, name);
            return result < 0 ? result : torpor_store_delete(store_of(edhoc), RECORD_PEERS + place);
        }
    }
    return place;
}
