/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_linux_postgres Linux: the broker's storage in PostgreSQL
 * @ingroup     torpor_broker
 *
 * One database holds many sites. A connection may write to its site only once it has claimed it,
 * and the database refuses its commits from the moment that another has. After any failure every
 * call gives `-EIO`, @ref torpor_postgres_trouble says why, and the caller connects anew.
 * One thread at a time may use a connection. All members may be read.
 * @{
 *
 * @file
 */

#include "torpor/linux/database.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A connection to one site */
typedef struct torpor_postgres torpor_postgres_t;

/** What the database says of a site */
typedef struct {
    bool exists;   /**< it has been created */
    bool has_keys; /**< and a broker has used it */
    bool moved;    /**< its state has gone elsewhere, and no broker may use it */
    bool copied;   /**< commits wait for a synchronous replica */
    bool flushed;  /**< the server has `fsync` on */
} torpor_postgres_facts_t;

/** Ends the program, without repeating @p url, unless libpq can use it */
void torpor_postgres_check_url(const char *url);

/** Connect to the site @p name, and @p create it if need be. A statement may take @p patience_ms. */
torpor_postgres_t *torpor_postgres_connect(const char *url, const char *name, bool create,
                                           uint32_t patience_ms);

/** Why the connection has failed, or NULL. It never holds a password. */
const char *torpor_postgres_trouble(const torpor_postgres_t *site);

/** The facts as they were on connecting, claiming or refreshing */
torpor_postgres_facts_t torpor_postgres_facts(const torpor_postgres_t *site);

/** Read them again, since the server's settings can change at any time. 0 or `-EIO`. */
int torpor_postgres_refresh_facts(torpor_postgres_t *site);

/** Say so if the site has no keys yet, and name the others, since its name may be mistyped */
void torpor_postgres_warn_if_new(torpor_postgres_t *site);

/** Whether a commit of the site's writer has been waiting for the replica for @p waited_ms */
bool torpor_postgres_awaits_replica(torpor_postgres_t *site, uint32_t waited_ms);

/**
 * @brief   Become the site's only writer, if it has none or that has been silent for @p silence_ms
 *
 * @retval  0       done; the database notes @p who for its operator
 * @retval  -EBUSY  another has the site
 * @retval  -EIO    the connection has failed
 */
int torpor_postgres_claim(torpor_postgres_t *site, const char *who, uint32_t silence_ms);

/** Prove that the claim holds and the database commits, unless the last second has. 0 or `-EIO`. */
int torpor_postgres_confirm(torpor_postgres_t *site);

/**
 * @brief   Read the claimed site into RAM, for @p slots sensors and @p history publications per topic
 *
 * @retval  0       done
 * @retval  -ENOMEM the site has more sensors
 * @retval  -EIO    the connection has failed
 */
int torpor_postgres_load(torpor_postgres_t *site, uint32_t slots, uint32_t history);

/** Read only the broker's keys, which needs no claim. 0 or `-EIO`. */
int torpor_postgres_load_keys(torpor_postgres_t *site);

/** The loaded site as a broker's storage. Its history has only what is committed. */
torpor_broker_storage_t torpor_postgres_storage(torpor_postgres_t *site);

/** Read the observations that a broker has saved. Returns their length, 0 for none, or `-EIO`. */
int torpor_postgres_get_observers(torpor_postgres_t *site, void *buf, size_t size);

/** Replace them. 0 or `-EIO`. */
int torpor_postgres_put_observers(torpor_postgres_t *site, torpor_bytes_t saved);

/** Write the site, which may be in use, to the new SQLite file @p to. 0 or `-EIO`. */
int torpor_postgres_export(torpor_postgres_t *site, const char *to,
                           const torpor_revocation_t *revocations, size_t count);

/**
 * @brief   Put the SQLite file @p from in the place of the claimed site, whose lists stay. 0 or `-EIO`.
 *
 * What the site held is kept as the moved site @p aside. Close the connection afterwards.
 */
int torpor_postgres_import(torpor_postgres_t *site, const char *from, const char *aside);

/** Bar all brokers from the claimed site. 0 or `-EIO`. */
int torpor_postgres_mark_moved(torpor_postgres_t *site);

/** Close it and give up the claim; what was not committed is lost, as in a crash */
void torpor_postgres_close(torpor_postgres_t *site);

/** Characters in the stamp of a list */
#define TORPOR_POSTGRES_STAMP 16

/** One version of a text that the site's brokers share. Release it with @ref torpor_postgres_list_free. */
typedef struct {
    int64_t version;                       /**< counts from 1; 0 if there is no such list */
    char stamp[TORPOR_POSTGRES_STAMP + 1]; /**< names its content */
    char *lines;                           /**< its text, or NULL if that is too old to be kept */
    char *names;                           /**< the JSON that goes with it, or an empty text */
} torpor_postgres_list_t;

/** Make @p list the newest version of @p kind. Returns 1 if its content changed, 0 or `-EIO`. */
int torpor_postgres_list_refresh(torpor_postgres_t *site, const char *kind,
                                 torpor_postgres_list_t *list);

/** Fill in the zeroed @p list with the version that has this @p stamp, if any. 0 or `-EIO`. */
int torpor_postgres_list_find(torpor_postgres_t *site, const char *kind, const char *stamp,
                              torpor_postgres_list_t *list);

/** Add a version. 0, `-EAGAIN` if another has taken its number, or `-EIO`. */
int torpor_postgres_list_add(torpor_postgres_t *site, const char *kind,
                             const torpor_postgres_list_t *list);

/** Delete all versions of the site's lists. 0 or `-EIO`. */
int torpor_postgres_lists_delete(torpor_postgres_t *site);

/**
 * @brief   Allocate @p theirs with the changes from @p base to @p mine, which win a conflict
 *
 * @retval  0           done
 * @retval  -EBADMSG    one of them is neither JSON nor empty; the connection is still good
 * @retval  -EIO        the connection has failed
 */
int torpor_postgres_merge_json(torpor_postgres_t *site, const char *base, const char *mine,
                               const char *theirs, char **merged);

/** Release the texts and zero @p list */
void torpor_postgres_list_free(torpor_postgres_list_t *list);

#ifdef __cplusplus
}
#endif

/** @} */
