/*
 * SPDX-License-Identifier: MIT
 */

/*
 * SQLite takes a damaged frame of its journal for the journal's end, and says nothing. Only a note
 * kept outside the database can show that commits are missing.
 */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "database_file.h"

#define ENDING       "-witness"
#define COMMITS_AT   2
#define SEQUENCE_AT  22
#define CHECKSUM_AT  42
#define WITNESS_SIZE 51
#define READ_TRIES   3 /* a running broker may be writing it */

static void _format(char text[WITNESS_SIZE + 1], witness_t witness)
{
    snprintf(text, WITNESS_SIZE + 1, "1 %019" PRId64 " %019" PRId64 " ", witness.commits,
             witness.sequence);
    snprintf(text + CHECKSUM_AT, WITNESS_SIZE + 1 - CHECKSUM_AT, "%08" PRIx32 "\n",
             torpor_coap_hash(CHECKSUM_START, text, CHECKSUM_AT));
}

static bool _read(int fd, witness_t *witness)
{
    char text[WITNESS_SIZE + 1] = "";
    char expected[WITNESS_SIZE + 1];
    bool whole = pread(fd, text, WITNESS_SIZE, 0) == WITNESS_SIZE;
    witness_t found = { strtoll(text + COMMITS_AT, NULL, 10),
                        strtoll(text + SEQUENCE_AT, NULL, 10) };

    _format(expected, found);
    whole &= strcmp(text, expected) == 0;
    *witness = whole ? found : (witness_t){ 0 };
    return whole;
}

int torpor_witness_read(const char *database, witness_t *witness)
{
    char *path = torpor_linux_format("%s" ENDING, database);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool whole = false;

    if (fd < 0 && errno != ENOENT) {
        err(EXIT_FAILURE, "cannot read %s", path);
    }
    free(path);
    *witness = (witness_t){ 0 };
    if (fd < 0) {
        return -ENOENT;
    }
    for (int tries = 0; !whole && tries < READ_TRIES; tries++) {
        whole = _read(fd, witness);
    }
    close(fd);
    return whole ? 0 : -EBADMSG;
}

static bool _write(int fd, witness_t witness)
{
    char text[WITNESS_SIZE + 1];

    _format(text, witness);
    return pwrite(fd, text, WITNESS_SIZE, 0) == WITNESS_SIZE;
}

void torpor_witness_replace(const char *database, witness_t witness)
{
    char *path = torpor_linux_format("%s" ENDING, database);
    char *draft = torpor_linux_format("%s.new", path);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);

    if (fd < 0 || !_write(fd, witness) || fsync(fd) != 0) {
        err(EXIT_FAILURE, "cannot write %s", path);
    }
    close(fd);
    torpor_linux_rename(draft, path);
    free(draft);
    free(path);
}

int torpor_witness_open(const char *database)
{
    char *path = torpor_linux_format("%s" ENDING, database);
    int fd = open(path, O_WRONLY | O_CLOEXEC);

    if (fd < 0) {
        err(EXIT_FAILURE, "cannot write %s", path);
    }
    free(path);
    return fd;
}

void torpor_witness_update(int fd, witness_t witness)
{
    if (!_write(fd, witness)) {
        warn("cannot write the database's witness");
    }
}
