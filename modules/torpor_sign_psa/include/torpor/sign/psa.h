/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_sign_psa Keys in PSA Crypto
 * @ingroup     torpor_sensor
 * @brief       Leaves the sensor's private keys to RIOT's PSA Crypto, which may not export them
 *
 * Selecting the module is enough: it defines @ref torpor_node_keys. RIOT's PSA Crypto has no lock,
 * so another thread must not use it while the sensor works.
 * @{
 *
 * @file
 */

/** The first of the two persistent key identifiers that the sensor uses */
#ifndef CONFIG_TORPOR_SIGN_PSA_KEY_ID
#  define CONFIG_TORPOR_SIGN_PSA_KEY_ID 0x00746f70
#endif

/** The `psa_key_location_t` of new keys: 0 for local storage, or that of a secure element */
#ifndef CONFIG_TORPOR_SIGN_PSA_LOCATION
#  define CONFIG_TORPOR_SIGN_PSA_LOCATION 0x0
#endif

/** @} */
