/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "torpor/crypto.h"
#include "torpor/linux/dtls.h"
#include "torpor/linux/system.h"

void torpor_linux_secret_free(torpor_linux_secret_t *secret)
{
    if (secret->data) {
        torpor_wipe(secret->data, secret->len);
    }
    free(secret->data);
    *secret = (torpor_linux_secret_t){ NULL, 0 };
}

static torpor_linux_secret_t _allocate(size_t len)
{
    return (torpor_linux_secret_t){ torpor_linux_allocate(1, len + 1), len };
}

/* Returns the cause of a failure. */
static const char *_read(torpor_linux_database_t *database, FILE *file)
{
    if (fstat(fileno(file), &database->seen) != 0) {
        return strerror(errno);
    }
    if ((size_t)database->seen.st_size > TORPOR_LINUX_DTLS_POLICY_MAX) {
        return "larger than 16 MiB";
    }

    torpor_linux_secret_t bytes = _allocate((size_t)database->seen.st_size);
    torpor_dtls_policy_t policy;
    int result =
        torpor_dtls_policy_parse(&policy, bytes.data, fread(bytes.data, 1, bytes.len, file));
    if (result != 0 || policy.is_grant) {
        torpor_linux_secret_free(&bytes);
        return result == -ENOTSUP ? "written by another version of Torpor" :
                                    "damaged, or not an access-control database";
    }
    torpor_linux_secret_free(&database->bytes);
    database->bytes = bytes;
    database->policy = policy;
    return NULL;
}

static const char *_load(torpor_linux_database_t *database)
{
    FILE *file = fopen(database->path, "rbe");

    if (!file) {
        return errno == ENOENT ? "no such file; `torpor dtls sensor` makes it" : strerror(errno);
    }
    /* Unbuffered, so that no keys stay behind in the C library. */
    setvbuf(file, NULL, _IONBF, 0);
    const char *cause = _read(database, file);
    fclose(file);
    return cause;
}

void torpor_linux_database_open(torpor_linux_database_t *database, const char *folder)
{
    memset(database, 0, sizeof(*database));
    database->path = torpor_linux_path(folder, "access.cbor");

    const char *cause = _load(database);
    if (cause) {
        errx(TORPOR_EXIT_USAGE, "%s: %s", database->path, cause);
    }
}

bool torpor_linux_database_refresh(torpor_linux_database_t *database)
{
    if (!torpor_linux_file_changed(database->path, &database->seen)) {
        return false;
    }
    const char *cause = _load(database);
    if (cause) {
        warnx("%s: %s; the policy stays as it was", database->path, cause);
    }
    return !cause;
}

torpor_linux_secret_t torpor_linux_database_grant(const torpor_linux_database_t *database,
                                                  uint32_t gateway)
{
    torpor_linux_secret_t grant = _allocate(TORPOR_DTLS_GRANT_SIZE(database->bytes.len));
    uint32_t hour = (uint32_t)(time(NULL) / TORPOR_DTLS_HOUR_SEC);
    int len = torpor_dtls_grant_at(&database->policy, gateway, hour, grant.data, grant.len);

    if (len < 0) {
        torpor_linux_secret_free(&grant);
    }
    else {
        grant.len = (size_t)len;
    }
    return grant;
}

void torpor_linux_database_close(torpor_linux_database_t *database)
{
    torpor_linux_secret_free(&database->bytes);
    free(database->path);
    database->path = NULL;
}
