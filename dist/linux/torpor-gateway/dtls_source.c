/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "dtls_source.h"
#include "torpor/linux/system.h"

#define LOOK_MS             250
#define CREDENTIAL_TEXT_MAX 256

/* Takes ownership of the grant, and returns why it is unusable. */
static const char *_use(dtls_source_t *source, torpor_linux_secret_t grant, uint64_t now)
{
    const char *cause = torpor_dtls_gateway_load(source->gateway, now, grant.data, grant.len);

    torpor_linux_secret_free(&source->grant);
    source->grant = grant;
    if (cause) {
        printf("policy unusable, refusing all DTLS: %s\n", cause);
    }
    else {
        printf("policy loaded, sensors: %zu\n", source->gateway->ward_count);
    }
    if (torpor_dtls_gateway_caveat(source->gateway)) {
        printf("%s; see `torpor dtls show`\n", torpor_dtls_gateway_caveat(source->gateway));
    }
    return cause;
}

static const char *_use_database(dtls_source_t *source, uint64_t now)
{
    return _use(source, torpor_linux_database_grant(&source->database, TORPOR_DTLS_LOCAL_GATEWAY),
                now);
}

void dtls_source_open_database(dtls_source_t *source, const char *folder)
{
    source->socket = -1;
    torpor_linux_database_open(&source->database, folder);

    const char *cause = _use_database(source, torpor_linux_now_ms());
    if (cause) {
        errx(TORPOR_EXIT_USAGE, "%s: %s", source->database.path, cause);
    }
}

static void _read_credential(torpor_dtls_credential_t *credential, const char *path)
{
    char text[CREDENTIAL_TEXT_MAX];
    size_t decoded = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t len = fd < 0 ? -1 : read(fd, text, sizeof(text));

    if (len < 0) {
        err(TORPOR_EXIT_USAGE, "cannot read %s", path);
    }
    close(fd);
    if (sodium_hex2bin((uint8_t *)credential, sizeof(*credential), text, (size_t)len, " \t\r\n",
                       &decoded, NULL) != 0 ||
        decoded != sizeof(*credential)) {
        errx(TORPOR_EXIT_USAGE, "%s is not a credential that `torpor dtls gateway` wrote", path);
    }
    torpor_wipe(text, sizeof(text));
}

void dtls_source_open_link(dtls_source_t *source, const char *host, uint16_t port,
                           const char *credential_path)
{
    _read_credential(&source->fetch.credential, credential_path);
    source->socket = torpor_linux_dtls_link_socket(host, port, false);
    source->fetch.size = TORPOR_DTLS_GRANT_SIZE(TORPOR_LINUX_DTLS_POLICY_MAX);
    source->fetch.buf = torpor_linux_allocate(1, source->fetch.size);
    printf("waiting for the access-control server at %s port %u\n", host, port);
}

static void _use_fetched(dtls_source_t *source, size_t len, uint64_t now)
{
    torpor_linux_secret_t grant = { torpor_linux_allocate(1, len), len };

    memcpy(grant.data, source->fetch.buf, len);
    torpor_wipe(source->fetch.buf, len);
    _use(source, grant, now);
}

static uint64_t _poll_link(dtls_source_t *source, uint64_t now)
{
    static const char lapsed[] = "the access-control server is silent, or refuses this gateway";
    torpor_dtls_fetch_t *fetch = &source->fetch;
    torpor_dtls_link_message_t message;

    if (recv(source->socket, &message, sizeof(message), MSG_TRUNC) == sizeof(message)) {
        int result = torpor_dtls_fetch_receive(fetch, now, &message);
        if (result > 0) {
            _use_fetched(source, (size_t)result, now);
        }
        else if (result == -EFBIG) {
            puts("the server's grant is too large");
        }
    }
    if (torpor_dtls_fetch_lapsed(fetch, now)) {
        torpor_dtls_gateway_suspend(source->gateway, lapsed);
        torpor_linux_secret_free(&source->grant);
        printf("policy lapsed, refusing all DTLS: %s\n", lapsed);
    }
    if (now >= fetch->ask_at &&
        torpor_dtls_fetch_request(fetch, now, torpor_rng_system(), &message) == 0) {
        send(source->socket, &message, sizeof(message), 0);
    }
    return fetch->ask_at;
}

uint64_t dtls_source_poll(dtls_source_t *source, uint64_t now)
{
    if (source->socket >= 0) {
        return _poll_link(source, now);
    }
    if (now >= source->look_at) {
        source->look_at = now + LOOK_MS;
        if (torpor_linux_database_refresh(&source->database)) {
            _use_database(source, now);
        }
    }
    return source->look_at;
}

void dtls_source_close(dtls_source_t *source)
{
    torpor_dtls_gateway_suspend(source->gateway, "the gateway stops");
    torpor_linux_secret_free(&source->grant);
    torpor_linux_database_close(&source->database);
    free(source->fetch.buf);
    torpor_wipe(&source->fetch, sizeof(source->fetch));
    if (source->socket >= 0) {
        close(source->socket);
    }
}
