/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_store Store
 * @ingroup     torpor
 * @brief       Keyed records in flash that survive any power cut
 *
 * A write that returned 0 is there after any cut. Any other is wholly there or wholly absent.
 * Records can fill a little under half of the flash. RAM holds no index, so each lookup walks the
 * log.
 *
 * Besides the errors it lists, a function that touches flash can return:
 *
 * | Error      | Cause                                                      |
 * |------------|------------------------------------------------------------|
 * | `-EIO`     | the flash could not be read                                |
 * | `-EBADMSG` | the store is damaged                                       |
 * | `-EAGAIN`  | a write was vetoed: see @ref torpor_flash_ops_t::may_write |
 * | `-EROFS`   | the flash takes no more writes; records can still be read  |
 * @{
 *
 * @file
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_STORE_VALUE_MAX 1024 /**< longest value */
#define TORPOR_FLASH_WRITE_MAX 32   /**< largest write unit */

/** A region of flash; a driver makes it the first member of its own state */
typedef struct torpor_flash torpor_flash_t;

/** A flash driver. Addresses count from the region's start. Calls return 0 or a negative errno. */
typedef struct {
    /** Read aligned 32-bit words */
    int (*read)(torpor_flash_t *flash, uint32_t address, void *buf, size_t len);
    /** Program one aligned write unit, or four bytes if units are smaller */
    int (*write)(torpor_flash_t *flash, uint32_t address, const void *data, size_t len);
    /** Erase one sector */
    int (*erase)(torpor_flash_t *flash, uint32_t sector);
    /** Optional, for media with a cache: make all earlier writes and erases durable */
    int (*sync)(torpor_flash_t *flash);
    /** Optional: asked before each change; false vetoes it, as when the battery is low */
    bool (*may_write)(torpor_flash_t *flash);
    /** Optional: take or release a lock, so that threads can share the store */
    void (*lock)(torpor_flash_t *flash, bool take);
} torpor_flash_ops_t;

/** A region of flash */
struct torpor_flash {
    const torpor_flash_ops_t *ops; /**< its driver */
    uint32_t sector_size;          /**< bytes erased at once: a multiple of 32 */
    uint16_t sector_count;         /**< at least 2, and at least 512 bytes in all */
    uint8_t write_size;            /**< bytes programmed at once: 1, 2, 4, 8, 16 or 32 */
    uint8_t erased;                /**< what an erased byte reads as: 0xff or 0x00 */
};

/** What a record holds. Tools show counters, peers and clocks, but never data: it may be secret. */
typedef enum {
    TORPOR_RECORD_DATA = 1,    /**< anything */
    TORPOR_RECORD_COUNTER = 2, /**< a sender's counter */
    TORPOR_RECORD_PEER = 3,    /**< a receiver's highest number */
    TORPOR_RECORD_CLOCK = 4,   /**< a clock's floor */
    TORPOR_RECORD_DELETED = 7, /**< private: the key has no value */
} torpor_record_kind_t;

/** Private: the records in one half of the flash */
typedef struct {
    uint32_t blocks; /**< one bit for each block that the log runs through */
    uint32_t end;    /**< offset behind the last record */
    uint32_t digest; /**< of all record heads, to notice one that changes while the store is open */
    uint32_t generation; /**< one more with each compaction */
} torpor_store_log_t;

/** A store; its members are private */
typedef struct {
    torpor_flash_t *flash;  /**< where it lives */
    uint8_t unit;           /**< bytes written at once */
    uint8_t bank_blocks;    /**< blocks in each half of the flash */
    bool unsettled;         /**< a cut or a failure left the log unfit to append to */
    bool resumed;           /**< the log's end was written since the store was opened */
    int error;              /**< first failure of the running call */
    uint32_t block_size;    /**< bytes in a block, which is one or more sectors */
    uint32_t first_bank;    /**< one bit for each block of the first half */
    uint32_t both_banks;    /**< one bit for each block */
    uint32_t suspect;       /**< blocks that failed once */
    uint32_t retired;       /**< blocks that failed twice */
    torpor_store_log_t log; /**< the current log */
} torpor_store_t;

/** Space and wear */
typedef struct {
    uint32_t capacity;        /**< bytes that records can take, with their overhead */
    uint32_t used;            /**< bytes that they take now */
    uint32_t records;         /**< keys that have a value */
    uint32_t erases;          /**< of the most worn sector since formatting, but for cut ones */
    uint16_t retired_sectors; /**< sectors taken out of use */
    uint8_t unit; /**< a record takes its value and 8 bytes, rounded up to this, and this again */
} torpor_store_stats_t;

/**
 * @brief   Open the store on @p flash, and repair what a power cut left
 *
 * Blank flash becomes an empty store. Anything else that is not a sound store is left untouched.
 * If the repair is vetoed or fails, the store opens for reading and the next write tries again.
 *
 * @retval  0           on success
 * @retval  -EINVAL     the geometry is not supported
 * @retval  -EILSEQ     the flash holds something else
 * @retval  -ENOTSUP    the store has a newer format
 * @retval  -EXDEV      the store was made with another size or geometry
 */
int torpor_store_open(torpor_store_t *store, torpor_flash_t *flash);

/**
 * @brief   Erase whatever @p flash holds and open an empty store; no other thread may use @p store
 *
 * @warning Counters restart. Never use a key again that was used with the old ones.
 *
 * @retval  0           on success
 * @retval  -EINVAL     the geometry is not supported
 */
int torpor_store_format(torpor_store_t *store, torpor_flash_t *flash);

/**
 * @brief   Read the value of @p key
 *
 * @return  its length
 * @retval  -ENOENT     there is none
 * @retval  -ENOBUFS    it is longer than @p size
 */
int torpor_store_get(torpor_store_t *store, uint16_t key, void *buf, size_t size);

/**
 * @brief   Set the value of @p key
 *
 * @retval  0           it is in flash
 * @retval  -EMSGSIZE   @p len is above @ref TORPOR_STORE_VALUE_MAX
 * @retval  -ENOSPC     the store is full; a value no longer than the key's present one still fits
 */
int torpor_store_put(torpor_store_t *store, uint16_t key, const void *value, size_t len);

/** As @ref torpor_store_put, for a record of another @p kind than data */
int torpor_store_put_kind(torpor_store_t *store, uint16_t key, const void *value, size_t len,
                          torpor_record_kind_t kind);

/**
 * @brief   Remove @p key. Its old values stay in flash for a while: see @ref torpor_store_purge.
 *
 * @retval  0           the key has no value now, whether or not it had one
 */
int torpor_store_delete(torpor_store_t *store, uint16_t key);

/**
 * @brief   Erase every replaced or deleted value, at the cost of one erase of each sector
 *
 * @retval  0           none is left
 * @retval  -EROFS      a worn-out sector could be neither erased nor overwritten
 */
int torpor_store_purge(torpor_store_t *store);

/** @ref torpor_store_delete, then @ref torpor_store_purge. Call it again if power failed in it. */
int torpor_store_delete_secret(torpor_store_t *store, uint16_t key);

/**
 * @brief   Find the lowest key that is at least @p from. The store may change between calls.
 *
 * ```
 * for (int32_t key = first - 1; (key = torpor_store_next(store, key + 1)) >= 0 && key <= last;)
 * ```
 *
 * @return  the key
 * @retval  -ENOENT     there is none
 */
int32_t torpor_store_next(torpor_store_t *store, uint32_t from);

/**
 * @brief   Describe the value of @p key without reading it; @p kind may be NULL
 *
 * @return  its length
 * @retval  -ENOENT     there is none
 */
int torpor_store_describe(torpor_store_t *store, uint16_t key, torpor_record_kind_t *kind);

/** Measure space and wear; returns 0 on success */
int torpor_store_stats(torpor_store_t *store, torpor_store_stats_t *stats);

/** The cause of a store's negative @p error, in words */
const char *torpor_store_strerror(int error);

/** RIOT only: the store that auto-init opened, or NULL if it did not open */
torpor_store_t *torpor_store_system(void);

#ifdef __cplusplus
}
#endif

/** @} */
