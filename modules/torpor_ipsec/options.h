/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "torpor/ipsec.h"

#define WITH_CCM     TORPOR_HAS(MODULE_TORPOR_IPSEC_CCM)
#define WITH_CBC     TORPOR_HAS(MODULE_TORPOR_IPSEC_CBC)
#define WITH_AH      TORPOR_HAS(MODULE_TORPOR_IPSEC_AH)
#define WITH_SHA1    TORPOR_HAS(MODULE_TORPOR_IPSEC_SHA1)
#define WITH_XCBC    TORPOR_HAS(MODULE_TORPOR_IPSEC_XCBC)
#define WITH_SHA256  TORPOR_HAS(MODULE_TORPOR_IPSEC_SHA256)
#define WITH_IKE     TORPOR_HAS(MODULE_TORPOR_IPSEC_EXCHANGE)
#define WITH_TUNNEL  TORPOR_HAS(MODULE_TORPOR_IPSEC_TUNNEL)
#define WITH_ESN     TORPOR_HAS(MODULE_TORPOR_IPSEC_ESN)
#define WITH_GATEWAY TORPOR_HAS(MODULE_TORPOR_IPSEC_GATEWAY)

/* Only these suites may share static keys with a host that does not run Torpor. */
#define WITH_STATIC_HOSTS (WITH_CBC || WITH_AH)

/* Flags that a peer cannot have in this build */
#define FLAGS_LEFT_OUT                                                                             \
    ((WITH_TUNNEL ? 0 : TORPOR_IPSEC_TUNNEL) | (WITH_ESN ? 0 : TORPOR_IPSEC_ESN) |                 \
     (TORPOR_ESP_IN_UDP ? 0 : TORPOR_IPSEC_UDP) |                                                  \
     (WITH_STATIC_HOSTS ? 0 : TORPOR_IPSEC_NO_REPLAY_CHECK))

/* False at compile time for what is left out, so that its code is too */
static inline bool has_flag(const torpor_ipsec_settings_t *peer, unsigned flags)
{
    return peer->flags & flags & ~(FLAGS_LEFT_OUT | (WITH_IKE ? 0 : TORPOR_IPSEC_IKE));
}
