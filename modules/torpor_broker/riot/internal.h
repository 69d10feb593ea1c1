/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "torpor/broker/riot.h"

/* An entry of the operator's list, as it is stored */
typedef struct {
    uint8_t listing;
    uint8_t identity[TORPOR_IDENTITY_SIZE];
    uint8_t version; /* last, because the first release stored the entry without it */
} torpor_list_entry_t;

/* Reads the next entry after the key `after`, which starts at 0: its key, -ENOENT or an error. */
int32_t torpor_list_next(int32_t after, torpor_list_entry_t *entry);
torpor_listing_t torpor_list_lookup(void *context, const uint8_t identity[TORPOR_IDENTITY_SIZE]);
