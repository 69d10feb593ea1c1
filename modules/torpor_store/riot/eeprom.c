/*
 * SPDX-License-Identifier: MIT
 */

/* Internal EEPROM, treated as flash: the log then spreads its wear and survives power cuts. */

#include <errno.h>
#include <stddef.h> /* periph/eeprom.h needs it first */

#include "periph/eeprom.h"
#include "region.h"

#define SECTOR_SIZE 256
#define ERASED      0xff

static uint32_t _start(torpor_flash_t *flash)
{
    return region_of(flash)->first_sector * SECTOR_SIZE;
}

static int _read(torpor_flash_t *flash, uint32_t address, void *buf, size_t len)
{
    return eeprom_read(_start(flash) + address, buf, len) == len ? 0 : -EIO;
}

static int _write(torpor_flash_t *flash, uint32_t address, const void *data, size_t len)
{
    return eeprom_write(_start(flash) + address, data, len) == len ? 0 : -EIO;
}

static int _erase(torpor_flash_t *flash, uint32_t sector)
{
    uint32_t start = _start(flash) + sector * SECTOR_SIZE;

    for (uint32_t address = start; address < start + SECTOR_SIZE; address++) {
        if (eeprom_read_byte(address) != ERASED) {
            eeprom_write_byte(address, ERASED);
        }
    }
    return 0;
}

static const torpor_flash_ops_t _ops = {
    .read = _read,
    .write = _write,
    .erase = _erase,
    .may_write = torpor_store_region_may_write,
    .lock = torpor_store_region_lock,
};

int torpor_store_eeprom_open(torpor_store_mtd_t *region, uint32_t offset, uint32_t size)
{
    if ((offset | size) % SECTOR_SIZE || size > EEPROM_SIZE || offset > EEPROM_SIZE - size) {
        return -EINVAL;
    }
    mutex_init(&region->lock);
    region->first_sector = offset / SECTOR_SIZE;
    region->flash = (torpor_flash_t){
        .ops = &_ops,
        .sector_size = SECTOR_SIZE,
        .sector_count = size / SECTOR_SIZE,
        .write_size = 1,
        .erased = ERASED,
    };
    return torpor_store_open(&region->store, &region->flash);
}
