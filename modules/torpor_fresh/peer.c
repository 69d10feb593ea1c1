/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>

#include "torpor/fresh/number.h"
#include "torpor/fresh/peer.h"

#define ALL_SEEN UINT64_MAX

int torpor_peer_open(torpor_fresh_peer_t *peer, torpor_store_t *store, uint16_t key,
                     const torpor_peer_policy_t *policy)
{
    /* Flash does not say which late numbers had arrived, so all count as seen. */
    *peer = (torpor_fresh_peer_t){
        .highest = UINT64_MAX, .seen = ALL_SEEN, .store = store, .policy = policy, .key = key
    };
    if (policy->window > TORPOR_PEER_WINDOW_MAX) {
        return -EINVAL;
    }
    if (!store) {
        peer->highest = 0;
        return 0;
    }
    return torpor_number_load(store, key, &peer->highest);
}

torpor_verdict_t torpor_peer_check(const torpor_fresh_peer_t *peer, uint64_t number)
{
    uint64_t behind = peer->highest - number;

    if (number < peer->highest && behind < peer->policy->window &&
        behind < TORPOR_PEER_WINDOW_MAX) {
        return (peer->seen >> behind) & 1 ? TORPOR_DUPLICATE : TORPOR_FRESH;
    }
    return torpor_fresh_order(peer->highest, number, peer->policy->max_jump);
}

static int _advance(torpor_fresh_peer_t *peer, uint64_t number)
{
    uint64_t jump = number - peer->highest;

    if (jump <= peer->covered) {
        peer->covered -= jump;
    }
    else if (peer->store) {
        uint64_t room = UINT64_MAX - number;
        uint16_t reserve = room < peer->policy->reserve ? room : peer->policy->reserve;
        int result =
            torpor_number_save(peer->store, peer->key, TORPOR_RECORD_PEER, number + reserve);
        if (result < 0) {
            return result;
        }
        peer->covered = reserve;
    }
    peer->seen = jump < TORPOR_PEER_WINDOW_MAX ? peer->seen << jump : 0;
    peer->highest = number;
    return 0;
}

int torpor_peer_accept(torpor_fresh_peer_t *peer, uint64_t number)
{
    if (torpor_peer_check(peer, number) != TORPOR_FRESH) {
        return -EALREADY;
    }
    int result = number > peer->highest ? _advance(peer, number) : 0;
    if (result == 0) {
        peer->seen |= UINT64_C(1) << (peer->highest - number);
    }
    return result;
}

int torpor_peer_resynchronise(torpor_fresh_peer_t *peer, uint64_t number)
{
    int result = number > peer->highest ? _advance(peer, number) : 0;

    if (result == 0 && peer->highest - number < TORPOR_PEER_WINDOW_MAX) {
        peer->seen |= ALL_SEEN << (peer->highest - number);
    }
    return result;
}

void torpor_peer_rewind(torpor_fresh_peer_t *peer, uint64_t number)
{
    peer->covered = (uint16_t)(peer->highest - number);
    peer->highest = number;
}
