/*
 * SPDX-License-Identifier: MIT
 */

/* torpor-gateway dtls-access: the access-control server, apart from its gateways. */

#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "role.h"
#include "torpor/dtls_access/link.h"
#include "torpor/linux/dtls.h"
#include "torpor/linux/system.h"

#define WAKE_MS      1000
#define COMPLAINT_MS 1000

static const char usage[] =
    "Usage: torpor-gateway dtls-access --state DIR [--listen ADDR] [--port N]\n"
    "\n"
    "Gives the gateways that `torpor dtls gateway` made known their policy and tickets.\n"
    "\n"
    "  --state DIR    the folder that `torpor dtls` edits; changes apply at once\n"
    "  --listen ADDR  default ::1\n"
    "  --port N       UDP, default 5690\n";

/* A grant is made when its gateway first asks, and kept until the database or the hour changes. */
typedef struct cached {
    uint32_t gateway;
    torpor_linux_secret_t grant;
    uint8_t digest[TORPOR_SHA256_SIZE];
    struct cached *next;
} cached_t;

typedef struct {
    torpor_linux_database_t database;
    cached_t *grants;
    time_t hour;
    uint64_t quiet_until;
    int socket;
} server_t;

static void _forget_grants(server_t *server)
{
    while (server->grants) {
        cached_t *first = server->grants;
        server->grants = first->next;
        torpor_linux_secret_free(&first->grant);
        free(first);
    }
}

static const cached_t *_grant_of(server_t *server, uint32_t gateway)
{
    for (const cached_t *cached = server->grants; cached; cached = cached->next) {
        if (cached->gateway == gateway) {
            return cached;
        }
    }
    cached_t *made = torpor_linux_allocate(1, sizeof(*made));
    made->gateway = gateway;
    made->grant = torpor_linux_database_grant(&server->database, gateway);
    torpor_sha256(made->digest, made->grant.data, made->grant.len);
    made->next = server->grants;
    server->grants = made;

    torpor_bytes_t name;
    torpor_dtls_list_t sensors;
    torpor_dtls_find_gateway(&server->database.policy, gateway, &name, &sensors);
    printf("granted gateway %.*s\n", (int)name.len, (const char *)name.data);
    return made;
}

static void _complain(server_t *server, const struct sockaddr *from, socklen_t len,
                      const char *cause)
{
    char host[NI_MAXHOST] = "?";
    uint64_t now = torpor_linux_now_ms();

    if (now >= server->quiet_until) {
        server->quiet_until = now + COMPLAINT_MS;
        getnameinfo(from, len, host, sizeof(host), NULL, 0, NI_NUMERICHOST);
        printf("refused %s: %s\n", host, cause);
    }
}

static void _serve_one(server_t *server)
{
    const torpor_dtls_policy_t *database = &server->database.policy;
    torpor_dtls_link_message_t message;
    struct sockaddr_storage storage;
    struct sockaddr *from = (struct sockaddr *)&storage;
    socklen_t from_len = sizeof(storage);

    ssize_t len = recvfrom(server->socket, &message, sizeof(message), MSG_TRUNC, from, &from_len);
    if (len < 0) {
        return;
    }
    int result = len == sizeof(message) ? torpor_dtls_link_accept(database, &message) : -EBADMSG;
    if (result != 0) {
        _complain(server, from, from_len,
                  result == -ENOENT ? "unknown gateway" : "wrong key, or not a request");
        return;
    }

    const cached_t *cached = _grant_of(server, torpor_be_get(message.header.gateway, 4));
    const torpor_bytes_t grant = { cached->grant.data, cached->grant.len };
    if (torpor_dtls_link_answer(database, torpor_rng_system(), &message, grant, cached->digest) ==
        0) {
        sendto(server->socket, &message, sizeof(message), 0, from, from_len);
    }
}

static void _serve(server_t *server)
{
    while (!torpor_linux_stopping()) {
        struct pollfd request = { .fd = server->socket, .events = POLLIN };
        bool asked = poll(&request, 1, WAKE_MS) > 0;

        if (torpor_linux_database_refresh(&server->database)) {
            _forget_grants(server);
            puts("database loaded");
        }
        time_t hour = time(NULL) / TORPOR_DTLS_HOUR_SEC;
        if (hour != server->hour) {
            server->hour = hour;
            _forget_grants(server);
        }
        if (asked) {
            _serve_one(server);
        }
    }
}

static int _run(int argc, char **argv)
{
    const char *state = NULL;
    const char *host = "::1";
    uint16_t port = TORPOR_DTLS_LINK_PORT;
    const torpor_flag_t flags[] = {
        TORPOR_FLAG_TEXT("--state", state),
        TORPOR_FLAG_TEXT("--listen", host),
        TORPOR_FLAG_NUMBER("--port", port, 1, UINT16_MAX),
        { 0 },
    };

    torpor_linux_flags(argc, argv, flags, usage);
    if (!state) {
        errx(TORPOR_EXIT_USAGE, "--state is required; see --help");
    }

    server_t server = { .socket = torpor_linux_dtls_link_socket(host, port, true) };
    torpor_linux_database_open(&server.database, state);
    torpor_linux_catch_stop();
    printf("listening on %s port %u\n", host, port);
    _serve(&server);

    _forget_grants(&server);
    torpor_linux_database_close(&server.database);
    close(server.socket);
    return EXIT_SUCCESS;
}

ROLE("dtls-access", "access-control server for gateways that do delegated DTLS", _run)
