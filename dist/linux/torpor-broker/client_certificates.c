/*
 * SPDX-License-Identifier: MIT
 */

/* libcoap can only demand a certificate of every client or of none, so this asks OpenSSL itself. */

#include <err.h>
#include <string.h>

#include "client_certificates.h"
#include "torpor/linux/system.h"
#include "torpor/reading.h"

static X509_STORE *_authorities;

void client_certificates_open(const char *path)
{
    if (path && (!(_authorities = X509_STORE_new()) ||
                 X509_STORE_load_locations(_authorities, path, NULL) != 1)) {
        errx(TORPOR_EXIT_USAGE, "%s holds no readable certificate", path);
    }
}

/* The subject's common name, if there is exactly one and a rule could hold it */
static const char *_name_in(const X509 *certificate)
{
    static char name[TORPOR_NAME_MAX + 1];
    X509_NAME *subject = X509_get_subject_name(certificate);
    int at = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
    unsigned char *text = NULL;

    if (at < 0 || X509_NAME_get_index_by_NID(subject, NID_commonName, at) >= 0) {
        return NULL;
    }
    int len =
        ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at)));
    bool valid = len > 0 && torpor_name_valid((torpor_bytes_t){ text, (size_t)len });
    if (valid) {
        memcpy(name, text, (size_t)len);
        name[len] = '\0';
    }
    OPENSSL_free(text);
    return valid ? name : NULL;
}

/* It replaces libcoap's callback, which forgives nearly every fault. */
static int _check(int good, X509_STORE_CTX *chain)
{
    if (good && X509_STORE_CTX_get_error_depth(chain) == 0 &&
        !_name_in(X509_STORE_CTX_get_current_cert(chain))) {
        warnx("a client's certificate is refused: it needs one common name, of up to %d letters, "
              "digits and :._-",
              TORPOR_NAME_MAX);
        X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
        return false;
    }
    return good;
}

bool client_certificates_ask(SSL *ssl)
{
    static const unsigned char context[] = "torpor-broker";

    if (!_authorities) {
        return true;
    }
    SSL_set_verify(ssl, SSL_VERIFY_PEER, _check);
    SSL_set_options(ssl, SSL_OP_NO_RENEGOTIATION);
    X509_VERIFY_PARAM_clear_flags(SSL_get0_param(ssl), X509_V_FLAG_CRL_CHECK);
    return SSL_set1_verify_cert_store(ssl, _authorities) == 1 &&
           SSL_set_session_id_context(ssl, context, sizeof(context)) == 1;
}

const char *client_certificates_name(const SSL *ssl)
{
    const X509 *certificate = _authorities && ssl ? SSL_get0_peer_certificate(ssl) : NULL;

    return certificate && SSL_get_verify_result(ssl) == X509_V_OK ? _name_in(certificate) : NULL;
}

void client_certificates_close(void)
{
    X509_STORE_free(_authorities);
    _authorities = NULL;
}
