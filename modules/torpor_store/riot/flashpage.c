/*
 * SPDX-License-Identifier: MIT
 */

/* Reserved internal flash, for a firmware that has no other use for the MTD layer. */

#include <assert.h>
#include <errno.h>
#include <string.h>

#include "macros/utils.h"
#include "region.h"

#if CONFIG_SLOT_AUX_LEN && IS_USED(MODULE_PERIPH_FLASHPAGE)

#  include "chip.h"

#  ifdef FLASHPAGE_SIZE
#    define SECTOR_SIZE FLASHPAGE_SIZE
#  elif defined(FLASHPAGE_MIN_SECTOR_SIZE)
/* STM32F2, F4 and F7 start with five small sectors, which together are as large as each later one. */
#    define SECTOR_SIZE       (8 * FLASHPAGE_MIN_SECTOR_SIZE)
#    define SMALL_PAGES_EXTRA 4
static_assert(CONFIG_SLOT_AUX_OFFSET >= SECTOR_SIZE, "the store must lie in the large sectors");
#  else
#    error "torpor_store: this CPU's flash pages differ in size; use CONFIG_TORPOR_STORE_MTD"
#  endif

#  ifndef SMALL_PAGES_EXTRA
#    define SMALL_PAGES_EXTRA 0
#  endif

#  ifdef TORPOR_FLASH_PAGE
static_assert(TORPOR_FLASH_PAGE == SECTOR_SIZE &&
                  TORPOR_FLASH_UNIT == MAX(INTERNAL_WRITE_SIZE, 4) && FLASHPAGE_ERASE_STATE == 0xff,
              "the overlay does not describe this flash");
#  endif

static_assert(CONFIG_SLOT_AUX_OFFSET % SECTOR_SIZE == 0, "SLOT_AUX_LEN must be whole pages");
static_assert(INTERNAL_WRITE_SIZE <= TORPOR_FLASH_WRITE_MAX, "this CPU's write unit is too large");

static uint8_t *_memory(torpor_flash_t *flash, uint32_t address)
{
    return (uint8_t *)flashpage_addr(region_of(flash)->first_sector) + address;
}

static int _read(torpor_flash_t *flash, uint32_t address, void *buf, size_t len)
{
    if (IS_USED(MODULE_TORPOR_STORE_ECC)) {
        torpor_store_ecc_read(buf, _memory(flash, address), len);
    }
    else {
        memcpy(buf, _memory(flash, address), len);
    }
    return 0;
}

static int _write(torpor_flash_t *flash, uint32_t address, const void *data, size_t len)
{
    unsigned before = chip_begin();

    flashpage_write(_memory(flash, address), data, len);
    chip_end(before);
    return 0;
}

static int _erase(torpor_flash_t *flash, uint32_t sector)
{
    unsigned before = chip_begin();

    flashpage_erase(region_of(flash)->first_sector + sector);
    chip_end(before);
    return 0;
}

const torpor_flash_ops_t torpor_store_flashpage_ops = {
    .read = _read,
    .write = _write,
    .erase = _erase,
    .may_write = torpor_store_region_may_write,
    .lock = torpor_store_region_lock,
};

int torpor_store_flashpage_open(torpor_store_mtd_t *region, uint32_t offset, uint32_t size)
{
    if ((offset | size) % SECTOR_SIZE || size > CONFIG_SLOT_AUX_LEN ||
        offset > CONFIG_SLOT_AUX_LEN - size) {
        return -EINVAL;
    }
#  ifdef CPU_CC2538
    /* The reserved flash may reach into the boot configuration. */
    if ((CONFIG_SLOT_AUX_OFFSET + offset + size) / SECTOR_SIZE > FLASHPAGE_NUMOF) {
        return -EINVAL;
    }
#  endif
    mutex_init(&region->lock);
    region->first_sector = (CONFIG_SLOT_AUX_OFFSET + offset) / SECTOR_SIZE + SMALL_PAGES_EXTRA;
    region->flash = (torpor_flash_t){
        .ops = &torpor_store_flashpage_ops,
        .sector_size = SECTOR_SIZE,
        .sector_count = size / SECTOR_SIZE,
        .write_size = INTERNAL_WRITE_SIZE,
        .erased = FLASHPAGE_ERASE_STATE,
    };
    return torpor_store_open(&region->store, &region->flash);
}

#endif
