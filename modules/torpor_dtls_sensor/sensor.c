/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "torpor/crypto.h"
#include "torpor/dtls_sensor.h"

#define HELLO_SIZE_MIN offsetof(torpor_dtls_hello_t, name)

void torpor_dtls_sensor_init(torpor_dtls_sensor_t *sensor, const uint8_t key[TORPOR_DTLS_KEY_SIZE],
                             uint32_t generation, const uint8_t seed[TORPOR_DTLS_CHALLENGE_SIZE])
{
    memset(sensor, 0, sizeof(*sensor));
    memcpy(sensor->binding.challenge, seed, sizeof(sensor->binding.challenge));
    memcpy(sensor->key, key, sizeof(sensor->key));
    sensor->generation = generation;
    sensor->has_key = true;
}

static torpor_dtls_outcome_t _check_ticket(torpor_dtls_sensor_t *sensor,
                                           const torpor_dtls_sensor_ops_t *ops, void *context,
                                           const torpor_dtls_ticket_t *ticket,
                                           torpor_dtls_ticket_secret_t *secret)
{
    if (!torpor_dtls_ticket_derive(ops->cipher, secret, sensor->key, ticket) ||
        !torpor_equal(secret->tag, ticket->tag, sizeof(secret->tag))) {
        return TORPOR_DTLS_FORGED_TICKET;
    }

    uint32_t generation = torpor_be_get(ticket->generation, 4);
    if (generation < sensor->generation) {
        return TORPOR_DTLS_REVOKED_TICKET;
    }
    if (generation > sensor->generation && !ops->remember(context, generation)) {
        return TORPOR_DTLS_NOT_READY;
    }
    sensor->generation = generation;
    memcpy(sensor->ticket_key, secret->key, sizeof(sensor->ticket_key));
    return TORPOR_DTLS_ANSWERED;
}

/* Each challenge is a tag over the one before. That is as unpredictable as the generator, at two
 * AES blocks in place of a dozen SHA-256 blocks. */
static bool _next_challenge(torpor_dtls_sensor_t *sensor, const torpor_dtls_sensor_ops_t *ops)
{
    torpor_dtls_ccm_t ccm = { .key = sensor->key,
                              .nonce = { TORPOR_DTLS_CHALLENGE },
                              .text = sensor->binding.challenge };

    memcpy(&ccm.nonce[1], sensor->binding.challenge, sizeof(sensor->binding.challenge));
    return ops->cipher(&ccm, false);
}

static torpor_dtls_outcome_t _on_hello(torpor_dtls_sensor_t *sensor,
                                       const torpor_dtls_sensor_ops_t *ops, void *context,
                                       const torpor_dtls_hello_t *hello, size_t name_len,
                                       torpor_dtls_answer_t *answer)
{
    torpor_dtls_ticket_secret_t secret;
    torpor_dtls_outcome_t outcome = _check_ticket(sensor, ops, context, &hello->ticket, &secret);

    torpor_wipe(&secret, sizeof(secret));
    if (outcome != TORPOR_DTLS_ANSWERED) {
        return outcome;
    }
    if (!sensor->challenged && !_next_challenge(sensor, ops)) {
        return TORPOR_DTLS_NOT_READY;
    }
    sensor->challenged = true;

    /* Anyone can have written this name. The install's tag decides whether the gateway did. */
    memcpy(sensor->binding.name, hello->name, name_len);
    sensor->binding.name[name_len] = '\0';

    answer->type = TORPOR_DTLS_CHALLENGE;
    memcpy(answer->value, sensor->binding.challenge, sizeof(answer->value));
    return TORPOR_DTLS_ANSWERED;
}

static bool _take_install(torpor_dtls_sensor_t *sensor, const torpor_dtls_sensor_ops_t *ops,
                          void *context, const uint8_t *sealed)
{
    torpor_dtls_install_t install;
    torpor_dtls_ccm_t ccm;

    memcpy(&install, sealed, sizeof(install));
    torpor_dtls_install_ccm(&ccm, &install, sensor->ticket_key, &sensor->binding);

    bool valid = sensor->challenged && ops->cipher(&ccm, true);
    if (valid) {
        sensor->challenged = false;
        memcpy(&sensor->last_install, sealed, sizeof(install));
        sensor->last_answer.type = ops->install(context, &install.session);
        torpor_dtls_answer(&ccm, &sensor->last_answer);
        ops->cipher(&ccm, false);
    }
    torpor_wipe(&install, sizeof(install));
    return valid;
}

torpor_dtls_outcome_t torpor_dtls_sensor_receive(torpor_dtls_sensor_t *sensor,
                                                 const torpor_dtls_sensor_ops_t *ops, void *context,
                                                 const torpor_dtls_endpoint_t *peer,
                                                 const uint8_t *data, size_t len,
                                                 torpor_dtls_answer_t *answer)
{
    if (!sensor->has_key) {
        return TORPOR_DTLS_NOT_READY;
    }
    if (len >= HELLO_SIZE_MIN && len <= sizeof(torpor_dtls_hello_t) &&
        data[0] == TORPOR_DTLS_HELLO) {
        return _on_hello(sensor, ops, context, (const torpor_dtls_hello_t *)data,
                         len - HELLO_SIZE_MIN, answer);
    }
    if (len != sizeof(torpor_dtls_install_t) || data[0] != TORPOR_DTLS_INSTALL) {
        return TORPOR_DTLS_MALFORMED;
    }

    /* A duplicate gets the same bytes again and reaches no session. */
    bool duplicate = memcmp(&sensor->last_install, data, len) == 0;
    sensor->binding.peer = *peer;
    if (!duplicate && !_take_install(sensor, ops, context, data)) {
        return TORPOR_DTLS_STALE_INSTALL;
    }
    *answer = sensor->last_answer;
    return TORPOR_DTLS_ANSWERED;
}

const char *torpor_dtls_outcome_name(torpor_dtls_outcome_t outcome)
{
    static const char *const names[] = {
        [TORPOR_DTLS_ANSWERED] = "",
        [TORPOR_DTLS_MALFORMED] = "malformed",
        [TORPOR_DTLS_NOT_READY] = "no key or store",
        [TORPOR_DTLS_FORGED_TICKET] = "forged ticket",
        [TORPOR_DTLS_REVOKED_TICKET] = "revoked ticket",
        [TORPOR_DTLS_STALE_INSTALL] = "replayed or forged install",
    };
    return names[outcome];
}

void torpor_dtls_lease_start(torpor_dtls_lease_t *lease, const torpor_dtls_sensor_t *sensor,
                             uint32_t now_ms)
{
    lease->used_ms = now_ms;
    lease->generation = sensor->generation;
    memcpy(lease->name, sensor->binding.name, sizeof(lease->name));
}
