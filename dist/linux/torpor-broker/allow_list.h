/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The --allow file. */

#include <stdio.h>
#include <sys/stat.h>

#include "torpor/broker.h"
#include "torpor/linux/database.h"

typedef struct {
    uint8_t identity[TORPOR_IDENTITY_SIZE];
    torpor_listing_t listing;
} allow_entry_t;

typedef struct {
    const char *path;
    struct stat read_at; /* the file as it was when last read */
    allow_entry_t *entries;
    size_t count;
    size_t room;
    bool faulty;   /* the file has a bad line, so only its revocations were taken */
    bool was_lost; /* the file was missing, so what it lacks now was not removed on purpose */
    uint64_t open_until;
    uint32_t quota;
} allow_list_t;

/* Orders structs that start with an identity. */
int by_identity(const void *one, const void *other);

/* Reads an identity as people write it. It changes `text`. */
bool allow_list_identity(uint8_t identity[TORPOR_IDENTITY_SIZE], char *text);

/* Creates the file if it is missing, and ends the program if it cannot be used. */
void allow_list_open(allow_list_t *list, const char *path);

/* Reads the file again if it has changed, and returns whether it did. */
bool allow_list_refresh(allow_list_t *list);

/* The same for a text in memory. The list's path only names it in messages. */
void allow_list_take(allow_list_t *list, const char *lines);

/* Whether every line is good. If not, it names the first bad one. */
bool allow_list_valid(FILE *text, const char *source);

/* Allocates the revocations in `lines`, and returns their number. Without a `source` it is silent. */
size_t allow_list_revocations(const char *lines, const char *source,
                              torpor_revocation_t **revocations);

torpor_listing_t allow_list_find(const allow_list_t *list, const uint8_t *identity);

void allow_list_close(allow_list_t *list);
