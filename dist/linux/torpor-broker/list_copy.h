/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/*
 * A machine's copy of a shared list: a text file, perhaps with FILE.names beside it. Its last line
 * names the site and version that it came from, so that an edit is understood whenever it is found.
 */

#include <sys/stat.h>

#include "torpor/linux/postgres.h"

typedef struct {
    const char *path;
    const char *site;
    char *names_path; /* or NULL */
    struct stat seen[2];
} list_copy_t;

/* Gives `list` the stamp of its content. */
void list_copy_stamp(torpor_postgres_list_t *list);

/* Whether a file differs from how it was at the last call */
bool list_copy_changed(list_copy_t *copy);

/* Whether the file is stamped as another site's, which comes with a warning */
bool list_copy_is_foreign(const list_copy_t *copy);

/* Takes the lock that the `torpor` command holds while it edits. Returns a descriptor, or -1. */
int list_copy_lock(const list_copy_t *copy, bool wait);

/*
 * The texts are NULL for missing files, and the stamp is the one in the file, or empty. Returns
 * false, with a warning and the lines that are text, if something cannot be read.
 */
bool list_copy_read(const list_copy_t *copy, torpor_postgres_list_t *list);

/* Replaces the files, with the list's stamp unless that is empty. False comes with a warning. */
bool list_copy_write(const list_copy_t *copy, const torpor_postgres_list_t *list);
