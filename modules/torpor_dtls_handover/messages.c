/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "torpor/dtls_handover.h"

_Static_assert(sizeof(torpor_dtls_ticket_t) == 16 && sizeof(torpor_dtls_install_t) == 62 &&
                   sizeof(torpor_dtls_answer_t) == 9 && offsetof(torpor_dtls_binding_t, name) == 26,
               "the wire formats have no padding");

/* Sealing zeros gives two independent outputs of AES under the sensor's key: the key stream, which
 * stays secret, and the tag, which travels. The nonce of a ticket never seals anything else. */
bool torpor_dtls_ticket_derive_until(torpor_dtls_cipher_t cipher,
                                     torpor_dtls_ticket_secret_t *secret,
                                     const uint8_t sensor_key[TORPOR_DTLS_KEY_SIZE],
                                     const torpor_dtls_ticket_t *ticket, uint32_t expiry)
{
    torpor_dtls_ccm_t ccm = { .key = sensor_key,
                              .nonce = { TORPOR_DTLS_TICKET },
                              .text = (uint8_t *)secret,
                              .len = sizeof(secret->key) };

    memcpy(&ccm.nonce[1], ticket, offsetof(torpor_dtls_ticket_t, tag));
    torpor_be_put(&ccm.nonce[sizeof(ccm.nonce) - TORPOR_DTLS_EXPIRY_SIZE], TORPOR_DTLS_EXPIRY_SIZE,
                  expiry);
    memset(secret, 0, sizeof(*secret));
    return cipher(&ccm, false);
}

bool torpor_dtls_ticket_derive(torpor_dtls_cipher_t cipher, torpor_dtls_ticket_secret_t *secret,
                               const uint8_t sensor_key[TORPOR_DTLS_KEY_SIZE],
                               const torpor_dtls_ticket_t *ticket)
{
    return torpor_dtls_ticket_derive_until(cipher, secret, sensor_key, ticket, 0);
}

void torpor_dtls_install_ccm(torpor_dtls_ccm_t *ccm, torpor_dtls_install_t *install,
                             const uint8_t ticket_key[TORPOR_DTLS_KEY_SIZE],
                             const torpor_dtls_binding_t *binding)
{
    ccm->key = ticket_key;
    memset(ccm->nonce, 0, sizeof(ccm->nonce));
    memcpy(ccm->nonce, install, offsetof(torpor_dtls_install_t, session));
    ccm->aad = (const uint8_t *)binding;
    ccm->aad_len = offsetof(torpor_dtls_binding_t, name) + strlen(binding->name);
    ccm->text = (uint8_t *)install + offsetof(torpor_dtls_install_t, session);
    ccm->len = sizeof(install->session);
}
