/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_coap
 * @{
 *
 * @file
 * @brief       A server's answer: the body, cut to the block asked for (RFC 7959), and links
 *
 * A resource writes its whole body, and only the requested block is kept. So a body may be far
 * larger than any buffer.
 */

#include "torpor/coap.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Bodies up to this size are always written to their end, so that their size is known */
#define TORPOR_BODY_SMALL 512

/** A body being written */
typedef struct {
    uint8_t *block;  /**< receives the block */
    uint32_t size;   /**< bytes in a block: a power of two from 16 to 1,024 */
    uint32_t offset; /**< where in the body the block starts */
    uint32_t len;    /**< bytes of body so far */
    uint32_t etag;   /**< a hash of those bytes; a resource that stops early sets its own */
} torpor_body_t;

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

/** Append @p link, after a comma unless it is the first */
void torpor_body_put_link(torpor_body_t *body, const torpor_link_t *link);

/**
 * @brief   Give @p response the block as its payload, with Block2 and ETag if there are others
 *
 * @retval  0           done
 * @retval  -ERANGE     the block lies past the end of the body
 */
int torpor_body_finish(const torpor_body_t *body, torpor_coap_t *response);

/** Whether @p link passes one query such as `rt=core.ps*` (RFC 6690, 4.1) */
bool torpor_link_matches(const torpor_link_t *link, torpor_bytes_t query);

#ifdef __cplusplus
}
#endif

/** @} */
