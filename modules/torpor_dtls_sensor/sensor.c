/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "torpor/crypto.h"
#include "torpor/dtls_sensor.h"

#define HELLO_SIZE_MIN offsetof(torpor_dtls_hello_t, name)
#define TERMS_SIZE_MIN offsetof(torpor_dtls_terms_t, name)
#define WITH_TERMS     TORPOR_HAS(MODULE_TORPOR_DTLS_SENSOR_TERMS)

/* What either kind of hello says. */
typedef struct {
    const torpor_dtls_ticket_t *ticket;
    uint32_t expiry;
    const char *name;
    size_t len; /* of the name, and of any rights after it */
    size_t rights_len;
} greeting_t;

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
                                           const greeting_t *greeting,
                                           torpor_dtls_ticket_secret_t *secret)
{
    const torpor_dtls_ticket_t *ticket = greeting->ticket;

    if (!torpor_dtls_ticket_derive_until(ops->cipher, secret, sensor->key, ticket,
                                         greeting->expiry) ||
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
#if WITH_TERMS
    if (greeting->expiry != 0 && (sensor->hour == 0 || sensor->hour >= greeting->expiry)) {
        return TORPOR_DTLS_EXPIRED_TICKET;
    }
#endif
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
                                       const greeting_t *greeting, torpor_dtls_answer_t *answer)
{
    torpor_dtls_ticket_secret_t secret;
    torpor_dtls_outcome_t outcome = _check_ticket(sensor, ops, context, greeting, &secret);

    torpor_wipe(&secret, sizeof(secret));
    if (outcome != TORPOR_DTLS_ANSWERED) {
        return outcome;
    }
    if (!sensor->challenged && !_next_challenge(sensor, ops)) {
        return TORPOR_DTLS_NOT_READY;
    }
    sensor->challenged = true;

    /* Anyone can have written this name. The install's tag decides whether the gateway did. */
    memcpy(sensor->binding.name, greeting->name, greeting->len);
    sensor->binding.name[greeting->len - greeting->rights_len - (greeting->rights_len > 0)] = '\0';
#if WITH_TERMS
    sensor->rights_len = (uint8_t)greeting->rights_len;
#endif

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
#if WITH_TERMS
    torpor_dtls_bind_rights(&ccm, sensor->rights_len);
#endif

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

static bool _read_terms(greeting_t *greeting, const torpor_dtls_terms_t *terms, size_t len)
{
    const char *end = memchr(terms->name, '\0', len);
    size_t name_len = end ? (size_t)(end - terms->name) : len;

    *greeting = (greeting_t){ &terms->ticket, torpor_be_get(terms->expiry, sizeof(terms->expiry)),
                              terms->name, len, end ? len - name_len - 1 : 0 };
    return name_len <= TORPOR_DTLS_NAME_MAX && greeting->rights_len <= TORPOR_DTLS_RIGHTS_MAX &&
           (!end || greeting->rights_len > 0);
}

/* Firmware that cannot enforce terms takes no hello that has them. */
static bool _read_greeting(greeting_t *greeting, const uint8_t *data, size_t len)
{
    if (len >= HELLO_SIZE_MIN && len <= sizeof(torpor_dtls_hello_t) &&
        data[0] == TORPOR_DTLS_HELLO) {
        const torpor_dtls_hello_t *hello = (const torpor_dtls_hello_t *)data;
        *greeting = (greeting_t){ &hello->ticket, 0, hello->name, len - HELLO_SIZE_MIN, 0 };
        return true;
    }
    return WITH_TERMS && len >= TERMS_SIZE_MIN && data[0] == TORPOR_DTLS_TERMS &&
           _read_terms(greeting, (const torpor_dtls_terms_t *)data, len - TERMS_SIZE_MIN);
}

torpor_dtls_outcome_t torpor_dtls_sensor_receive(torpor_dtls_sensor_t *sensor,
                                                 const torpor_dtls_sensor_ops_t *ops, void *context,
                                                 const torpor_dtls_endpoint_t *peer,
                                                 const uint8_t *data, size_t len,
                                                 torpor_dtls_answer_t *answer)
{
    greeting_t greeting;

    if (!sensor->has_key) {
        return TORPOR_DTLS_NOT_READY;
    }
    if (_read_greeting(&greeting, data, len)) {
        return _on_hello(sensor, ops, context, &greeting, answer);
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
#if WITH_TERMS
        [TORPOR_DTLS_EXPIRED_TICKET] = "expired ticket, or the clock is not set",
#endif
    };
    return names[outcome];
}

void torpor_dtls_lease_start(torpor_dtls_lease_t *lease, const torpor_dtls_sensor_t *sensor,
                             uint32_t now_ms)
{
    lease->used_ms = now_ms;
    lease->generation = sensor->generation;
    memcpy(lease->name, sensor->binding.name, sizeof(lease->name));
#if WITH_TERMS
    lease->rights_len = sensor->rights_len;
    memcpy(lease->rights, sensor->binding.name + strlen(lease->name) + 1, lease->rights_len);
#endif
}
