/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_sixlowpan_sec Compressed AH and ESP
 * @ingroup     torpor
 * @brief       A lossless, stateless codec between standard IPsec packets and short ones
 *
 * A compressed packet is still an IPv6 packet, so IPHC, fragmentation and relays need not know the
 * format. The codec needs no keys. doc/spec/ipsec.md specifies it.
 *
 * Any thread may call.
 * @{
 *
 * @file
 */

#include "torpor/ip.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Protocol number of a compressed header: one of the two that RFC 4727 gives to experiments */
#ifndef CONFIG_TORPOR_SIXLOWPAN_SEC_PROTOCOL
#  define CONFIG_TORPOR_SIXLOWPAN_SEC_PROTOCOL 253
#endif

/** Whether this build takes ESP in UDP */
#define TORPOR_ESP_IN_UDP TORPOR_HAS(MODULE_TORPOR_SIXLOWPAN_SEC_UDP)

/** Most bytes that expansion adds */
#define TORPOR_SIXLOWPAN_SEC_GROWTH_MAX 54

/**
 * @brief   Compress a packet in place
 *
 * @return  the bytes saved; 0 if the packet is not AH or ESP or has no shorter form
 * @retval  -EBADMSG    the packet is shorter than its headers say
 */
int torpor_sixlowpan_sec_compress(torpor_packet_t *packet);

/**
 * @brief   Expand a packet in place; after an error its contents are undefined
 *
 * @retval  1           expanded
 * @retval  0           the packet was not compressed
 * @retval  -EBADMSG    the packet is shorter than its headers say
 * @retval  -ENOTSUP    it uses a reserved code
 * @retval  -EMSGSIZE   the buffer is too small
 */
int torpor_sixlowpan_sec_expand(torpor_packet_t *packet);

#ifdef __cplusplus
}
#endif

/** @} */
