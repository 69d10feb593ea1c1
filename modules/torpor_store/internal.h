/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/*
 * What the store's files share. doc/spec/store.md specifies the format and says why it is safe.
 *
 * A place in flash is a set of blocks and an offset into them. Words are as they would read on
 * flash that erases to 0xff. Failures stick in store->error, and nothing is written after one.
 */

#include "torpor/store.h"

/* Where every store is in RIOT's internal flash, its driver and geometry are constants. */
#if defined(MODULE_TORPOR_STORE_INTERNAL_ONLY) && defined(MODULE_PERIPH_FLASHPAGE) &&              \
    CONFIG_SLOT_AUX_LEN && !defined(MODULE_MTD) && !defined(MODULE_TORPOR_STORE_EEPROM)
#  include "riot/region.h"
#  define ONLY_DRIVER     (&torpor_store_flashpage_ops)
#  define ONLY_WRITE_SIZE INTERNAL_WRITE_SIZE
#  define ONLY_ERASED     FLASHPAGE_ERASE_STATE
#endif

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#  error "the store's format is little-endian"
#endif

#define WORD       4u
#define UNIT_WORDS (TORPOR_FLASH_WRITE_MAX / WORD)
#define BLANK      UINT32_MAX
#define PROGRAMMED 0u

#define FORMAT_MAGIC   UINT32_C(0x53505254) /* "TRPS" */
#define FORMAT_VERSION 1u

/* The words of a bank's header */
enum {
    HEADER_MAGIC,
    HEADER_LAYOUT,
    HEADER_BLOCK_SIZE,
    HEADER_GENERATION,
    HEADER_RETIRED,
    HEADER_COPIED,
    HEADER_CRC,
    HEADER_WORDS,
};

/* The units behind the header. Each is blank or set. */
typedef enum {
    FLAG_SEALED,
    FLAG_SEALED_AGAIN,
    FLAG_ABANDONED,
    FLAG_SUPERSEDED,
    FLAG_COUNT,
} flag_t;

/* A record's first word, its head, is the key, 11 bits of length and 5 of kind. */
#define HEAD_LEN_SHIFT  16
#define HEAD_LEN_MASK   0x7ffu
#define HEAD_KIND_SHIFT 27

#define CRC_START   UINT32_MAX
#define CRC_RESIDUE UINT32_C(0xdebb20e3) /* after any words and their CRC */

/* A record in the current log, or with offset 0 one whose value is in RAM */
typedef struct {
    uint32_t head;
    uint32_t offset;
    const uint8_t *value;
} record_t;

/* Words on their way to flash, which are programmed whenever they fill a unit */
typedef struct {
    uint32_t blocks;
    uint32_t offset; /* of the next word */
    uint32_t crc;
    _Alignas(8) uint32_t raw[UNIT_WORDS]; /* as STM32 drivers need it */
} writer_t;

#ifdef ONLY_DRIVER
#  define driver_of(flash) ((void)(flash), ONLY_DRIVER)
#  define erased_of(store) ((void)(store), ONLY_ERASED)
#  define unit_of(store)   ((void)(store), ONLY_WRITE_SIZE < WORD ? WORD : ONLY_WRITE_SIZE)
#else
#  define driver_of(flash) ((flash)->ops)
#  define erased_of(store) ((store)->flash->erased)
#  define unit_of(store)   ((uint32_t)(store)->unit)
#endif

static inline uint16_t head_key(uint32_t head)
{
    return (uint16_t)head;
}

static inline size_t head_len(uint32_t head)
{
    return (head >> HEAD_LEN_SHIFT) & HEAD_LEN_MASK;
}

static inline unsigned head_kind(uint32_t head)
{
    return head >> HEAD_KIND_SHIFT;
}

static inline uint32_t digest_add(uint32_t digest, uint32_t head)
{
    return digest * 33 + head;
}

static inline uint32_t unit_align(const torpor_store_t *store, uint32_t len)
{
    return (len + unit_of(store) - 1) & -unit_of(store);
}

static inline uint32_t flag_offset(const torpor_store_t *store, flag_t flag)
{
    return unit_align(store, HEADER_WORDS * WORD) + flag * unit_of(store);
}

static inline uint32_t log_start(const torpor_store_t *store)
{
    return flag_offset(store, FLAG_COUNT);
}

/* All blocks of the bank that `blocks` are not in */
static inline uint32_t other_bank(const torpor_store_t *store, uint32_t blocks)
{
    return blocks & store->first_bank ? store->both_banks ^ store->first_bank : store->first_bank;
}

static inline uint32_t header_layout(const torpor_store_t *store)
{
    return FORMAT_VERSION | unit_of(store) << 8 | (uint32_t)store->bank_blocks << 16;
}

/* The word that follows a record once the record is wholly written. It is never blank. */
static inline uint32_t commit_mark(const torpor_store_log_t *log, uint32_t offset)
{
    return (log->generation << 20) ^ offset ^ FORMAT_MAGIC;
}

/* Not an initialiser, which would also clear the buffer */
static inline void start_writer(writer_t *writer, uint32_t blocks, uint32_t offset)
{
    writer->blocks = blocks;
    writer->offset = offset;
    writer->crc = CRC_START;
}

static inline bool may_write(torpor_flash_t *flash)
{
    return !driver_of(flash)->may_write || driver_of(flash)->may_write(flash);
}

/* flash.c: words, units and blocks */
int torpor_store_attach(torpor_store_t *store, torpor_flash_t *flash);
void torpor_store_enter(torpor_store_t *store);
int32_t torpor_store_leave(torpor_store_t *store, int32_t result);
void torpor_store_fail(torpor_store_t *store, int cause);
uint32_t torpor_store_capacity(const torpor_store_t *store, uint32_t blocks);
uint32_t torpor_store_word(torpor_store_t *store, uint32_t blocks, uint32_t offset);
bool torpor_store_blank(torpor_store_t *store, uint32_t blocks, uint32_t offset, uint32_t len);
uint32_t torpor_store_crc(uint32_t crc, uint32_t word);
void torpor_store_write(torpor_store_t *store, writer_t *writer, uint32_t word);
void torpor_store_write_last(torpor_store_t *store, writer_t *writer, uint32_t word);
bool torpor_store_set(torpor_store_t *store, uint32_t blocks, uint32_t offset);
void torpor_store_blame(torpor_store_t *store, uint32_t block);
void torpor_store_erase(torpor_store_t *store, uint32_t block);

#ifdef ONLY_DRIVER
#  define torpor_store_sync(store) ((void)(store)) /* internal flash has no cache */
#else
void torpor_store_sync(torpor_store_t *store);
#endif

/* record.c: the records of a log */
uint32_t torpor_store_record_size(const torpor_store_t *store, uint32_t head);
bool torpor_store_read(torpor_store_t *store, const record_t *record, uint8_t *value);
void torpor_store_append(torpor_store_t *store, torpor_store_log_t *log, const record_t *record);
bool torpor_store_find(torpor_store_t *store, uint32_t from, record_t *found);

/* compact.c: moving to the other bank */
bool torpor_store_seal(torpor_store_t *store, uint32_t blocks, uint32_t previous);
void torpor_store_compact(torpor_store_t *store, const record_t *change);

/* recover.c: finds the current log and repairs it. False if the store cannot be read. */
bool torpor_store_recover(torpor_store_t *store, bool writable);

/* store.c: takes the lock, and tells whether the store may be changed */
bool torpor_store_begin_change(torpor_store_t *store);
