/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_edhoc_riot EDHOC on RIOT
 * @ingroup     torpor_edhoc
 * @brief       The one initiator and responder, which auto-init attaches to OSCORE's filter
 *
 * Any thread may call, but no interrupt.
 * @{
 *
 * @file
 */

#include "torpor/edhoc.h"
#include "torpor/oscore/riot.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The curve of a new key: P-256 for suite 2, or with `torpor_edhoc_x25519` that of suite 0 */
#define TORPOR_EDHOC_CURVE                                                                         \
    (TORPOR_HAS(MODULE_TORPOR_EDHOC_X25519) ? TORPOR_CURVE_25519 : TORPOR_CURVE_P256)

/** As @ref torpor_oscore_acquire, and followed by @ref torpor_oscore_release */
torpor_edhoc_t *torpor_edhoc_acquire(void);

/**
 * @brief   Make this end's key unless it has one, and have @p signer vouch for it
 *
 * This needs `torpor_edhoc_voucher`, and may be called at each boot.
 *
 * @retval  -EIO    the store is unusable
 * @return  otherwise as @ref torpor_edhoc_make_key and @ref torpor_edhoc_vouch
 */
int torpor_edhoc_enrol(const struct torpor_key *signer);

#ifdef __cplusplus
}
#endif

/** @} */
