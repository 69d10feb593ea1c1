/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "allow_list.h"
#include "torpor/linux/system.h"

#define WORDS_MAX     3
#define NUMBER_DIGITS 12

static int _by_identity(const void *one, const void *other)
{
    return memcmp(one, other, TORPOR_IDENTITY_SIZE);
}

static bool _add(allow_list_t *list, char *text, torpor_listing_t listing)
{
    allow_entry_t entry = { .listing = listing };
    size_t len = 0;

    for (const char *c = text; *c; c++) {
        if (*c != ':') {
            text[len++] = *c;
        }
    }
    if (!torpor_identity_parse(entry.identity, (torpor_bytes_t){ (uint8_t *)text, len })) {
        return false;
    }
    /* The array doubles whenever its count reaches a power of two. */
    if ((list->count & (list->count - 1)) == 0 &&
        !(list->entries = reallocarray(list->entries, 2 * list->count + 1, sizeof(entry)))) {
        err(EXIT_FAILURE, "%s", list->path);
    }
    list->entries[list->count++] = entry;
    return true;
}

static bool _number(const char *text, uint64_t max, uint64_t *value)
{
    *value = strtoull(text, NULL, 10);
    return strspn(text, "0123456789") == strlen(text) && strlen(text) <= NUMBER_DIGITS &&
           *value <= max;
}

static bool _parse_line(void *context, char *line)
{
    allow_list_t *list = context;
    char *words[WORDS_MAX];

    line[strcspn(line, "#")] = '\0';
    size_t count = torpor_linux_words(line, words, WORDS_MAX);

    if (count == 3 && strcasecmp(words[0], "open") == 0) {
        uint64_t quota;
        bool good = _number(words[1], UINT64_MAX, &list->open_until);
        good &= _number(words[2], UINT32_MAX, &quota);
        list->quota = (uint32_t)quota;
        return good;
    }
    if (count == 2 && strcasecmp(words[0], "revoked") == 0) {
        return _add(list, words[1], TORPOR_REVOKED);
    }
    return count == 0 || (count == 1 && _add(list, words[0], TORPOR_LISTED));
}

static bool _parse(allow_list_t *list, FILE *file)
{
    unsigned bad = torpor_linux_lines(file, _parse_line, list);

    if (bad) {
        warnx("%s, line %u: expected one identity of 32 hex digits, 'revoked IDENTITY' or "
              "'open UNTIL QUOTA'; 'torpor enroll' takes spreadsheets",
              list->path, bad);
    }
    if (ferror(file)) {
        warn("cannot read %s", list->path);
    }
    return !bad && !ferror(file);
}

/* Sorts the entries. An identity that is both listed and revoked is revoked. */
static void _sort(allow_list_t *list)
{
    size_t kept = 0;

    if (list->count > 0) {
        qsort(list->entries, list->count, sizeof(*list->entries), _by_identity);
    }
    for (size_t i = 0; i < list->count; i++) {
        bool repeated = kept > 0 && _by_identity(&list->entries[kept - 1], &list->entries[i]) == 0;
        if (!repeated || list->entries[i].listing == TORPOR_REVOKED) {
            kept += !repeated;
            list->entries[kept - 1] = list->entries[i];
        }
    }
    list->count = kept;
}

static bool _unchanged(const struct stat *one, const struct stat *other)
{
    return one->st_ino == other->st_ino && one->st_size == other->st_size &&
           one->st_ctim.tv_sec == other->st_ctim.tv_sec &&
           one->st_ctim.tv_nsec == other->st_ctim.tv_nsec;
}

bool allow_list_refresh(allow_list_t *list)
{
    allow_list_t fresh = { .path = list->path };

    if (!list->path) {
        return false;
    }
    /* A file that has vanished looks like zeros, and so is reported once. */
    if (stat(list->path, &fresh.read_at) != 0) {
        fresh.read_at = (struct stat){ 0 };
    }
    if (_unchanged(&fresh.read_at, &list->read_at)) {
        return false;
    }
    list->read_at = fresh.read_at;

    FILE *file = fopen(list->path, "re");
    if (!file) {
        warn("cannot read %s", list->path);
        return false;
    }
    bool good = _parse(&fresh, file);
    fclose(file);
    allow_list_close(good ? list : &fresh);
    if (good) {
        _sort(&fresh);
        *list = fresh;
    }
    return good;
}

void allow_list_open(allow_list_t *list, const char *path)
{
    char *copy = strdup(path);

    torpor_linux_make_folder(dirname(copy));
    free(copy);

    int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0) {
        err(TORPOR_EXIT_USAGE, "cannot open %s", path);
    }
    close(fd);
    *list = (allow_list_t){ .path = path };
    if (!allow_list_refresh(list)) {
        exit(TORPOR_EXIT_USAGE);
    }
}

torpor_listing_t allow_list_find(const allow_list_t *list, const uint8_t *identity)
{
    const allow_entry_t *entry = list->count > 0 ? bsearch(identity, list->entries, list->count,
                                                           sizeof(*entry), _by_identity) :
                                                   NULL;
    return entry ? entry->listing : TORPOR_UNLISTED;
}

void allow_list_close(allow_list_t *list)
{
    free(list->entries);
}
