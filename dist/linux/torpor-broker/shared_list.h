/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/*
 * A list that all brokers of a site share. The database's version is the one in force. An edit of
 * this machine's copy is merged into it, and the copy is then brought up to date.
 */

#include "list_copy.h"

/* What messages call the database's allow list */
#define SHARED_LIST "the shared list"

typedef struct {
    const char *kind;
    bool
        admits; /* it is the allow list: it has names, and its revocations are not lost by a slip */

    torpor_postgres_list_t shared;          /* its version is 0 while there is none */
    bool changed;                           /* `shared` has, since the user last cleared this */
    list_copy_t copy;                       /* its path is NULL if this machine keeps none */
    char copied[TORPOR_POSTGRES_STAMP + 1]; /* the version that the copy had last */
    bool edited;
    uint64_t settled_at; /* an editor may be writing until then */
} shared_list_t;

/* Keeps a copy at `path`, unless that is NULL. Ends the program if it is another site's. */
void shared_list_open(shared_list_t *list, const char *path, const char *site);

/* Takes what is new on either side, without waiting for editors. */
void shared_list_sync(shared_list_t *list, torpor_postgres_t *site);

/* The same for a program that ends afterwards, with or without writing the copy. False if it failed. */
bool shared_list_sync_once(shared_list_t *list, torpor_postgres_t *site, bool write);

/* Adds the revocations that the allow list lacks. */
void shared_list_revoke(shared_list_t *list, torpor_postgres_t *site,
                        const torpor_revocation_t *revocations, size_t count);

/* Leaves the list in its copy, as a file that is no longer shared. False if it failed. */
bool shared_list_hand_over(shared_list_t *list, torpor_postgres_t *site);

void shared_list_close(shared_list_t *list);
