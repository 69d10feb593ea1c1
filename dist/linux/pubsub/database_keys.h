/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* How items, topics and publications are numbered, in SQLite and in PostgreSQL alike. */

#include "torpor/broker/storage.h"
#include "torpor/reading.h"

#define DATABASE_ITEM_BITS 8

static inline int64_t database_item_key(uint32_t slot, uint8_t item)
{
    return slot == TORPOR_BROKER_OWN_SLOT ? -1 - item : (int64_t)slot << DATABASE_ITEM_BITS | item;
}

static inline int64_t database_topic_number(uint32_t slot, uint8_t place)
{
    return (int64_t)slot * TORPOR_TOPICS_MAX + place;
}

/* The sequence number with which a run starts, if `highest` is the last that is known. */
int64_t torpor_database_first_sequence(int64_t highest);
