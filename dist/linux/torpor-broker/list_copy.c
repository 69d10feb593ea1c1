/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "list_copy.h"
#include "text.h"
#include "torpor/crypto.h"
#include "torpor/linux/system.h"

/* The stamp comes last, so that a file that was cut short has none. */
#define STAMP_LINE "# shared as "
#define STAMP_SITE " in site "
#define FILE_MAX   (64L << 20)
/* The recorder and the page read the lists as other users. */
#define NEW_MODE (S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH)

void list_copy_stamp(torpor_postgres_list_t *list)
{
    uint8_t digest[TORPOR_SHA256_SIZE];
    torpor_sha256_t hash;

    torpor_sha256_init(&hash);
    torpor_sha256_update(&hash, list->lines, strlen(list->lines) + 1);
    torpor_sha256_update(&hash, list->names, strlen(list->names));
    torpor_sha256_final(&hash, digest);
    torpor_hex_encode(list->stamp, digest, TORPOR_POSTGRES_STAMP / 2);
    list->stamp[TORPOR_POSTGRES_STAMP] = '\0';
}

bool list_copy_changed(list_copy_t *copy)
{
    bool names = copy->names_path && torpor_linux_file_changed(copy->names_path, &copy->seen[1]);

    return torpor_linux_file_changed(copy->path, &copy->seen[0]) || names;
}

/* A link is followed, and not replaced. */
static char *_target(const char *path)
{
    char *target = realpath(path, NULL);

    return target ? target : torpor_linux_format("%s", path);
}

int list_copy_lock(const list_copy_t *copy, bool wait)
{
    char *target = _target(copy->path);
    int folder = open(dirname(target), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    free(target);
    if (folder >= 0 && flock(folder, wait ? LOCK_EX : LOCK_EX | LOCK_NB) != 0) {
        close(folder);
        return -1;
    }
    return folder;
}

static bool _take_stamp(const char *line, char *stamp)
{
    size_t start = strlen(STAMP_LINE);
    bool is = strncmp(line, STAMP_LINE, start) == 0 &&
              strspn(line + start, "0123456789abcdef") == TORPOR_POSTGRES_STAMP;

    if (is) {
        snprintf(stamp, TORPOR_POSTGRES_STAMP + 1, "%.*s", TORPOR_POSTGRES_STAMP, line + start);
    }
    return is;
}

/* The site that a stamp's line names, cut out of it, or NULL */
static const char *_site_in(char *line)
{
    char stamp[TORPOR_POSTGRES_STAMP + 1];
    char *site = _take_stamp(line, stamp) ? strstr(line, STAMP_SITE) : NULL;

    if (site) {
        site += strlen(STAMP_SITE);
        site[strcspn(site, " \t")] = '\0';
    }
    return site;
}

bool list_copy_is_foreign(const list_copy_t *copy)
{
    torpor_linux_reader_t reader = { .file = fopen(copy->path, "re") };
    bool foreign = false;
    char *line;
    int result;

    if (!reader.file) {
        return false;
    }
    while (!foreign && (result = torpor_linux_read_line(&reader, &line)) != -ENOENT &&
           result != -EIO && ftell(reader.file) <= FILE_MAX) {
        const char *site = result == 0 ? _site_in(line) : NULL;
        foreign = site && strcmp(site, copy->site) != 0;
        if (foreign) {
            warnx("%s belongs to site %s, not %s, so nothing is taken from it; give --site %s, or "
                  "to use its lines here, give a copy without line %u",
                  copy->path, site, copy->site, site, reader.number);
        }
    }
    fclose(reader.file);
    return foreign;
}

static bool _read(const char *path, char **text, char *stamp)
{
    torpor_linux_reader_t reader = { .file = fopen(path, "re") };
    bool good = true;
    size_t len;
    char *line;
    int result;

    if (!reader.file) {
        good = errno == ENOENT;
        if (!good) {
            warn("cannot read %s", path);
        }
        return good;
    }
    FILE *out = text_write(text, &len);
    while ((result = torpor_linux_read_line(&reader, &line)) != -ENOENT && result != -EIO &&
           ftell(out) <= FILE_MAX) {
        if (result < 0 && good) {
            warnx("%s, line %u: not text, or too long", path, reader.number);
            good = false;
        }
        if (result == 0 && !(stamp && _take_stamp(line, stamp))) {
            fprintf(out, "%s\n", line);
        }
    }
    if (result != -ENOENT) {
        warnx("cannot read %s: %s", path, result == -EIO ? strerror(errno) : "it is over 64 MiB");
    }
    fclose(out);
    fclose(reader.file);
    return good && result == -ENOENT;
}

bool list_copy_read(const list_copy_t *copy, torpor_postgres_list_t *list)
{
    *list = (torpor_postgres_list_t){ 0 };
    bool good = _read(copy->path, &list->lines, list->stamp);
    return (!copy->names_path || _read(copy->names_path, &list->names, NULL)) && good;
}

static bool _replace(const char *path, const char *text, const char *stamp, const list_copy_t *copy)
{
    char *target = _target(path);
    char *draft = torpor_linux_format("%s.incoming", target);
    struct stat before;

    unlink(draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool good =
        fd >= 0 && dprintf(fd, "%s", text) >= 0 &&
        (!*stamp || dprintf(fd, STAMP_LINE "%s" STAMP_SITE "%s\n", stamp, copy->site) >= 0) &&
        fchmod(fd, NEW_MODE) == 0;
    /* Only root can keep another's ownership. */
    if (good && (stat(target, &before) == 0 || stat(copy->path, &before) == 0)) {
        good = (fchown(fd, before.st_uid, before.st_gid) == 0 || errno == EPERM) &&
               fchmod(fd, before.st_mode & ACCESSPERMS) == 0;
    }
    good = good && fsync(fd) == 0;
    if (good) {
        torpor_linux_rename(draft, target);
    }
    else {
        warn("cannot write %s", target);
        unlink(draft);
    }
    if (fd >= 0) {
        close(fd);
    }
    free(draft);
    free(target);
    return good;
}

/* The names go first. Under a newer stamp, old ones would look like an edit that undoes others'. */
bool list_copy_write(const list_copy_t *copy, const torpor_postgres_list_t *list)
{
    return (!copy->names_path || !*list->names ||
            _replace(copy->names_path, list->names, "", copy)) &&
           _replace(copy->path, list->lines, list->stamp, copy);
}
