/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_subscriber
 * @{
 *
 * @file
 * @brief       Finds the topics in a list of links (RFC 6690) of any length, block by block
 *
 * One thread at a time may feed a list.
 */

#include "torpor/reading.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Where the broker serves readings */
#define TORPOR_DATA_PATH "/ps/data/"

/** Receives the identity and the name of a topic */
typedef void (*torpor_topic_visit_t)(void *context, const uint8_t identity[TORPOR_IDENTITY_SIZE],
                                     const char *name);

/** A parser. Set the first two members, and the rest to zero. */
typedef struct {
    torpor_topic_visit_t
        visit;     /**< gets each link to a topic's data; other links are passed over */
    void *context; /**< passed to visit */
    uint8_t state; /**< private */
    uint8_t len;   /**< private: bytes in target, or more than fit */
    /** private: the link being read */
    char target[sizeof(TORPOR_DATA_PATH "/") + TORPOR_IDENTITY_HEX + TORPOR_NAME_MAX];
} torpor_links_t;

/** Read the next @p part of the list */
void torpor_links_feed(torpor_links_t *links, torpor_bytes_t part);

#ifdef __cplusplus
}
#endif

/** @} */
