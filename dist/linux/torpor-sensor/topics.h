/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/*
 * One topic for each name that this sensor has ever published. They are kept in the store, because
 * the broker deletes a topic that a registration leaves out.
 */

#include "torpor/reading.h"
#include "torpor/store.h"

typedef struct {
    torpor_topic_t topics[TORPOR_TOPICS_MAX];
    torpor_field_t fields[TORPOR_TOPICS_MAX];
    char names[TORPOR_TOPICS_MAX][TORPOR_NAME_MAX + 1];
    char units[TORPOR_TOPICS_MAX][TORPOR_UNIT_MAX + 1];
    uint8_t count;
    bool encrypted; /* they are registered with key identifiers */
} topics_t;

/* Returns 0 or the store's error. */
int topics_load(topics_t *topics, torpor_store_t *store);
int topics_save(const topics_t *topics, torpor_store_t *store);
int topics_erase(torpor_store_t *store);

/* Whether the store says that its topics are private: 1, 0 or the store's error. */
int topics_load_privacy(torpor_store_t *store);
int topics_save_privacy(torpor_store_t *store, bool encrypted);

/* Counts key identifiers against the topics' room from now on; false if they do not fit. */
bool topics_make_private(topics_t *topics);

/* The index of the topic with this name and unit, or -1. */
int topics_find(const topics_t *topics, const char *name, const char *unit);

/* Adds a topic, or changes its unit. Returns NULL, or why it cannot. */
const char *topics_declare(topics_t *topics, const char *name, const char *unit);
