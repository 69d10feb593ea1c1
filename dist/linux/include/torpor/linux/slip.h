/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_linux_slip Linux: SLIP frames
 * @ingroup     torpor
 * @brief       The framing of RFC 1055, as RIOT's `slipmux` uses it for packets and for its console
 *
 * One thread at a time may use a reader, and of its members only `frame` may be read.
 * @{
 *
 * @file
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TORPOR_SLIP_FRAME_MAX 2048 /**< longest frame; RIOT's buffer has this size */
#define TORPOR_SLIP_TEXT      0x0a /**< first byte of a frame that holds console text */

/** Most bytes that a frame of @p len bytes takes on the line */
#define TORPOR_SLIP_ENCODED_MAX(len) (2 * (len) + 2)

/** Gathers a frame; start with zeros */
typedef struct {
    size_t len;                           /**< bytes in frame so far */
    bool escaped;                         /**< the last byte began an escape */
    bool spoilt;                          /**< too long or wrongly escaped: skip to the end */
    uint8_t frame[TORPOR_SLIP_FRAME_MAX]; /**< valid until the next byte */
} torpor_slip_reader_t;

/** Take one byte from the line; returns the length of the sound frame that it ends, or else 0 */
size_t torpor_slip_read(torpor_slip_reader_t *reader, uint8_t byte);

/** Encode a frame into @p out; returns the bytes written */
size_t torpor_slip_write(uint8_t *out, const uint8_t *frame, size_t len);

/** @} */
