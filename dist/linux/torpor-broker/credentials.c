/*
 * SPDX-License-Identifier: MIT
 */

#include <ctype.h>
#include <err.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client_certificates.h"
#include "credentials.h"
#include "torpor/crypto.h"
#include "torpor/linux/system.h"
#include "torpor/reading.h"

#define CLIENTS_MAX 256
#define SECRET_MIN  16
#define SECRET_MAX  64

typedef struct {
    char name[TORPOR_NAME_MAX + 1];
    uint8_t secret[SECRET_MAX];
    coap_bin_const_t key;
} client_t;

static client_t _clients[CLIENTS_MAX];
static size_t _client_count;
static client_t _anonymous;

static client_t *_find(const coap_bin_const_t *name)
{
    for (size_t i = 0; name && i < _client_count; i++) {
        if (torpor_bytes_are((torpor_bytes_t){ name->s, name->length }, _clients[i].name)) {
            return &_clients[i];
        }
    }
    return NULL;
}

/* A comment starts after a blank, so that a secret may hold a #. */
static void _cut_comment(char *line)
{
    for (char *blank = line; (blank = strpbrk(blank, " \t")); blank++) {
        if (blank[strspn(blank, " \t")] == '#') {
            *blank = '\0';
            return;
        }
    }
}

static bool _add_client(void *context, char *line)
{
    (void)context;
    line += strspn(line, " \t");
    if (line[0] == '\0' || line[0] == '#') {
        return true;
    }
    _cut_comment(line);

    coap_bin_const_t name = { strcspn(line, ":"), (const uint8_t *)line };
    const char *secret = line[name.length] ? line + name.length + 1 : "";
    size_t len = strlen(secret);

    if (!torpor_name_valid((torpor_bytes_t){ name.s, name.length }) || _find(&name) ||
        len < SECRET_MIN || len > SECRET_MAX || _client_count == CLIENTS_MAX) {
        return false;
    }
    client_t *client = &_clients[_client_count++];
    memcpy(client->name, line, name.length);
    memcpy(client->secret, secret, len);
    client->key = (coap_bin_const_t){ len, client->secret };
    if (isblank((unsigned char)secret[0]) || isblank((unsigned char)secret[len - 1])) {
        warnx("the secret of %s begins or ends with a blank, which counts", client->name);
    }
    return true;
}

static void _read_clients(const char *path)
{
    char buffer[BUFSIZ];
    FILE *file = fopen(path, "re");

    if (!file) {
        err(TORPOR_EXIT_USAGE, "cannot read %s", path);
    }
    setvbuf(file, buffer, _IOFBF, sizeof(buffer));
    unsigned bad = torpor_linux_lines(file, _add_client, NULL);
    if (bad) {
        errx(TORPOR_EXIT_USAGE,
             "%s, line %u: expected name:secret, with a name of its own and a secret of %d to %d "
             "characters, for at most %d clients",
             path, bad, SECRET_MIN, SECRET_MAX, CLIENTS_MAX);
    }
    if (ferror(file)) {
        err(TORPOR_EXIT_USAGE, "cannot read %s", path);
    }
    if (_client_count == 0) {
        warnx("%s names no client", path);
    }
    fclose(file);
    torpor_wipe(buffer, sizeof(buffer));
}

static const coap_bin_const_t *_key_of(coap_bin_const_t *name, coap_session_t *session, void *arg)
{
    const client_t *client = _find(name);
    (void)session;
    (void)arg;

    return client ? &client->key : NULL;
}

/* libcoap reads these files at each handshake, and would fail only then. */
static void _check_files(const char *certificate, const char *key)
{
    static char no_passphrase[] = "";
    SSL_CTX *trial = SSL_CTX_new(TLS_server_method());

    if (!trial || SSL_CTX_use_certificate_chain_file(trial, certificate) != 1) {
        errx(TORPOR_EXIT_USAGE, "%s holds no readable certificate", certificate);
    }
    if (access(key, R_OK) != 0) {
        err(TORPOR_EXIT_USAGE, "cannot read %s", key);
    }
    SSL_CTX_set_default_passwd_cb_userdata(trial, no_passphrase);
    if (SSL_CTX_use_PrivateKey_file(trial, key, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(trial) != 1) {
        errx(TORPOR_EXIT_USAGE, "%s holds no unencrypted key that fits the certificate", key);
    }
    SSL_CTX_free(trial);
}

/* libcoap takes only the file's first certificate. */
static int _set_up(void *ssl, coap_dtls_pki_t *pki)
{
    return !ssl || (SSL_use_certificate_chain_file(ssl, pki->pki_key.key.pem.public_cert) == 1 &&
                    client_certificates_ask(ssl));
}

void credentials_load(coap_context_t *context, const options_t *options)
{
    bool good = true;

    if (options->psk) {
        _read_clients(options->psk);
        good = coap_context_set_psk2(context, &(coap_dtls_spsk_t){
                                                  .version = COAP_DTLS_SPSK_SETUP_VERSION,
                                                  .validate_id_call_back = _key_of,
                                              });
    }
    if (options->certificate) {
        const char *key = options->key ? options->key : options->certificate;
        coap_dtls_pki_t pki = { .version = COAP_DTLS_PKI_SETUP_VERSION,
                                .additional_tls_setup_call_back = _set_up };
        _check_files(options->certificate, key);
        client_certificates_open(options->client_ca);
        pki.pki_key.key_type = COAP_PKI_KEY_PEM;
        pki.pki_key.key.pem.public_cert = options->certificate;
        pki.pki_key.key.pem.private_key = key;
        good &= coap_context_set_pki(context, &pki);
    }
    if (!good) {
        errx(EXIT_FAILURE, "libcoap cannot set up coaps");
    }
}

/*
 * libcoap notes a name when the client claims it, before any proof. So the name counts only at the
 * end of the first handshake, and only in DTLS 1.2: TLS 1.3 may go on with the certificate instead.
 */
void credentials_note_client(coap_session_t *session)
{
    if (coap_session_get_proto(session) == COAP_PROTO_DTLS && !coap_session_get_app_data(session)) {
        client_t *client = _find(coap_session_get_psk_identity(session));
        coap_session_set_app_data(session, client ? client : &_anonymous);
    }
}

const char *credentials_principal(coap_session_t *session)
{
    bool dtls = coap_session_get_proto(session) == COAP_PROTO_DTLS;
    const client_t *client = dtls ? coap_session_get_app_data(session) : NULL;

    if (client && client != &_anonymous) {
        return client->name;
    }
    coap_tls_library_t library = COAP_TLS_LIBRARY_NOTLS;
    const SSL *ssl = coap_session_get_tls(session, &library);
    return client_certificates_name(library == COAP_TLS_LIBRARY_OPENSSL ? ssl : NULL);
}

void credentials_wipe(void)
{
    torpor_wipe(_clients, sizeof(_clients));
    client_certificates_close();
}
