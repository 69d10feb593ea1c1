/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "net/gnrc/netif.h"
#include "net/ipv6/hdr.h"
#include "torpor/onehop.h"

#define UNIVERSAL_LOCAL_BIT 0x02
#define IID_START           (sizeof(ipv6_addr_t) - TORPOR_ONEHOP_ADDRESS_SIZE)

/* link.c */

void torpor_onehop_address(ipv6_addr_t *address, const uint8_t link[TORPOR_ONEHOP_ADDRESS_SIZE]);
/* Adds the checksum, and returns when the last frame has left. */
void torpor_onehop_send(torpor_onehop_packet_t *packet, const uint8_t *body);

/* router.c */

void torpor_onehop_hear_icmp(const torpor_onehop_packet_t *packet);
