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
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "torpor/linux/system.h"

char *torpor_linux_path(const char *folder, const char *name)
{
    return torpor_linux_format("%s/%s", folder, name);
}

bool torpor_linux_file_changed(const char *path, struct stat *seen)
{
    const struct stat before = *seen;

    if (stat(path, seen) != 0) {
        *seen = (struct stat){ 0 };
    }
    return seen->st_ino != before.st_ino || seen->st_size != before.st_size ||
           seen->st_ctim.tv_sec != before.st_ctim.tv_sec ||
           seen->st_ctim.tv_nsec != before.st_ctim.tv_nsec;
}

void torpor_linux_make_folder(const char *path)
{
    char *partial = torpor_linux_path(path, "");

    for (char *end = partial + 1; *end; end++) {
        if (*end == '/') {
            *end = '\0';
            if (mkdir(partial, S_IRWXU) != 0 && errno != EEXIST) {
                err(EXIT_FAILURE, "cannot create %s", partial);
            }
            *end = '/';
        }
    }
    free(partial);
}

void torpor_linux_rename(const char *from, const char *to)
{
    char *copy = strdup(to);
    int folder = copy ? open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

    if (folder < 0 || rename(from, to) != 0 || fsync(folder) != 0) {
        err(EXIT_FAILURE, "cannot replace %s", to);
    }
    close(folder);
    free(copy);
}

/* The descriptor stays open: the kernel drops its locks however the process ends. */
static int _hold(const char *folder)
{
    struct flock other = { .l_type = F_WRLCK };

    torpor_linux_make_folder(folder);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool locked = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0;
    if (!locked && errno != EWOULDBLOCK) {
        err(EXIT_FAILURE, "cannot use state folder '%s'", folder);
    }
    if (!locked || (fcntl(fd, F_OFD_GETLK, &other) == 0 && other.l_type != F_UNLCK)) {
        errx(EXIT_FAILURE, "state folder %s is in use by another process", folder);
    }
    return fd;
}

void torpor_linux_hold_state(const char *folder)
{
    _hold(folder);
}

void torpor_linux_hold_editable_state(const char *folder)
{
    int fd = _hold(folder);

    if (fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK }) == 0) {
        flock(fd, LOCK_UN);
    }
}
