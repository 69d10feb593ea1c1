/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "allow_list.h"
#include "text.h"
#include "torpor/linux/system.h"

#define WORDS_MAX     3
#define NUMBER_DIGITS 12

int by_identity(const void *one, const void *other)
{
    return memcmp(one, other, TORPOR_IDENTITY_SIZE);
}

static void _append(allow_list_t *list, allow_entry_t entry)
{
    if (list->count == list->room) {
        list->room = 2 * list->room + 1;
        list->entries = torpor_linux_resize(list->entries, list->room, sizeof(entry));
    }
    list->entries[list->count++] = entry;
}

bool allow_list_identity(uint8_t identity[TORPOR_IDENTITY_SIZE], char *text)
{
    size_t len = 0;
    const char *c = text + (*text == '\'');

    for (c += strncasecmp(c, "0x", 2) == 0 ? 2 : 0; *c; c++) {
        if (*c != ':' && *c != '-') {
            text[len++] = *c;
        }
    }
    return torpor_identity_parse(identity, (torpor_bytes_t){ (uint8_t *)text, len });
}

static bool _add(allow_list_t *list, char *text, torpor_listing_t listing)
{
    allow_entry_t entry = { .listing = listing };

    if (!allow_list_identity(entry.identity, text)) {
        return false;
    }
    _append(list, entry);
    return true;
}

static bool _number(const char *text, uint64_t max, uint64_t *value)
{
    *value = strtoull(text, NULL, 10);
    return strspn(text, "0123456789") == strlen(text) && strlen(text) <= NUMBER_DIGITS &&
           *value <= max;
}

static bool _parse_line(allow_list_t *list, char *line)
{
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
    if (count >= 2 && strcasecmp(words[0], "revoked") == 0) {
        return _add(list, words[1], TORPOR_REVOKED) && count == 2;
    }
    return count == 0 || (count == 1 && _add(list, words[0], TORPOR_LISTED));
}

/* Names the first bad line, and goes on to gather the revocations after it. */
static bool _parse(allow_list_t *list, FILE *file)
{
    torpor_linux_reader_t reader = { .file = file };
    bool good = true;
    char *line;
    int result;

    while ((result = torpor_linux_read_line(&reader, &line)) != -ENOENT && result != -EIO) {
        bool bad = result < 0 || !_parse_line(list, line);
        if (bad && good && list->path) {
            warnx("%s, line %u: expected one identity of 32 hex digits, 'revoked IDENTITY' or "
                  "'open UNTIL QUOTA'; 'torpor enroll' takes spreadsheets",
                  list->path, reader.number);
        }
        good &= !bad;
    }
    if (result == -EIO) {
        warn("cannot read %s", list->path);
    }
    return good && result != -EIO;
}

/* Sorts the entries. An identity that is both listed and revoked is revoked. */
static void _sort(allow_list_t *list)
{
    size_t kept = 0;

    if (list->count > 0) {
        qsort(list->entries, list->count, sizeof(*list->entries), by_identity);
    }
    for (size_t i = 0; i < list->count; i++) {
        bool repeated = kept > 0 && by_identity(&list->entries[kept - 1], &list->entries[i]) == 0;
        if (!repeated || list->entries[i].listing == TORPOR_REVOKED) {
            kept += !repeated;
            list->entries[kept - 1] = list->entries[i];
        }
    }
    list->count = kept;
}

/* It closes `file`. */
static void _take(allow_list_t *list, FILE *file)
{
    allow_list_t fresh = { .path = list->path,
                           .read_at = list->read_at,
                           .was_lost = list->was_lost };
    bool good = _parse(&fresh, file);

    fclose(file);
    if (good) {
        allow_list_close(list);
        _sort(&fresh);
        *list = fresh;
    }
    else {
        for (size_t i = 0; i < fresh.count; i++) {
            if (fresh.entries[i].listing == TORPOR_REVOKED) {
                _append(list, fresh.entries[i]);
            }
        }
        allow_list_close(&fresh);
        _sort(list);
        list->faulty = true;
    }
}

bool allow_list_refresh(allow_list_t *list)
{
    if (!list->path || !torpor_linux_file_changed(list->path, &list->read_at)) {
        return false;
    }
    FILE *file = fopen(list->path, "re");
    if (!file) {
        list->was_lost |= errno == ENOENT;
        warn("cannot read %s", list->path);
        return false;
    }
    _take(list, file);
    return true;
}

void allow_list_take(allow_list_t *list, const char *lines)
{
    _take(list, text_read(lines));
}

bool allow_list_valid(FILE *text, const char *source)
{
    allow_list_t list = { .path = source };
    bool good = _parse(&list, text);

    allow_list_close(&list);
    return good;
}

size_t allow_list_revocations(const char *lines, const char *source,
                              torpor_revocation_t **revocations)
{
    allow_list_t list = { .path = source };
    size_t count = 0;

    allow_list_take(&list, lines);
    *revocations = torpor_linux_allocate(list.count + 1, sizeof(**revocations));
    for (size_t i = 0; i < list.count; i++) {
        if (list.entries[i].listing == TORPOR_REVOKED) {
            memcpy((*revocations)[count].identity, list.entries[i].identity, TORPOR_IDENTITY_SIZE);
            (*revocations)[count++].state = TORPOR_REVOCATION_LISTED;
        }
    }
    allow_list_close(&list);
    return count;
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
    if (!allow_list_refresh(list) || list->faulty) {
        exit(TORPOR_EXIT_USAGE);
    }
    list->was_lost = list->read_at.st_size == 0;
}

torpor_listing_t allow_list_find(const allow_list_t *list, const uint8_t *identity)
{
    const allow_entry_t *entry = list->count > 0 ? bsearch(identity, list->entries, list->count,
                                                           sizeof(*entry), by_identity) :
                                                   NULL;
    return entry ? entry->listing : TORPOR_UNLISTED;
}

void allow_list_close(allow_list_t *list)
{
    free(list->entries);
}
