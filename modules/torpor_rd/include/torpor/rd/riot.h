/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_rd
 * @{
 *
 * @file
 * @brief       The directory on RIOT. The broker's thread calls these; no other may.
 */

#include "torpor/rd.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Registrations, not counting the broker's sensors */
#ifndef CONFIG_TORPOR_RD_REGISTRATIONS
#  ifdef BOARD_SAMR21_XPRO
#    define CONFIG_TORPOR_RD_REGISTRATIONS 4
#  else
#    define CONFIG_TORPOR_RD_REGISTRATIONS 32
#  endif
#endif

/** Registrations from one address */
#ifndef CONFIG_TORPOR_RD_PER_ADDRESS
#  define CONFIG_TORPOR_RD_PER_ADDRESS 2
#endif

/** Bytes for the parameters and links of one registration */
#ifndef CONFIG_TORPOR_RD_TEXT_SIZE
#  define CONFIG_TORPOR_RD_TEXT_SIZE 256
#endif

/** Simple registrations in progress */
#ifndef CONFIG_TORPOR_RD_FETCHES
#  define CONFIG_TORPOR_RD_FETCHES 2
#endif

/** Open the device's one directory for @p broker */
torpor_broker_service_t torpor_rd_riot_service(torpor_broker_t *broker);

/** @ref torpor_rd_response for that directory */
void torpor_rd_riot_response(const torpor_endpoint_t *from, const torpor_coap_t *message);

/** @ref torpor_rd_poll for that directory */
void torpor_rd_riot_poll(void);

#ifdef __cplusplus
}
#endif

/** @} */
