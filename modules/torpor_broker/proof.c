/*
 * SPDX-License-Identifier: MIT
 */

/*
 * Verifies an address by two pings with random IDs, which nearly every CoAP client answers with a
 * reset. One wrong ID ends the attempt, so a blind guess succeeds about once in 2^32 attempts.
 */

#include <string.h>

#include "internal.h"

/* Four pings are 16 bytes. The shortest request that starts them, GET /ps, has 7. */
#define RETRANSMITS   3
#define FIRST_WAIT_MS 300
#define HELD_MAX      4
#define HELD_SECONDS  10

enum {
    FREE,
    MUTE,
    FIRST_PING,
    SECOND_PING
};

static torpor_broker_proof_t *_find(torpor_broker_t *broker, const torpor_endpoint_t *endpoint)
{
    for (size_t i = 0; i < TORPOR_COUNT(broker->proofs); i++) {
        if (broker->proofs[i].state != FREE &&
            memcmp(&broker->proofs[i].endpoint, endpoint, sizeof(*endpoint)) == 0) {
            return &broker->proofs[i];
        }
    }
    return NULL;
}

static void _ping(torpor_broker_t *broker, const torpor_broker_proof_t *proof)
{
    torpor_coap_t ping = { .code = TORPOR_COAP_EMPTY };

    torpor_coap_set_header(&ping, TORPOR_COAP_CON, proof->ping.id);
    torpor_broker_send(broker, &proof->endpoint, proof->link, &ping);
}

static void _enter(torpor_broker_t *broker, torpor_broker_proof_t *proof, uint8_t state)
{
    bool was_pinging = proof->state >= FIRST_PING;

    proof->answered = proof->ping.id;
    while (state >= FIRST_PING && proof->ping.id == proof->answered) {
        state = torpor_rng_read(broker->config->rng, &proof->ping.id, sizeof(proof->ping.id)) < 0 ?
                    FREE :
                    state;
    }
    proof->state = state;
    if (was_pinging != (state >= FIRST_PING)) {
        broker->proving = was_pinging ? broker->proving - 1 : broker->proving + 1;
        torpor_broker_hold(broker, proof->link, !was_pinging);
    }
    if (state >= FIRST_PING) {
        torpor_coap_pending_start(&proof->ping, RETRANSMITS, FIRST_WAIT_MS,
                                  (uint32_t)broker->now.ms);
        _ping(broker, proof);
    }
}

/* A free entry, or else one of a client that answers no pings */
static torpor_broker_proof_t *_spare(torpor_broker_t *broker)
{
    torpor_broker_proof_t *best = broker->proofs;

    for (size_t i = 1; i < TORPOR_COUNT(broker->proofs) && best->state != FREE; i++) {
        best = broker->proofs[i].state < best->state ? &broker->proofs[i] : best;
    }
    return best->state < FIRST_PING ? best : NULL;
}

static torpor_shelf_key_t _key(const torpor_endpoint_t *from, unsigned number)
{
    return (torpor_shelf_key_t){ *from, KEPT_REQUEST << 2, number % HELD_MAX };
}

bool torpor_proof_start(torpor_broker_t *broker, const torpor_broker_peer_t *peer,
                        const torpor_coap_t *request)
{
    torpor_broker_proof_t *proof = _find(broker, &peer->endpoint);
    torpor_shelf_key_t key = _key(&peer->endpoint, request->id);

    if (proof && proof->state == MUTE) {
        proof->state = FREE;
        return false;
    }
    if (!proof && (proof = _spare(broker))) {
        proof->endpoint = peer->endpoint;
        proof->link = peer->link;
        _enter(broker, proof, FIRST_PING);
    }
    if (!proof || proof->state == FREE) {
        return false;
    }
    /* Without room, the client's own retransmission gets the answer. */
    torpor_shelf_keep(&broker->transfers, &key, request, now_seconds(broker) + HELD_SECONDS);
    return true;
}

bool torpor_proof_take(torpor_broker_t *broker, const torpor_endpoint_t *from, uint16_t id)
{
    torpor_broker_proof_t *proof = broker->proving > 0 ? _find(broker, from) : NULL;

    if (!proof || proof->state == MUTE || (proof->state == SECOND_PING && id == proof->answered)) {
        return false;
    }
    bool right = id == proof->ping.id;
    bool proven = right && proof->state == SECOND_PING;
    _enter(broker, proof, right && !proven ? SECOND_PING : FREE);
    if (proven) {
        torpor_broker_trust(broker, from);
    }
    return proven;
}

bool torpor_proof_release(torpor_broker_t *broker, const torpor_endpoint_t *from,
                          torpor_coap_t *request)
{
    for (unsigned number = 0; number < HELD_MAX; number++) {
        torpor_shelf_key_t key = _key(from, number);

        if (torpor_shelf_recall(&broker->transfers, &key, request, now_seconds(broker))) {
            /* It expires in place, since the request points into it. */
            size_t len = torpor_shelf_get(&broker->transfers, &key, now_seconds(broker)).len;
            torpor_shelf_reserve(&broker->transfers, &key, len, 0);
            return true;
        }
    }
    return false;
}

uint32_t torpor_proof_poll(torpor_broker_t *broker)
{
    uint32_t least = UINT32_MAX;

    for (size_t i = 0; i < TORPOR_COUNT(broker->proofs) && broker->proving > 0; i++) {
        torpor_broker_proof_t *proof = &broker->proofs[i];
        if (proof->state < FIRST_PING) {
            continue;
        }
        int32_t wait = torpor_coap_pending_poll(&proof->ping, (uint32_t)broker->now.ms);
        if (wait < 0) {
            _enter(broker, proof, proof->state == FIRST_PING ? MUTE : FREE);
            continue;
        }
        if (wait == 0) {
            _ping(broker, proof);
        }
        uint32_t left = torpor_time_left((uint32_t)broker->now.ms, proof->ping.due);
        least = left < least ? left : least;
    }
    return least;
}
