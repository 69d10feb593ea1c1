/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* What we ask the peer for: proposals of algorithms, and one selector for each side. */

#include "message.h"

#define IKE_TRANSFORMS_MAX 4

typedef struct {
    uint8_t number;
    uint8_t protocol;
    uint8_t count;
    struct {
        uint8_t type;
        uint8_t id;
    } transforms[IKE_TRANSFORMS_MAX];
} ike_proposal_t;

uint8_t torpor_ike_group(torpor_curve_t curve);
ike_proposal_t torpor_ike_session_proposal(torpor_curve_t curve, bool cbc);
ike_proposal_t torpor_ike_child_proposal(const torpor_ike_target_t *target);

/* Writes an SA payload. `spi` is ignored in proposals for IKE itself. */
void torpor_ike_put_proposals(ike_writer_t *out, const ike_proposal_t *proposals, size_t count,
                              uint32_t spi);

/* Whether an SA payload chooses exactly our proposal; gives the peer's SPI, or 0 for IKE. */
bool torpor_ike_is_chosen(const ike_proposal_t *proposal, torpor_bytes_t sa, uint32_t *spi);

void torpor_ike_put_selectors(ike_writer_t *out, const torpor_ipsec_selector_t *selector);

/* The narrowest selector that covers every rule of the target's peer; false if it has none. */
bool torpor_ike_cover_rules(torpor_ike_target_t *target, const torpor_ipsec_t *ipsec);
