/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "torpor/ipsec.h"

/* Linux has everything; RIOT has what is selected. */
#if !defined(RIOT_VERSION) || defined(MODULE_TORPOR_IPSEC_CCM)
#  define WITH_CCM 1
#else
#  define WITH_CCM 0
#endif
#if !defined(RIOT_VERSION) || defined(MODULE_TORPOR_IPSEC_CBC)
#  define WITH_CBC 1
#else
#  define WITH_CBC 0
#endif
#if !defined(RIOT_VERSION) || defined(MODULE_TORPOR_IPSEC_AH)
#  define WITH_AH 1
#else
#  define WITH_AH 0
#endif
#if !defined(RIOT_VERSION) || defined(MODULE_TORPOR_IPSEC_SHA1)
#  define WITH_SHA1 1
#else
#  define WITH_SHA1 0
#endif
#if !defined(RIOT_VERSION) || defined(MODULE_TORPOR_IPSEC_XCBC)
#  define WITH_XCBC 1
#else
#  define WITH_XCBC 0
#endif
#if !defined(RIOT_VERSION) || defined(MODULE_TORPOR_IPSEC_SHA256)
#  define WITH_SHA256 1
#else
#  define WITH_SHA256 0
#endif
#if !defined(RIOT_VERSION) || defined(MODULE_TORPOR_IKE)
#  define WITH_IKE 1
#else
#  define WITH_IKE 0
#endif
#if !defined(RIOT_VERSION) || defined(MODULE_TORPOR_IPSEC_TUNNEL)
#  define WITH_TUNNEL 1
#else
#  define WITH_TUNNEL 0
#endif
#if !defined(RIOT_VERSION) || defined(MODULE_TORPOR_IPSEC_ESN)
#  define WITH_ESN 1
#else
#  define WITH_ESN 0
#endif

/* Flags that a peer cannot have in this build */
#define FLAGS_LEFT_OUT                                                                             \
    ((WITH_TUNNEL ? 0 : TORPOR_IPSEC_TUNNEL) | (WITH_ESN ? 0 : TORPOR_IPSEC_ESN) |                 \
     (TORPOR_ESP_IN_UDP ? 0 : TORPOR_IPSEC_UDP))

/* False at compile time for what is left out, so that its code is too */
static inline bool has_flag(const torpor_ipsec_settings_t *peer, unsigned flags)
{
    return peer->flags & flags & ~(FLAGS_LEFT_OUT | (WITH_IKE ? 0 : TORPOR_IPSEC_IKE));
}
