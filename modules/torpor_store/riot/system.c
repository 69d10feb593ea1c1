/*
 * SPDX-License-Identifier: MIT
 */

/* The store that Torpor's modules share. */

#include <errno.h>

#include "auto_init.h"
#include "auto_init_priorities.h"
#include "auto_init_utils.h"
#include "log.h"
#include "region.h"

#if IS_USED(MODULE_MTD_FLASHPAGE)
#  include "chip.h"
#  include "mtd_flashpage.h"
#endif

#if CONFIG_TORPOR_STORE_MTD >= 0 || defined(CPU_NATIVE)
#  define OTHER_DEVICE 1
#else
#  define OTHER_DEVICE 0
#endif

#if CONFIG_TORPOR_STORE_SIZE
#  define SIZE CONFIG_TORPOR_STORE_SIZE
#elif IS_USED(MODULE_TORPOR_STORE_EEPROM)
#  define SIZE (EEPROM_SIZE - CONFIG_TORPOR_STORE_OFFSET)
#elif !OTHER_DEVICE && CONFIG_SLOT_AUX_LEN
#  define SIZE (CONFIG_SLOT_AUX_LEN - CONFIG_TORPOR_STORE_OFFSET)
#else
#  define SIZE UINT32_C(65536)
#endif

#if IS_USED(MODULE_TORPOR_STORE_EEPROM)
#  include "periph/eeprom.h"
#  define _open torpor_store_eeprom_open
#elif OTHER_DEVICE && !IS_USED(MODULE_MTD)
#  error "torpor_store: CONFIG_TORPOR_STORE_MTD needs USEMODULE += mtd"
#elif OTHER_DEVICE
#  define DEVICE_INDEX (CONFIG_TORPOR_STORE_MTD < 0 ? 0 : CONFIG_TORPOR_STORE_MTD)
#  define DEVICE       (DEVICE_INDEX < MTD_NUMOF ? mtd_dev_get(DEVICE_INDEX) : NULL)
#elif CONFIG_SLOT_AUX_LEN && IS_USED(MODULE_MTD_FLASHPAGE) && !defined(CHIP_NEEDS_CARE)
#  define DEVICE (&mtd_flash_aux_slot.base)
#elif CONFIG_SLOT_AUX_LEN
#  define _open torpor_store_flashpage_open
#else
/* Nobody defines it, so a firmware that uses the system store fails to link, with this reason. */
#  define _open    torpor_store_has_no_flash__set_SLOT_AUX_LEN_or_CONFIG_TORPOR_STORE_MTD
#  define NO_FLASH 1
int _open(torpor_store_mtd_t *region, uint32_t offset, uint32_t size);
#endif

#define NOT_TRIED 1

static torpor_store_mtd_t _system;
static int _error = NOT_TRIED;

#ifdef DEVICE
static int _open(torpor_store_mtd_t *region, uint32_t offset, uint32_t size)
{
    static bool ready;
    mtd_dev_t *mtd = DEVICE;

    if (!ready && mtd_init(mtd) < 0) {
        return -ENODEV;
    }
    ready = true;

    uint32_t sector_size = mtd->pages_per_sector * mtd->page_size;
    if (!sector_size || offset % sector_size || size % sector_size) {
        return -EINVAL;
    }
    return torpor_store_mtd_open(region, mtd, offset / sector_size, size / sector_size);
}
#endif

/* Auto-init makes the first call, or an earlier module's does: both before other threads use it. */
int torpor_store_system_error(void)
{
    if (_error == NOT_TRIED) {
        _error = _open(&_system, CONFIG_TORPOR_STORE_OFFSET, SIZE);
    }
    return _error;
}

torpor_store_t *torpor_store_system(void)
{
    return torpor_store_system_error() ? NULL : &_system.store;
}

int torpor_store_system_format(void)
{
    if (torpor_store_system_error() && !_system.flash.ops) {
        return _error;
    }
    if (!torpor_store_may_write()) {
        return -EAGAIN;
    }
    _error = torpor_store_format(&_system.store, &_system.flash);
    return _error;
}

int torpor_store_open_after_system(torpor_store_mtd_t *region, uint32_t size)
{
    return _open(region, CONFIG_TORPOR_STORE_OFFSET + SIZE, size);
}

#if IS_USED(MODULE_AUTO_INIT_TORPOR_STORE) && !defined(NO_FLASH)
static void auto_init_torpor_store(void)
{
    int error = torpor_store_system_error();

    /* The messages cost flash that a firmware without development help may not have. */
    if (error && IS_ACTIVE(DEVELHELP)) {
        LOG_ERROR("torpor_store: %s\n", torpor_store_strerror(error));
    }
    else if (error) {
        LOG_ERROR("torpor_store: error %d\n", error);
    }
}

/* After the timers, which MTD drivers use, and before the network stack */
AUTO_INIT(auto_init_torpor_store, AUTO_INIT_PRIORITY_AFTER(AUTO_INIT_PRIO_MOD_MCI));
#endif
