/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_store_keys Record keys
 * @ingroup     torpor_store
 * @brief       The first key of each range. A range has 256 keys unless it names its last.
 * @{
 *
 * @file
 */

#define TORPOR_KEYS_CRYPTO             0x0100u /**< the random generator */
#define TORPOR_KEYS_SIGN               0x0200u /**< signing keys */
#define TORPOR_KEYS_FRESH              0x0300u /**< the clock */
#define TORPOR_KEYS_SENSOR             0x0400u /**< the sensor */
#define TORPOR_KEYS_IPSEC              0x0500u /**< IPsec and IKE */
#define TORPOR_KEYS_DTLS               0x0600u /**< DTLS */
#define TORPOR_KEYS_TCP                0x0700u /**< TCP */
#define TORPOR_KEYS_BROKER             0x0800u /**< the broker's own state */
#define TORPOR_KEYS_UPDATE             0x0900u /**< firmware update */
#define TORPOR_KEYS_OSCORE             0x0a00u /**< OSCORE and EDHOC */
#define TORPOR_KEYS_READER             0x0c00u /**< a reader of private topics */
#define TORPOR_KEYS_SUBSCRIBER         0x1000u /**< the subscriber */
#define TORPOR_KEYS_SUBSCRIBER_LAST    0x1fffu /**< its last key */
#define TORPOR_KEYS_BROKER_TABLES      0x2000u /**< the broker's tables */
#define TORPOR_KEYS_BROKER_TABLES_LAST 0x5fffu /**< their last key */
#define TORPOR_KEYS_APPLICATION        0x8000u /**< the application's, up to 0xffff */

/** @} */
