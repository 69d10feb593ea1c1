/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_coap
 * @{
 *
 * @file
 * @brief       Bodies in blocks, sent and received (RFC 7959), and links (RFC 6690)
 *
 * A sender writes its whole body, and only the requested block is kept. So a body may be far
 * larger than any buffer. All members may be read.
 * Any thread may call, with structs of its own.
 */

#include "torpor/coap.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Bodies up to this size are always written to their end, so that their size is known */
#define TORPOR_BODY_SMALL 512

#define TORPOR_BOOKMARKS 4    /**< listings that can be read at once in linear time */
#define TORPOR_BLOCK_MIN 16   /**< bytes in the smallest block */
#define TORPOR_BLOCK_MAX 1024 /**< and in the largest */

/** What a Block1 or Block2 option says */
typedef struct {
    uint32_t offset; /**< where in the body the block starts */
    uint16_t size;   /**< a power of two */
    bool more;       /**< another block follows */
    bool reserved;   /**< the size exponent is 7, which only streams allow and read as 1,024 */
} torpor_block_t;

/** A body being received. Start with zeroes, or with the `size` to ask for. */
typedef struct {
    uint32_t offset;  /**< bytes received */
    uint16_t size;    /**< of the last block */
    uint8_t etag_len; /**< bytes in etag */
    uint8_t etag[8];  /**< of the first block */
} torpor_transfer_t;

/** What a character of link format is */
typedef enum {
    TORPOR_LINK_SYNTAX,     /**< a blank or other punctuation */
    TORPOR_LINK_START,      /**< the `<` of a link */
    TORPOR_LINK_TARGET,     /**< part of its target */
    TORPOR_LINK_TARGET_END, /**< the `>` */
    TORPOR_LINK_ATTRIBUTE,  /**< the `;` before an attribute */
    TORPOR_LINK_NAME,       /**< part of its name */
    TORPOR_LINK_EQUALS,     /**< the `=` before its value */
    TORPOR_LINK_VALUE,      /**< part of the value, without quotes and escapes */
    TORPOR_LINK_WRONG,      /**< not allowed here; the parser passes over it */
} torpor_link_part_t;

/** A body being written */
typedef struct {
    uint8_t *block;  /**< receives the block */
    uint32_t size;   /**< bytes in a block: a power of two from 16 to 1,024 */
    uint32_t offset; /**< where in the body the block starts */
    uint32_t len;    /**< bytes of body so far */
    uint32_t etag;   /**< a hash of those bytes; a resource that stops early sets its own */
} torpor_body_t;

/** Where a long listing stood, so that its next block or page does not start over */
typedef struct {
    uint32_t search;   /**< hash of the filters and of the version of what is listed */
    uint32_t page;     /**< hash of the page */
    uint32_t position; /**< the entry to go on with */
    uint32_t matched;  /**< results before it */
    uint32_t written;  /**< the body's length before it */
} torpor_bookmark_t;

/** An attribute of a link */
typedef struct {
    const char *name;     /**< such as `rt` */
    torpor_bytes_t value; /**< unquoted; `data` is NULL for an attribute without a value */
} torpor_attribute_t;

/** A link (RFC 6690) */
typedef struct {
    const char *target;                   /**< the URI reference */
    const torpor_attribute_t *attributes; /**< its attributes */
    size_t count;                         /**< entries in attributes */
} torpor_link_t;

/** Read a Block1 or Block2 value; @ref TORPOR_COAP_ABSENT is a first and last block of 1,024 bytes */
torpor_block_t torpor_block_read(uint32_t option);

/** The value for the block of @p size bytes at @p offset */
uint32_t torpor_block_option(uint32_t offset, uint32_t size, bool more);

/**
 * @brief   Count the payload of @p message as the next part, going by its Block1 or Block2 @p option
 *
 * @return  1 if more blocks follow, else 0
 * @retval  -EILSEQ     it is not the next block
 * @retval  -EAGAIN     the body has changed since the first
 * @retval  -EPROTO     it is malformed
 */
int torpor_transfer_take(torpor_transfer_t *transfer, const torpor_coap_t *message,
                         uint16_t option);

/**
 * @brief   Start a body for the block that a Block2 value asks for
 *
 * @param[out] body     the body
 * @param[in]  block    room for a block
 * @param[in]  size     of @p block: the largest block size to use
 * @param[in]  block2   the request's option, or @ref TORPOR_COAP_ABSENT
 */
void torpor_body_init(torpor_body_t *body, uint8_t *block, size_t size, uint32_t block2);

/** Append to the body */
void torpor_body_put(torpor_body_t *body, const void *data, size_t len);

/** Whether a long body may stop here, because the block is complete and more is known to follow */
bool torpor_body_enough(const torpor_body_t *body);

/** Skip to the furthest bookmark of @p start before the block and result @p first, and return it */
torpor_bookmark_t *torpor_body_resume(torpor_body_t *body,
                                      torpor_bookmark_t bookmarks[TORPOR_BOOKMARKS],
                                      torpor_bookmark_t start, uint64_t first);

/** Append @p link, after a comma unless it is the first */
void torpor_body_put_link(torpor_body_t *body, const torpor_link_t *link);

/** Give @p message the block, and @p option if there are other blocks; returns whether there are */
bool torpor_body_attach(const torpor_body_t *body, torpor_coap_t *message, uint16_t option);

/**
 * @brief   Give @p response the block as its payload, with Block2 and ETag if there are others
 *
 * @retval  0           done
 * @retval  -ERANGE     the block lies past the end of the body
 */
int torpor_body_finish(const torpor_body_t *body, torpor_coap_t *response);

/** Read the next @p character of link format. @p state starts as 0. */
torpor_link_part_t torpor_link_parse(uint8_t *state, uint8_t character);

/** Whether link format may end in this @p state */
bool torpor_link_complete(uint8_t state);

/** Whether an attribute may have this @p name */
bool torpor_link_name_valid(torpor_bytes_t name);

/** Whether @p link passes one query such as `rt=core.ps*` (RFC 6690, 4.1) */
bool torpor_link_matches(const torpor_link_t *link, torpor_bytes_t query);

#ifdef __cplusplus
}
#endif

/** @} */
