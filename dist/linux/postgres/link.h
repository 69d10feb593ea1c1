/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/*
 * All that the storage needs of libpq: statements with a time limit, in binary form. Without libpq,
 * link_absent.c takes the place of link.c.
 */

#include <endian.h>

#include "torpor/base.h"

typedef struct torpor_pg torpor_pg_t;

/* Parameters. The statement must give each its type: bigint for a number. */
#define PG_NUMBER(number)                                                                          \
    ((torpor_bytes_t){ (const uint8_t *)&(uint64_t){ htobe64((uint64_t)(number)) },                \
                       sizeof(uint64_t) })
#define PG_QUERY(link, statement, ...)                                                             \
    torpor_pg_query(link, statement, (const torpor_bytes_t[]){ __VA_ARGS__, { NULL, 0 } })

/* Never NULL; torpor_pg_trouble() tells whether it has failed. */
torpor_pg_t *torpor_pg_connect(const char *url, uint32_t patience_ms);

const char *torpor_pg_trouble(const torpor_pg_t *link);

/* Makes every later call fail, and returns -EIO. The first cause is kept. */
int torpor_pg_fail(torpor_pg_t *link, const char *cause);

/* Runs statements that have no parameters. Returns as torpor_pg_query() does. */
int torpor_pg_run(torpor_pg_t *link, const char *statements);

/*
 * Runs a constant statement, which is prepared at its first use. A parameter without data ends the
 * list. Returns the number of rows, which last until the next statement, or -EIO.
 */
int torpor_pg_query(torpor_pg_t *link, const char *statement, const torpor_bytes_t *parameters);

/* A null has no data. */
torpor_bytes_t torpor_pg_bytes(const torpor_pg_t *link, int row, int column);

void torpor_pg_close(torpor_pg_t *link);

/* A bigint, a boolean or an integer that is not negative. A null gives 0. */
static inline int64_t torpor_pg_number(const torpor_pg_t *link, int row, int column)
{
    torpor_bytes_t bytes = torpor_pg_bytes(link, row, column);
    uint64_t number = 0;

    for (size_t i = 0; i < bytes.len; i++) {
        number = number << 8 | bytes.data[i];
    }
    return (int64_t)number;
}
