/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "revocations.h"
#include "torpor/linux/system.h"

static torpor_revocation_t *_known; /* sorted */
static size_t _known_count;
static torpor_revocation_t *_changes;
static size_t _change_count;

static const torpor_revocation_t *_find(const uint8_t *identity)
{
    return _known ? bsearch(identity, _known, _known_count, sizeof(*_known), by_identity) : NULL;
}

/* Starts the changes with each revocation in `list` that the database does not have as such. */
static void _gather(const allow_list_t *list)
{
    _changes = torpor_linux_allocate(list->count + _known_count + 1, sizeof(*_changes));
    for (size_t i = 0; i < list->count; i++) {
        const allow_entry_t *entry = &list->entries[i];
        const torpor_revocation_t *known = _find(entry->identity);
        if (entry->listing == TORPOR_REVOKED &&
            !(known && known->state == TORPOR_REVOCATION_LISTED)) {
            memcpy(_changes[_change_count].identity, entry->identity, TORPOR_IDENTITY_SIZE);
            _changes[_change_count++].state = TORPOR_REVOCATION_LISTED;
        }
    }
}

void revocations_compare(torpor_database_t *database, const allow_list_t *list)
{
    revocations_close();
    _known_count = torpor_database_revocations(database, &_known);
    _gather(list);
    for (torpor_revocation_t *known = _known; known < _known + _known_count; known++) {
        if (allow_list_find(list, known->identity) == TORPOR_REVOKED) {
            continue;
        }
        if (known->state == TORPOR_REVOCATION_LISTED) {
            bool lost = !list->path || list->was_lost;
            known->state = lost ? TORPOR_REVOCATION_HELD : TORPOR_REVOCATION_LIFTED;
            _changes[_change_count++] = *known;
        }
        if (known->state == TORPOR_REVOCATION_HELD) {
            char name[TORPOR_IDENTITY_HEX + 1];
            torpor_identity_text(name, known->identity);
            warnx("%s stays revoked, although no allow file says so; 'torpor remove' adds the line",
                  name);
        }
    }
}

void revocations_store(torpor_database_t *database)
{
    if (!torpor_database_change_revocations(database, _changes, _change_count)) {
        warnx("the revocations are in force, but could not be copied to the database");
    }
}

bool revocations_hold(const uint8_t *identity)
{
    const torpor_revocation_t *known = _find(identity);

    return known && known->state == TORPOR_REVOCATION_HELD;
}

bool revocations_back_up(const char *database, const char *allow, const char *to)
{
    allow_list_t list = { .path = allow };

    /* The file may have changed while the broker was not running. */
    bool read = allow_list_refresh(&list) || !allow;
    if (!read) {
        warnx("%s was not read, so the backup has only the revocations that the broker has seen",
              allow);
    }
    _gather(&list);
    unsigned damaged = torpor_database_back_up(database, to, _changes, _change_count);
    if (damaged > 0) {
        warnx("%s was written, with that damage in it", to);
    }
    allow_list_close(&list);
    revocations_close();
    return damaged == 0;
}

void revocations_close(void)
{
    free(_known);
    free(_changes);
    _known = _changes = NULL;
    _known_count = _change_count = 0;
}
