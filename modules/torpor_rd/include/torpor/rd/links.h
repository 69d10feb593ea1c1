/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_rd
 * @{
 *
 * @file
 * @brief       Reads links (RFC 6690) into a packed list, which lookups walk without parsing
 *
 * What is packed can be written out again safely: names are tokens in lower case, targets hold
 * only the characters of an IRI, and values are UTF-8 without control characters.
 * One thread at a time may use a list. All members may be read.
 */

#include "torpor/coap/body.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_RD_ATTRIBUTES_MAX 16  /**< attributes of a link, or parameters of a registration */
#define TORPOR_RD_REFERENCE_MAX  191 /**< characters in a target or an anchor */

/** A packed list. Set `data` and `size`, and the rest to zero. */
typedef struct {
    char *data;         /**< the caller's buffer */
    uint16_t size;      /**< its size */
    uint16_t len;       /**< bytes used */
    uint8_t attributes; /**< of the last link */
} torpor_rd_list_t;

/** A link that points into a list. Each value is followed by a NUL. */
typedef struct {
    torpor_link_t link;                                          /**< the link */
    torpor_attribute_t attributes[TORPOR_RD_ATTRIBUTES_MAX + 1]; /**< with one to spare */
} torpor_rd_link_t;

/**
 * @brief   Append the links in @p text. After a failure the list must be discarded.
 *
 * @retval  0           done
 * @retval  -EBADMSG    not link format
 * @retval  -E2BIG      a target is too long, or has too many attributes
 * @retval  -ENOBUFS    the list is full
 */
int torpor_rd_list_parse(torpor_rd_list_t *list, torpor_bytes_t text);

/** Append a link without attributes; returns as @ref torpor_rd_list_parse */
int torpor_rd_list_add_link(torpor_rd_list_t *list, torpor_bytes_t target);

/** Give the last link an attribute; returns as @ref torpor_rd_list_parse */
int torpor_rd_list_add_attribute(torpor_rd_list_t *list, torpor_bytes_t name, torpor_bytes_t value);

/** Read the link at @p at, which starts as 0, and move past it; false at the end */
bool torpor_rd_list_next(const torpor_rd_list_t *list, size_t *at, torpor_rd_link_t *link);

/** The first value of the attribute @p name of an unpacked link, or NULL */
const char *torpor_rd_link_value(const torpor_rd_link_t *link, const char *name);

#ifdef __cplusplus
}
#endif

/** @} */
