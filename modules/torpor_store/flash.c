/*
 * SPDX-License-Identifier: MIT
 */

/* Checked access to the flash, and the retirement of blocks that fail. */

#include <errno.h>
#include <string.h>

#include "internal.h"

#define BANK_BLOCKS_MAX 16u
#define BLOCK_SIZE_MIN  256u
#define NOWHERE         UINT32_MAX

#define CRC32_POLYNOMIAL UINT32_C(0xedb88320)

static bool _is_supported(const torpor_flash_t *flash)
{
#ifdef ONLY_DRIVER
    return flash->ops == ONLY_DRIVER;
#else
    unsigned write_size = flash->write_size;

    return write_size - 1 < TORPOR_FLASH_WRITE_MAX && !(write_size & (write_size - 1)) &&
           flash->sector_size % TORPOR_FLASH_WRITE_MAX == 0 &&
           flash->sector_size <= UINT32_MAX / (flash->sector_count | UINT32_C(1));
#endif
}

int torpor_store_attach(torpor_store_t *store, torpor_flash_t *flash)
{
    unsigned unit = flash->write_size < WORD ? WORD : flash->write_size;
    unsigned bank_sectors = flash->sector_count / 2;

    /* No empty log has this digest, so lookups fail until a log is found. */
    *store = (torpor_store_t){ .flash = flash, .unit = unit, .log.digest = BLANK };
    if (!_is_supported(flash)) {
        return -EINVAL;
    }
    for (unsigned grouped = 1; grouped <= bank_sectors; grouped++) {
        store->block_size += flash->sector_size;
        if (store->block_size >= BLOCK_SIZE_MIN && bank_sectors / grouped <= BANK_BLOCKS_MAX) {
            store->bank_blocks = bank_sectors / grouped;
            store->first_bank = (UINT32_C(1) << store->bank_blocks) - 1;
            store->both_banks = store->first_bank << store->bank_blocks | store->first_bank;
            return 0;
        }
    }
    return -EINVAL;
}

/* The flash's own lock, since these also run on a store whose flash was refused. */
void torpor_store_enter(torpor_store_t *store)
{
    if (store->flash->ops->lock) {
        store->flash->ops->lock(store->flash, true);
    }
    store->error = 0;
}

int32_t torpor_store_leave(torpor_store_t *store, int32_t result)
{
    if (store->error) {
        result = store->error;
    }
    if (store->flash->ops->lock) {
        store->flash->ops->lock(store->flash, false);
    }
    return result;
}

/* `cause` is a positive errno, which takes an instruction less to load at each call. */
void torpor_store_fail(torpor_store_t *store, int cause)
{
    if (!store->error) {
        store->error = -cause;
    }
}

/* A log skips the first unit of every block but its first, so no value can pose as a header. */
uint32_t torpor_store_capacity(const torpor_store_t *store, uint32_t blocks)
{
    uint32_t capacity = unit_of(store);

    for (; blocks; blocks &= blocks - 1) {
        capacity += store->block_size - unit_of(store);
    }
    return capacity;
}

static uint32_t _address(const torpor_store_t *store, uint32_t blocks, uint32_t offset)
{
    for (uint32_t base = 0; blocks; blocks >>= 1, base += store->block_size) {
        if (blocks & 1) {
            if (offset < store->block_size) {
                return base + offset;
            }
            offset -= store->block_size - unit_of(store);
        }
    }
    return NOWHERE;
}

static uint32_t _polarity(const torpor_store_t *store)
{
    return erased_of(store) ? 0 : UINT32_MAX;
}

uint32_t torpor_store_word(torpor_store_t *store, uint32_t blocks, uint32_t offset)
{
    uint32_t address = _address(store, blocks, offset);
    uint32_t word;

    if (address == NOWHERE) {
        return BLANK;
    }
    if (driver_of(store->flash)->read(store->flash, address, &word, WORD) < 0) {
        torpor_store_fail(store, EIO);
        return BLANK;
    }
    return word ^ _polarity(store);
}

bool torpor_store_blank(torpor_store_t *store, uint32_t blocks, uint32_t offset, uint32_t len)
{
    for (; len; len -= WORD, offset += WORD) {
        if (torpor_store_word(store, blocks, offset) != BLANK) {
            return false;
        }
    }
    return true;
}

/* One failure may be the bus's or a power cut's; the second retires the block. */
void torpor_store_blame(torpor_store_t *store, uint32_t block)
{
    if (!store->error) {
        store->retired |= store->suspect & block;
        store->suspect |= block;
        store->error = -EROFS;
    }
}

/* RIOT's flashpage interface reports no failure, so what was written is read back. */
static bool _write_unit(torpor_store_t *store, uint32_t blocks, uint32_t offset, uint32_t *raw)
{
    uint32_t address = _address(store, blocks, offset);

    if (address == NOWHERE) {
        torpor_store_fail(store, ENOSPC);
    }
    bool written = !store->error &&
                   driver_of(store->flash)->write(store->flash, address, raw, unit_of(store)) >= 0;
    for (uint32_t end = offset + unit_of(store); offset != end; offset += WORD, raw++) {
        written &= (torpor_store_word(store, blocks, offset) ^ _polarity(store)) == *raw;
        *(volatile uint32_t *)raw = 0; /* it may be a secret */
    }
    return written;
}

uint32_t torpor_store_crc(uint32_t crc, uint32_t word)
{
    crc ^= word;
    for (unsigned bit = 0; bit < 32; bit++) {
        crc = crc & 1 ? (crc >> 1) ^ CRC32_POLYNOMIAL : crc >> 1;
    }
    return crc;
}

void torpor_store_write(torpor_store_t *store, writer_t *writer, uint32_t word)
{
    uint32_t filled = writer->offset & (unit_of(store) - 1);
    uint32_t start = writer->offset - filled;

    writer->raw[filled / WORD] = word ^ _polarity(store);
    writer->offset += WORD;
    writer->crc = torpor_store_crc(writer->crc, word);
    if (filled + WORD == unit_of(store) &&
        !_write_unit(store, writer->blocks, start, writer->raw) && !store->error) {
        uint32_t block = _address(store, writer->blocks, start) / store->block_size;
        torpor_store_blame(store, UINT32_C(1) << block);
    }
}

/* Also fills the unit up with blank words. */
void torpor_store_write_last(torpor_store_t *store, writer_t *writer, uint32_t word)
{
    do {
        torpor_store_write(store, writer, word);
        word = BLANK;
    } while (writer->offset & (unit_of(store) - 1));
}

/* Programs every bit of a unit: the one write that is safe on top of a torn one. */
bool torpor_store_set(torpor_store_t *store, uint32_t blocks, uint32_t offset)
{
    writer_t unit;

    memset(unit.raw, (uint8_t)(PROGRAMMED ^ _polarity(store)), sizeof(unit.raw));
    torpor_store_sync(store);
    bool written = _write_unit(store, blocks, offset, unit.raw);
    torpor_store_sync(store);
    return written;
}

void torpor_store_erase(torpor_store_t *store, uint32_t block)
{
    torpor_flash_t *flash = store->flash;
    uint32_t start = _address(store, block, 0);
    bool erased = true;

    for (uint32_t done = 0; done < store->block_size && !store->error; done += flash->sector_size) {
        erased &= driver_of(flash)->erase(flash, (start + done) / flash->sector_size) >= 0;
    }
    if (!torpor_store_blank(store, block, 0, store->block_size) || !erased) {
        torpor_store_blame(store, block);
    }
}

#ifndef ONLY_DRIVER
void torpor_store_sync(torpor_store_t *store)
{
    if (store->flash->ops->sync && store->flash->ops->sync(store->flash) < 0) {
        torpor_store_fail(store, EIO);
    }
}
#endif
