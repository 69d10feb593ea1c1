/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_sixlowpan_sec
 * @{
 *
 * @file
 * @brief       RIOT: what a filter needs for compressed packets. Any thread may call.
 */

#include "torpor/ip/filter.h"
#include "torpor/sixlowpan_sec.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @brief   Make a received packet writable, with room to expand it if it is compressed
 *
 * Afterwards shrink the snip to the packet's length.
 *
 * @return  the packet; NULL if the packet buffer is full, and then it was released
 */
gnrc_pktsnip_t *torpor_filter_edit(gnrc_pktsnip_t *pkt, torpor_packet_t *packet);

#ifdef __cplusplus
}
#endif

/** @} */
