/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "internal.h"

void torpor_edhoc_open(torpor_edhoc_t *edhoc, torpor_oscore_t *oscore, torpor_rng_t *rng)
{
    static const torpor_oscore_keying_t keying = {
        .reaches = torpor_edhoc_reaches,
        .send = torpor_edhoc_send,
        .take_response = torpor_edhoc_take_response,
        .confirm = torpor_edhoc_confirm,
        .take_request = torpor_edhoc_take_request,
    };

    memset(edhoc, 0, sizeof(*edhoc));
    edhoc->oscore = oscore;
    edhoc->rng = rng;
    oscore->keying = &keying;
    oscore->keying_state = edhoc;
}
