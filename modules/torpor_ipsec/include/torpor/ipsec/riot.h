/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_ipsec
 * @{
 *
 * @file
 * @brief       RIOT: the auto-initialised IPsec, through which all of GNRC's IPv6 passes
 *
 * Any thread but IPsec's own may call, and no interrupt handler.
 */

#include "torpor/ipsec/command.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Peers */
#ifndef CONFIG_TORPOR_IPSEC_PEERS
#  define CONFIG_TORPOR_IPSEC_PEERS 2
#endif

/** Rules */
#ifndef CONFIG_TORPOR_IPSEC_RULES
#  define CONFIG_TORPOR_IPSEC_RULES 6
#endif

/** Auto-init priority: after the store and GNRC's IPv6, before the interfaces */
#define AUTO_INIT_PRIO_TORPOR_IPSEC 1355

/** printf and ipv6_addr_from_str; part of `shell_cmd_torpor_ipsec` */
extern const torpor_console_t torpor_riot_console;

/** Take the system's IPsec, to read or configure it; packets wait meanwhile */
torpor_ipsec_t *torpor_ipsec_acquire(void);

/** Release it, and let the key exchange see what changed */
void torpor_ipsec_release(void);

/** For the key exchange: have @p changed called after each change and each packet for a peer */
void torpor_ipsec_watch(void (*changed)(void));

/** For the key exchange: take or release the system's IPsec without such a call */
void torpor_ipsec_lock(void *unused, bool take);

/** For the key exchange: send the last packet that found no keys, or give it up */
void torpor_ipsec_flush(bool send);

/** The address from which GNRC would send to @p remote; false if it has none of that scope */
bool torpor_ipsec_source(uint8_t local[TORPOR_ADDRESS_SIZE],
                         const uint8_t remote[TORPOR_ADDRESS_SIZE]);

#ifdef __cplusplus
}
#endif

/** @} */
