/*
 * SPDX-License-Identifier: MIT
 */

#include <assert.h>
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <postgresql/libpq-fe.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "link.h"
#include "torpor/crypto.h"
#include "torpor/linux/postgres.h"
#include "torpor/linux/system.h"

#define STATEMENTS_MAX 32
#define PARAMETERS_MAX 24
#define BINARY         1

struct torpor_pg {
    PGconn *connection;
    PGresult *result;
    uint32_t patience_ms;
    const char *prepared[STATEMENTS_MAX];
    char *trouble;
};

/* With an unescaped @ or / in it, part of a password ends up here, where libpq's errors show it. */
static bool _holds_a_stray_password(const PQconninfoOption *option)
{
    bool shown = strcmp(option->keyword, "host") == 0 || strcmp(option->keyword, "port") == 0 ||
                 strcmp(option->keyword, "dbname") == 0;

    return shown && option->val && strchr(option->val, '@');
}

/* libpq ends the user's name at an @ even among the parameters, and takes the rest for a host. */
static bool _splits_a_parameter(const char *url)
{
    const char *authority = strstr(url, "://");
    const char *stop = authority ? strpbrk(authority + strlen("://"), "?@/") : NULL;

    return stop && *stop == '?' && stop[strcspn(stop, "@/")] == '@';
}

void torpor_postgres_check_url(const char *url)
{
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool good = options != NULL && !_splits_a_parameter(url);

    for (const PQconninfoOption *option = options; good && option->keyword; option++) {
        good = !_holds_a_stray_password(option);
    }
    PQconninfoFree(options);
    if (!good) {
        errx(
            TORPOR_EXIT_USAGE,
            "the URL must look like postgresql://USER@HOST:PORT/DATABASE?sslmode=verify-full, with "
            "only libpq's parameters; put the password in ~/.pgpass, or percent-encode it");
    }
}

int torpor_pg_fail(torpor_pg_t *link, const char *cause)
{
    if (!link->trouble) {
        char *end = link->trouble = torpor_linux_format("%s", cause);
        /* libpq gives each host a line, and its hints indented lines. */
        for (const char *c = cause; *c; c++) {
            if (*c != '\t' && (*c != '\n' || c[1])) {
                *end++ = (char)(*c == '\n' ? ' ' : *c);
            }
        }
        *end = '\0';
    }
    return -EIO;
}

const char *torpor_pg_trouble(const torpor_pg_t *link)
{
    return link->trouble;
}

/* Only the first line of a report is used, since its details may quote a row with secret keys. */
static void _fail_with(torpor_pg_t *link, const PGresult *result)
{
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

    torpor_pg_fail(link, message ? message : PQerrorMessage(link->connection));
}

/* A commit whose wait for the replica was cancelled succeeds, with no more than a warning. */
static void _on_warning(void *context, const PGresult *result)
{
    _fail_with(context, result);
}

torpor_pg_t *torpor_pg_connect(const char *url, uint32_t patience_ms)
{
    /* What the URL says overrides the entries before it. */
    static const char *const keys[] = {
        "connect_timeout", "target_session_attrs", "fallback_application_name", "dbname", NULL,
    };
    const char *values[] = { "2", "read-write", "torpor-broker", url, NULL };
    torpor_pg_t *link = torpor_linux_allocate(1, sizeof(*link));

    link->patience_ms = patience_ms;
    link->connection = PQconnectdbParams(keys, values, true);
    if (PQstatus(link->connection) != CONNECTION_OK || PQsetnonblocking(link->connection, 1) != 0) {
        torpor_pg_fail(link, PQerrorMessage(link->connection));
    }
    PQsetNoticeReceiver(link->connection, _on_warning, link);
    return link;
}

/* Until PQgetResult() would not block */
static void _wait(torpor_pg_t *link, uint64_t deadline)
{
    PGconn *connection = link->connection;

    while (!link->trouble && PQisBusy(connection)) {
        int unsent = PQflush(connection);
        uint64_t now = torpor_linux_now_ms();
        struct pollfd socket = { PQsocket(connection), unsent > 0 ? POLLIN | POLLOUT : POLLIN, 0 };

        /* Flushing reads too, and may have found the answer. */
        if (unsent >= 0 && PQisBusy(connection) &&
            poll(&socket, 1, deadline > now ? (int)(deadline - now) : 0) == 0) {
            torpor_pg_fail(link, "no answer in time: the server or its synchronous replica is "
                                 "away, or slower than --takeover allows");
        }
        else if (unsent < 0 || !PQconsumeInput(connection)) {
            torpor_pg_fail(link, PQerrorMessage(connection));
        }
    }
}

/* Secret keys pass through results. */
static void _forget_result(torpor_pg_t *link)
{
    for (int row = 0; row < PQntuples(link->result); row++) {
        for (int column = 0; column < PQnfields(link->result); column++) {
            torpor_wipe(PQgetvalue(link->result, row, column),
                        (size_t)PQgetlength(link->result, row, column));
        }
    }
    PQclear(link->result);
    link->result = NULL;
}

/* The rows come before the commit, so only the end of all results says that it is durable. */
static int _finish(torpor_pg_t *link, bool sent)
{
    uint64_t deadline = torpor_linux_now_ms() + link->patience_ms;

    if (!sent) {
        return torpor_pg_fail(link, PQerrorMessage(link->connection));
    }
    for (_wait(link, deadline); !link->trouble; _wait(link, deadline)) {
        PGresult *result = PQgetResult(link->connection);
        if (!result) {
            return link->trouble ? -EIO : PQntuples(link->result);
        }
        _forget_result(link);
        link->result = result;
        if (PQresultStatus(result) != PGRES_TUPLES_OK &&
            PQresultStatus(result) != PGRES_COMMAND_OK) {
            _fail_with(link, result);
        }
    }
    return -EIO;
}

int torpor_pg_run(torpor_pg_t *link, const char *statements)
{
    return link->trouble ? -EIO : _finish(link, PQsendQuery(link->connection, statements));
}

int torpor_pg_query(torpor_pg_t *link, const char *statement, const torpor_bytes_t *parameters)
{
    const char *values[PARAMETERS_MAX];
    int lengths[PARAMETERS_MAX];
    int formats[PARAMETERS_MAX];
    size_t index = 0;
    int count = 0;

    while (link->prepared[index] && link->prepared[index] != statement) {
        index++;
        assert(index < STATEMENTS_MAX);
    }
    const char name[] = { (char)('A' + index), '\0' };
    if (!link->trouble && !link->prepared[index]) {
        link->prepared[index] = statement;
        _finish(link, PQsendPrepare(link->connection, name, statement, 0, NULL));
    }
    for (; parameters[count].data; count++) {
        assert(count < PARAMETERS_MAX);
        values[count] = (const char *)parameters[count].data;
        lengths[count] = (int)parameters[count].len;
        formats[count] = BINARY;
    }
    return link->trouble ? -EIO :
                           _finish(link, PQsendQueryPrepared(link->connection, name, count, values,
                                                             lengths, formats, BINARY));
}

torpor_bytes_t torpor_pg_bytes(const torpor_pg_t *link, int row, int column)
{
    return PQgetisnull(link->result, row, column) ?
               (torpor_bytes_t){ NULL, 0 } :
               (torpor_bytes_t){ (const uint8_t *)PQgetvalue(link->result, row, column),
                                 (size_t)PQgetlength(link->result, row, column) };
}

void torpor_pg_close(torpor_pg_t *link)
{
    _forget_result(link);
    /* While a statement is on its way, libpq would wait to say goodbye. */
    if (link->trouble && PQsocket(link->connection) >= 0) {
        shutdown(PQsocket(link->connection), SHUT_RDWR);
    }
    PQfinish(link->connection);
    free(link->trouble);
    free(link);
}
