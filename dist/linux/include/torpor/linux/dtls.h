/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_linux_dtls Linux: delegated DTLS
 * @ingroup     torpor
 *
 * The access-control database in a file, and the socket of the link to its server.
 * One thread at a time may use a database. All members may be read.
 * @{
 *
 * @file
 */

#include <sys/stat.h>

#include "torpor/dtls_access.h"

/** Largest database, and largest grant */
#define TORPOR_LINUX_DTLS_POLICY_MAX ((size_t)16 << 20)

/** Bytes on the heap that hold secrets */
typedef struct {
    uint8_t *data; /**< NULL while empty */
    size_t len;    /**< their number */
} torpor_linux_secret_t;

/** The database in a state folder, which `torpor dtls` may replace at any time */
typedef struct {
    char *path;                  /**< its file */
    struct stat seen;            /**< the file as last read */
    torpor_linux_secret_t bytes; /**< its content */
    torpor_dtls_policy_t policy; /**< parsed */
} torpor_linux_database_t;

/** Wipe and free */
void torpor_linux_secret_free(torpor_linux_secret_t *secret);

/** Read the database in @p folder, or end the program with the cause */
void torpor_linux_database_open(torpor_linux_database_t *database, const char *folder);

/** Read it again if it was replaced; true if it changed. A bad file is reported and not used. */
bool torpor_linux_database_refresh(torpor_linux_database_t *database);

/** The grant of @p gateway for this hour; empty if there is no such gateway */
torpor_linux_secret_t torpor_linux_database_grant(const torpor_linux_database_t *database,
                                                  uint32_t gateway);

/** Wipe and free */
void torpor_linux_database_close(torpor_linux_database_t *database);

/** A UDP socket bound to @p host, or connected to it; ends the program if that fails */
int torpor_linux_dtls_link_socket(const char *host, uint16_t port, bool listen);

/** @} */
