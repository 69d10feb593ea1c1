/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_ike
 * @{
 *
 * @file
 * @brief       RIOT: the auto-initialised initiator, which runs in a thread below `main`
 *
 * Any thread may call, but no interrupt handler.
 */

#include "torpor/ike.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Take the system's initiator, to read or configure it; do not hold IPsec meanwhile */
torpor_ike_t *torpor_ike_acquire(void);

/** Release it */
void torpor_ike_release(void);

#ifdef __cplusplus
}
#endif

/** @} */
