/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_sensor_provision Provisioning and factory reset
 * @ingroup     torpor_sensor
 * @brief       What an installer puts into a sensor's store
 *
 * These need no network. After one that takes a store, a sensor that is open must be opened again.
 * Each returns 0 or the store's error, and `-EINVAL` for a value that cannot be used.
 * Any thread may call while no other uses the sensor.
 * @{
 *
 * @file
 */

#include "torpor/sensor.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_LINK_ADDRESS_SIZE 8 /**< bytes in an EUI-64 */

/** Pin the broker, in place of any earlier pin and registration */
int torpor_provision_broker(torpor_store_t *store, const uint8_t identity[TORPOR_IDENTITY_SIZE]);

/** Name the controller whose commands the device obeys, by its public @p cose_key */
int torpor_provision_controller(torpor_store_t *store, torpor_bytes_t cose_key);

/**
 * @brief   The same for a sensor that takes no commands, and names its controller only for grants
 *
 * It takes only what @ref torpor_public_key_put writes, and saves 3 KiB by leaving it to the broker
 * to check that the key is on its curve.
 */
int torpor_provision_controller_unchecked(torpor_store_t *store, torpor_bytes_t cose_key);

/** Store the @p path that proves membership of a kit */
int torpor_provision_kit(torpor_store_t *store, torpor_bytes_t path);

/**
 * @brief   Make the keys of private topics and commands for an owner (module `torpor_sensor_private`)
 *
 * The same owner again changes nothing. Another gets new keys, and the old ones are erased.
 *
 * @param[in,out] sensor    an open sensor, which stays so
 * @param[in] public_half   of the owner's key: the 100 bytes that `torpor reader` prints in hex
 */
int torpor_provision_owner(torpor_sensor_t *sensor, torpor_bytes_t public_half);

/** Whether an open @p sensor has an owner (module `torpor_sensor_private`) */
bool torpor_sensor_has_owner(const torpor_sensor_t *sensor);

/** Erase all that the sensor has stored. The next @ref torpor_sensor_open makes a new identity. */
int torpor_sensor_reset(const torpor_sensor_config_t *config);

/**
 * @brief   The link-layer address that a sensor must use since its factory reset
 *
 * @retval  0           @p address is set: a locally administered EUI-64, tied to the new identity
 * @retval  -ENOENT     it has never been reset, and keeps the hardware's address
 */
int torpor_sensor_link_address(const torpor_sensor_t *sensor,
                               uint8_t address[TORPOR_LINK_ADDRESS_SIZE]);

#ifdef __cplusplus
}
#endif

/** @} */
