/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net/sock/util.h"
#include "shell.h"
#include "torpor/dtls_gateway/riot.h"
#include "torpor/store.h"

static uint8_t *_upload;
static size_t _uploaded;

static void _abandon(void)
{
    if (_upload) {
        torpor_wipe(_upload, CONFIG_TORPOR_DTLS_GATEWAY_POLICY_SIZE);
    }
    free(_upload);
    _upload = NULL;
    _uploaded = 0;
}

static const char *_begin(void)
{
    _abandon();
    _upload = malloc(CONFIG_TORPOR_DTLS_GATEWAY_POLICY_SIZE);
    return _upload ? NULL : "out of memory";
}

static const char *_add(char *text)
{
    if (!_upload) {
        torpor_wipe(text, strlen(text));
        return "start with `dtls_gateway begin`";
    }
    size_t room = CONFIG_TORPOR_DTLS_GATEWAY_POLICY_SIZE - _uploaded;
    int len = torpor_hex_decode(_upload + _uploaded, room, torpor_text(text));

    torpor_wipe(text, strlen(text));
    if (len <= 0) {
        _abandon();
        return len == -ENOBUFS ? "larger than CONFIG_TORPOR_DTLS_GATEWAY_POLICY_SIZE" :
                                 "not hexadecimal";
    }
    _uploaded += len;
    return NULL;
}

/* The upload ends with its SHA-256, since a serial line may change a digit of a key unnoticed. */
static bool _arrived_intact(void)
{
    uint8_t digest[TORPOR_SHA256_SIZE];

    if (_uploaded < sizeof(digest)) {
        return false;
    }
    torpor_sha256(digest, _upload, _uploaded - sizeof(digest));
    return torpor_equal(digest, _upload + _uploaded - sizeof(digest), sizeof(digest));
}

static const char *_commit(void)
{
    int result = _arrived_intact() ?
                     torpor_dtls_gateway_use_database(_upload, _uploaded - TORPOR_SHA256_SIZE) :
                     -EBADMSG;

    _abandon();
    if (result == -EBADMSG) {
        return "the database did not arrive intact; nothing changed";
    }
    return result ? torpor_store_strerror(result) : NULL;
}

static const char *_server(const char *where)
{
    sock_udp_ep_t server;
    const char *cause;

    if (sock_udp_str2ep(&server, where) != 0 || server.family != AF_INET6) {
        cause = "write the server as [address] or [address]:port";
    }
    else if (_uploaded != sizeof(torpor_dtls_credential_t)) {
        cause = "first give `dtls_gateway credential` the text from `torpor dtls gateway`";
    }
    else {
        server.port = server.port ? server.port : TORPOR_DTLS_LINK_PORT;
        int result = torpor_dtls_gateway_use_server(&server, (void *)_upload);
        cause = result ? torpor_store_strerror(result) : NULL;
    }
    _abandon();
    return cause;
}

static int _command(int argc, char **argv)
{
    const char *cause;

    if (argc == 2 && strcmp(argv[1], "begin") == 0) {
        cause = _begin();
    }
    else if (argc == 3 && strcmp(argv[1], "add") == 0) {
        cause = _add(argv[2]);
    }
    else if (argc == 2 && strcmp(argv[1], "commit") == 0) {
        cause = _commit();
    }
    else if (argc == 3 && strcmp(argv[1], "credential") == 0) {
        cause = _begin();
        cause = cause ? cause : _add(argv[2]);
    }
    else if (argc == 3 && strcmp(argv[1], "server") == 0) {
        cause = _server(argv[2]);
    }
    else {
        cause =
            "use `credential <hex>` then `server [address]`, or the lines of `torpor dtls export`";
    }
    printf("dtls_gateway: %s\n", cause ? cause : "ok");
    return cause != NULL;
}

SHELL_COMMAND(dtls_gateway, "Set where delegated DTLS gets its policy", _command);
