/*
 * SPDX-License-Identifier: MIT
 */

/* Reserved internal flash, for a firmware that has no other use for the MTD layer. */

#include <assert.h>
#include <errno.h>
#include <string.h>

#include "region.h"

#if CONFIG_SLOT_AUX_LEN && IS_USED(MODULE_PERIPH_FLASHPAGE)

#  ifndef FLASHPAGE_SIZE
#    error "torpor_store: this CPU's flash pages differ in size; use CONFIG_TORPOR_STORE_MTD"
#  endif

static_assert(CONFIG_SLOT_AUX_OFFSET % FLASHPAGE_SIZE == 0, "SLOT_AUX_LEN must be whole pages");
static_assert(INTERNAL_WRITE_SIZE <= TORPOR_FLASH_WRITE_MAX, "this CPU's write unit is too large");

static uint8_t *_memory(torpor_flash_t *flash, uint32_t address)
{
    return (uint8_t *)flashpage_addr(region_of(flash)->first_sector) + address;
}

static int _read(torpor_flash_t *flash, uint32_t address, void *buf, size_t len)
{
    memcpy(buf, _memory(flash, address), len);
    return 0;
}

static int _write(torpor_flash_t *flash, uint32_t address, const void *data, size_t len)
{
    flashpage_write(_memory(flash, address), data, len);
    return 0;
}

static int _erase(torpor_flash_t *flash, uint32_t sector)
{
    flashpage_erase(region_of(flash)->first_sector + sector);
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
    if ((offset | size) % FLASHPAGE_SIZE || size > CONFIG_SLOT_AUX_LEN ||
        offset > CONFIG_SLOT_AUX_LEN - size) {
        return -EINVAL;
    }
    mutex_init(&region->lock);
    region->first_sector = (CONFIG_SLOT_AUX_OFFSET + offset) / FLASHPAGE_SIZE;
    region->flash = (torpor_flash_t){
        .ops = &torpor_store_flashpage_ops,
        .sector_size = FLASHPAGE_SIZE,
        .sector_count = size / FLASHPAGE_SIZE,
        .write_size = INTERNAL_WRITE_SIZE,
        .erased = FLASHPAGE_ERASE_STATE,
    };
    return torpor_store_open(&region->store, &region->flash);
}

#endif
