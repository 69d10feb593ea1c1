/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_store_mtd Stores on RIOT
 * @ingroup     torpor_store
 * @brief       Any thread may use a store; an interrupt handler may not.
 * @{
 *
 * @file
 */

#include "mtd.h"
#include "mutex.h"
#include "torpor/store.h"
#include "xfa.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Index of the MTD device that holds the system store. With -1 it is the internal flash that
 * `SLOT_AUX_LEN` reserves, or on native the MTD file.
 */
#ifndef CONFIG_TORPOR_STORE_MTD
#  define CONFIG_TORPOR_STORE_MTD (-1)
#endif

/** Where the system store starts in its device, in bytes: a whole number of sectors */
#ifndef CONFIG_TORPOR_STORE_OFFSET
#  define CONFIG_TORPOR_STORE_OFFSET 0
#endif

/** Its size in bytes. With 0 it takes the rest of the reserved flash, or 64 KiB of other devices. */
#ifndef CONFIG_TORPOR_STORE_SIZE
#  define CONFIG_TORPOR_STORE_SIZE 0
#endif

/** A store and the sectors it lives on */
typedef struct {
    torpor_flash_t flash;  /**< the sectors, for @ref torpor_store_format */
    mtd_dev_t *mtd;        /**< private */
    uint32_t first_sector; /**< private */
    mutex_t lock;          /**< private */
    torpor_store_t store;  /**< the store */
} torpor_store_mtd_t;

/**
 * @brief   Open a store on @p sector_count sectors of @p mtd, which `mtd_init` has prepared
 *
 * This needs `USEMODULE += mtd`.
 *
 * @retval  -EINVAL     the sectors are not all in the device
 * @return  otherwise as @ref torpor_store_open
 */
int torpor_store_mtd_open(torpor_store_mtd_t *region, mtd_dev_t *mtd, uint32_t first_sector,
                          uint32_t sector_count);

/**
 * @brief   Open a store on @p size bytes at @p offset of the EEPROM, both multiples of 256
 *
 * This needs `torpor_store_eeprom`, which also puts the system store there.
 *
 * @return  as @ref torpor_store_mtd_open
 */
int torpor_store_eeprom_open(torpor_store_mtd_t *region, uint32_t offset, uint32_t size);

/**
 * @brief   Open a second store on the @p size bytes that follow the system store
 *
 * In reserved internal flash, leave room for it with @ref CONFIG_TORPOR_STORE_SIZE.
 *
 * @return  as @ref torpor_store_mtd_open
 */
int torpor_store_open_after_system(torpor_store_mtd_t *region, uint32_t size);

/** Why @ref torpor_store_system gives NULL, as a negative errno; 0 if it does not */
int torpor_store_system_error(void);

/** Format the system store, which nothing may be using; returns as @ref torpor_store_format */
int torpor_store_system_format(void);

/** Tells whether flash may be written now */
typedef bool (*torpor_store_consent_t)(void);

/** Register a module's @p function, which then can veto flash writes */
#define TORPOR_STORE_CONSENT(function)                                                             \
    XFA_CONST(torpor_store_consent_t, torpor_store_consents, 0) function##_entry = (function)

/**
 * @brief   Define this in the application to veto flash writes, as when the battery is low
 *
 * Every store asks before each change, and when it opens, which for the system
 * store is before `main`. It must not use a store. It takes the place of the
 * registered vetoes, such as that of `torpor_power_supply`.
 */
bool torpor_store_may_write(void);

#ifdef __cplusplus
}
#endif

/** @} */
