/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_onehop_riot UDP to a neighbour on RIOT
 * @ingroup     torpor_onehop
 * @brief       Serves `sock_udp` on the first interface, in place of GNRC's IPv6, 6LoWPAN and UDP
 *
 * It starts itself and has no thread or timer. Datagrams to any but a link-local unicast address
 * are dropped.
 *
 * One thread at a time may call, and no interrupt handler.
 * @{
 *
 * @file
 */

#include "net/ipv6/addr.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @brief   Send one router solicitation, and wait for the first advertisement
 *
 * @retval  0               @p router is its link-local address
 * @retval  -ENETUNREACH    none came within @p timeout_ms
 */
int torpor_onehop_find_router(ipv6_addr_t *router, uint32_t timeout_ms);

#ifdef __cplusplus
}
#endif

/** @} */
