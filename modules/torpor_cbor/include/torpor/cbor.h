/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_cbor CBOR
 * @ingroup     torpor
 * @brief       A small CBOR (RFC 8949) writer and reader
 *
 * Errors stick: after the first, every call does nothing and returns zero. Write or read a whole
 * structure, then check once.
 *
 * The writer gives the shortest encoding; the reader takes any width. Floats and items of
 * indefinite length can be skipped but not read.
 *
 * All members are public. One thread at a time may use a reader or a writer.
 * @{
 *
 * @file
 */

#include "torpor/base.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Deepest nesting that @ref torpor_cbor_skip follows */
#ifndef CONFIG_TORPOR_CBOR_DEPTH_MAX
#  define CONFIG_TORPOR_CBOR_DEPTH_MAX 12
#endif

/** Major types */
typedef enum {
    TORPOR_CBOR_UINT,   /**< unsigned integer */
    TORPOR_CBOR_NINT,   /**< negative integer */
    TORPOR_CBOR_BYTES,  /**< byte string */
    TORPOR_CBOR_TEXT,   /**< text string */
    TORPOR_CBOR_ARRAY,  /**< array */
    TORPOR_CBOR_MAP,    /**< map */
    TORPOR_CBOR_TAG,    /**< tag */
    TORPOR_CBOR_SIMPLE, /**< simple value or float */
    TORPOR_CBOR_END,    /**< no item: the input has ended or failed */
} torpor_cbor_type_t;

#define TORPOR_CBOR_FALSE 20 /**< the simple value false */
#define TORPOR_CBOR_TRUE  21 /**< the simple value true */
#define TORPOR_CBOR_NULL  22 /**< the simple value null */

/** A writer; start it with @ref torpor_cbor_writer */
typedef struct {
    uint8_t *buf; /**< output */
    size_t size;  /**< room in buf */
    size_t len;   /**< bytes written */
    bool failed;  /**< something did not fit */
} torpor_cbor_writer_t;

/** A reader; start it with @ref torpor_cbor_reader */
typedef struct {
    const uint8_t *next; /**< first unread byte */
    size_t left;         /**< unread bytes */
    bool failed;         /**< something was malformed or unexpected; callers may set it too */
} torpor_cbor_reader_t;

/** Start writing to @p buf */
static inline torpor_cbor_writer_t torpor_cbor_writer(void *buf, size_t size)
{
    torpor_cbor_writer_t writer = { (uint8_t *)buf, size, 0, false };
    return writer;
}

/** Write the head of an item: an unsigned integer, a tag, a simple value, a length or a count */
void torpor_cbor_put_head(torpor_cbor_writer_t *writer, torpor_cbor_type_t type, uint64_t value);

/** Write an integer */
void torpor_cbor_put_int(torpor_cbor_writer_t *writer, int64_t value);

/** Write a byte string */
void torpor_cbor_put_bytes(torpor_cbor_writer_t *writer, const void *data, size_t len);

/** Write a text string */
void torpor_cbor_put_text(torpor_cbor_writer_t *writer, const void *text, size_t len);

/** Copy bytes as they are; they may lie in the writer's own buffer */
void torpor_cbor_put_raw(torpor_cbor_writer_t *writer, const void *data, size_t len);

/** Turn all that was written since `writer->len` was @p start into one byte string */
void torpor_cbor_wrap(torpor_cbor_writer_t *writer, size_t start);

/**
 * @brief   Finish writing
 *
 * @return  the length written
 * @retval  -ENOBUFS    it did not fit
 */
int torpor_cbor_written(const torpor_cbor_writer_t *writer);

/** Start reading @p data */
static inline torpor_cbor_reader_t torpor_cbor_reader(const void *data, size_t len)
{
    torpor_cbor_reader_t reader = { (const uint8_t *)data, len, false };
    return reader;
}

/** The type of the next item */
torpor_cbor_type_t torpor_cbor_peek(const torpor_cbor_reader_t *reader);

/** Read the head of an item of @p type. A length or count never exceeds the bytes left. */
uint64_t torpor_cbor_get_head(torpor_cbor_reader_t *reader, torpor_cbor_type_t type);

/** Read an unsigned integer of at most @p max */
uint64_t torpor_cbor_get_uint(torpor_cbor_reader_t *reader, uint64_t max);

/** Read an integer that fits int64_t */
int64_t torpor_cbor_get_int(torpor_cbor_reader_t *reader);

/** Read a byte string */
torpor_bytes_t torpor_cbor_get_bytes(torpor_cbor_reader_t *reader);

/** Read a byte string of exactly @p len bytes into @p out */
void torpor_cbor_get_fixed(torpor_cbor_reader_t *reader, void *out, size_t len);

/** Read a text string; its UTF-8 is not checked */
torpor_bytes_t torpor_cbor_get_text(torpor_cbor_reader_t *reader);

/** Pass over one whole item and return its encoding */
torpor_bytes_t torpor_cbor_skip(torpor_cbor_reader_t *reader);

/** Whether everything was read, without error */
static inline bool torpor_cbor_done(const torpor_cbor_reader_t *reader)
{
    return !reader->failed && reader->left == 0;
}

#ifdef __cplusplus
}
#endif

/** @} */
