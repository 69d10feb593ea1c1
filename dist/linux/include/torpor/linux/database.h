/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_linux_database Linux: the broker's storage in SQLite
 * @ingroup     torpor_broker
 *
 * Functions that return nothing print the cause of a failure and end the program.
 * One thread at a time may use a database. All members may be read.
 * @{
 *
 * @file
 */

#include "torpor/broker/storage.h"
#include "torpor/sign.h"

#ifdef __cplusplus
extern "C" {
#endif

/** An open database */
typedef struct torpor_database torpor_database_t;

/** What is known of a revoked identity */
typedef struct {
    uint8_t identity[TORPOR_IDENTITY_SIZE]; /**< of a sensor or a kit */
    /** Where the revocation stands */
    enum {
        TORPOR_REVOCATION_LIFTED, /**< the operator has reinstated it */
        TORPOR_REVOCATION_LISTED, /**< the allow file has it, and lifts it by dropping it */
        TORPOR_REVOCATION_HELD,   /**< it outlasted a restore or the file, and no file lifts it */
    } state;
} torpor_revocation_t;

/**
 * @brief   Open or create the database for @p slots sensors, keeping @p history publications per topic
 *
 * It refuses, and leaves unchanged, a database that is broken or has lost commits or the broker's
 * keys. Other damaged records are named on stderr; reading a damaged slot gives `-EBADMSG`.
 */
torpor_database_t *torpor_database_open(const char *path, uint32_t slots, uint32_t history);

/** A database in memory that holds only the broker's keys from @p path, which may be in use */
torpor_database_t *torpor_database_open_keys(const char *path);

/** The database as a broker's storage */
torpor_broker_storage_t torpor_database_storage(torpor_database_t *database);

/** Allocate the revocations in force, sorted by identity, and return their number */
size_t torpor_database_revocations(torpor_database_t *database, torpor_revocation_t **revocations);

/** The same from the file at @p path, which is checked and left unchanged */
size_t torpor_database_revocations_in(const char *path, torpor_revocation_t **revocations);

/** Store changed revocations, all or none, while the storage has no uncommitted writes */
bool torpor_database_change_revocations(torpor_database_t *database,
                                        const torpor_revocation_t *changes, size_t count);

/** Note the allow file's @p path or NULL, while the storage has no uncommitted writes */
void torpor_database_note_allow_file(torpor_database_t *database, const char *path);

/** The allow file noted in the database at @p path, to be freed by the caller, or NULL */
char *torpor_database_allow_file(const char *path);

/** Delete the damaged records, and all else of their sensors. Close the database afterwards. */
void torpor_database_discard_damaged(torpor_database_t *database);

/** Rewrite the file, so that nothing deleted lingers in it */
void torpor_database_scrub(torpor_database_t *database);

/** Close it; what was not committed is lost, as in a crash */
void torpor_database_close(torpor_database_t *database);

/** Check the database at @p from, which may be in use, and copy it to the new file @p to */
void torpor_database_copy(const char *from, const char *to);

/** The same, adding @p revocations to the copy; returns how many damaged records it has named */
unsigned torpor_database_back_up(const char *from, const char *to,
                                 const torpor_revocation_t *revocations, size_t count);

/** Set the database at @p path aside, so that no broker starts there until a restore */
void torpor_database_mark_moved(const char *path);

/** End the program if the database that is missing at @p path has been set aside in that way */
void torpor_database_refuse_if_moved(const char *path);

/** Put @p backup in the place of the database at @p path, which is kept and whose revocations hold */
void torpor_database_restore(const char *backup, const char *path);

#ifdef __cplusplus
}
#endif

/** @} */
