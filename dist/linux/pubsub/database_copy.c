/*
 * SPDX-License-Identifier: MIT
 */

/* Backups, and putting one in place. */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "database_file.h"

#define ASIDE "%s.replaced-%lld%s"

static const char *const _parts[] = { "-wal", "-shm", "" };

/* Returns the copy, open and in today's format. */
static sqlite3 *_copy(const char *from, const char *to, unsigned *damaged)
{
    int64_t sequence;
    sqlite3 *sql = torpor_database_connect_checked(from, SQLITE_OPEN_READONLY, &sequence);
    sqlite3_stmt *copy = torpor_database_prepare(sql, "VACUUM INTO ?");

    *damaged = torpor_database_name_damage(sql);
    /* The copy holds the broker's keys, and must not replace an older backup. */
    int fd = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0) {
        err(EXIT_FAILURE, "cannot create %s", to);
    }
    if (sqlite3_bind_text(copy, 1, to, -1, SQLITE_STATIC) != SQLITE_OK ||
        sqlite3_step(copy) != SQLITE_DONE || fsync(fd) != 0) {
        unlink(to);
        errx(EXIT_FAILURE, "cannot write %s: %s", to, sqlite3_errmsg(sql));
    }
    close(fd);
    sqlite3_finalize(copy);
    sqlite3_close(sql);

    sql = torpor_database_connect(to, SQLITE_OPEN_READWRITE);
    torpor_database_upgrade(sql);
    return sql;
}

unsigned torpor_database_back_up(const char *from, const char *to,
                                 const torpor_revocation_t *revocations, size_t count)
{
    unsigned damaged;
    sqlite3 *copy = _copy(from, to, &damaged);

    if (!torpor_database_store_revocations(copy, revocations, count)) {
        unlink(to);
        errx(EXIT_FAILURE, "cannot write the revocations to %s", to);
    }
    sqlite3_close(copy);
    return damaged;
}

void torpor_database_copy(const char *from, const char *to)
{
    torpor_database_back_up(from, to, NULL, 0);
}

static bool _taken(const char *path, long long stamp)
{
    bool taken = false;

    for (size_t i = 0; i < TORPOR_COUNT(_parts); i++) {
        char *aside = torpor_linux_format(ASIDE, path, stamp, _parts[i]);
        taken |= access(aside, F_OK) == 0;
        free(aside);
    }
    return taken;
}

/* The journal goes with its database, since it would corrupt any other that took the name. */
static void _move_aside(const char *path)
{
    long long stamp = time(NULL);

    while (_taken(path, stamp)) {
        stamp++;
    }
    for (size_t i = 0; i < TORPOR_COUNT(_parts); i++) {
        char *from = torpor_linux_format("%s%s", path, _parts[i]);
        char *to = torpor_linux_format(ASIDE, path, stamp, _parts[i]);
        if (rename(from, to) != 0 && errno != ENOENT) {
            err(EXIT_FAILURE, "cannot move %s aside", from);
        }
        free(from);
        free(to);
    }
}

void torpor_database_mark_moved(const char *path)
{
    char *mark = torpor_linux_format("%s-moved", path);
    char *draft = torpor_linux_format("%s.new", mark);
    int fd = open(draft, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

    if (fd < 0) {
        err(EXIT_FAILURE, "cannot create %s", mark);
    }
    close(fd);
    _move_aside(path);
    torpor_linux_rename(draft, mark);
    free(draft);
    free(mark);
}

void torpor_database_restore(const char *backup, const char *path)
{
    char *incoming = torpor_linux_format("%s.incoming", path);
    struct stat status;
    unsigned damaged;

    unlink(incoming);
    sqlite3 *sql = _copy(backup, incoming, &damaged);
    /* SQLite deletes the journal of an empty file, even if it only reads. */
    const char *replaced = stat(path, &status) == 0 && status.st_size > 0 ? path : "";
    witness_t witness;

    torpor_witness_read(path, &witness);
    torpor_database_merge_revocations(sql, replaced);
    /* The database, if it is readable, may know a higher sequence number than its witness. */
    int64_t stored = 0;
    torpor_database_glance(replaced, 0, HIGHEST_SEQUENCE, &stored);
    witness.sequence = stored > witness.sequence ? stored : witness.sequence;
    witness.commits = torpor_database_number(sql, "SELECT commits FROM facts");
    sqlite3_close(sql);

    /* After a cut between any two steps the broker refuses to start, or has the whole backup. */
    torpor_witness_replace(path, (witness_t){ INT64_MAX, witness.sequence });
    _move_aside(path);
    torpor_linux_rename(incoming, path);
    torpor_witness_replace(path, witness);
    free(incoming);

    char *mark = torpor_linux_format("%s-moved", path);
    unlink(mark);
    free(mark);
}
