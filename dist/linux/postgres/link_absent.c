/*
 * SPDX-License-Identifier: MIT
 */

/* For `make POSTGRESQL=no`. Nothing gets past the check of the URL. */

#include <err.h>
#include <stdlib.h>

#include "link.h"
#include "torpor/linux/postgres.h"
#include "torpor/linux/system.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

void torpor_postgres_check_url(const char *url)
{
    errx(TORPOR_EXIT_USAGE, "this build has no PostgreSQL; build it without POSTGRESQL=no");
}

torpor_pg_t *torpor_pg_connect(const char *url, uint32_t patience_ms)
{
    torpor_postgres_check_url(url);
    abort();
}

const char *torpor_pg_trouble(const torpor_pg_t *link)
{
    abort();
}

int torpor_pg_fail(torpor_pg_t *link, const char *cause)
{
    abort();
}

int torpor_pg_run(torpor_pg_t *link, const char *statements)
{
    abort();
}

int torpor_pg_query(torpor_pg_t *link, const char *statement, const torpor_bytes_t *parameters)
{
    abort();
}

torpor_bytes_t torpor_pg_bytes(const torpor_pg_t *link, int row, int column)
{
    abort();
}

void torpor_pg_close(torpor_pg_t *link)
{
    abort();
}

/* NOLINTEND(misc-unused-parameters) */
