/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_linux_store Linux: a store in a file
 * @ingroup     torpor_store
 *
 * The file is an image of flash with 4 KiB sectors. Writes are on the disk when they return.
 * The file has no lock against threads, so one at a time may use it.
 * @{
 *
 * @file
 */

#include "torpor/store.h"

/** A file size that holds 32 KiB of records */
#define TORPOR_LINUX_STORE_SIZE 65536

/** A store and its file; it must not move while it is open */
typedef struct {
    torpor_flash_t flash; /**< private */
    torpor_store_t store; /**< the store */
    uint8_t *image;       /**< private: a copy of the file */
    size_t changed_from;  /**< private: start of what the file still lacks */
    size_t changed_to;    /**< private: its end */
    int fd;               /**< private */
    int failed;           /**< 0, or the negative errno with which writing the file failed */
} torpor_linux_store_t;

/**
 * @brief   Open and lock the store in @p path
 *
 * A missing file is created for its owner alone, with @p size bytes: a multiple of 8 KiB, up to
 * 16 MiB. A file that exists keeps its size.
 *
 * @retval  0       on success
 * @retval  -EBUSY  another process has it open
 * @return  an error of @ref torpor_store_open or of the file system
 */
int torpor_linux_store_open(torpor_linux_store_t *file, const char *path, size_t size);

/** As @ref torpor_linux_store_open, but a failure prints its cause and ends the program */
torpor_store_t *torpor_linux_store_require(torpor_linux_store_t *file, const char *path,
                                           size_t size);

/** Release the file, and wipe the copy in memory */
void torpor_linux_store_close(torpor_linux_store_t *file);

/** @} */
