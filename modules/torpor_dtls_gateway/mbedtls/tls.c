/*
 * SPDX-License-Identifier: MIT
 */

/* One handshake on Mbed TLS, driven by the core's datagrams and clock. */

#include "trust.h"

#include <mbedtls/oid.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MASTER_SECRET_SIZE 48
#define RANDOM_SIZE        32
#define FULL_TAG_SIZE      16
#define FIRST_TIMEOUT_MS   1000
#define LAST_TIMEOUT_MS    32000
#define HIGH_LEVEL_ERROR   0x7f80 /* Mbed TLS adds a low-level cause to an error */
#define DNS_NAME_TAG       (MBEDTLS_ASN1_CONTEXT_SPECIFIC | MBEDTLS_X509_SAN_DNS_NAME)

struct torpor_dtls_tls {
    mbedtls_ssl_context ssl;
    mbedtls_ssl_config config;
    mbedtls_x509_crt chain;
    mbedtls_pk_context key;
    int suites[TORPOR_DTLS_SUITES_MAX + 1];
    torpor_dtls_tls_params_t params;
    chain_walk_t walk;
    torpor_bytes_t input;
    uint64_t now;
    uint64_t intermediate_at;
    uint64_t final_at;
    bool cookie_only; /* stop after the cookie check, whatever it finds */
    bool cookie_valid;
    bool has_keys;
    int error;
    char failure[sizeof("handshake failed, Mbed TLS error -0x00000000")];
    uint8_t key_block[TORPOR_DTLS_KEY_BLOCK_SIZE];
};

static int _send(void *context, const unsigned char *data, size_t len)
{
    torpor_dtls_tls_t *tls = context;

    if (!(tls->cookie_only && tls->cookie_valid)) {
        tls->params.send(tls->params.context, data, len);
    }
    return (int)len;
}

static int _receive(void *context, unsigned char *buf, size_t size)
{
    torpor_dtls_tls_t *tls = context;
    torpor_bytes_t input = tls->input;

    tls->input.len = 0;
    if (input.len == 0 || input.len > size) {
        return MBEDTLS_ERR_SSL_WANT_READ;
    }
    memcpy(buf, input.data, input.len);
    return (int)input.len;
}

static void _set_timer(void *context, uint32_t intermediate_ms, uint32_t final_ms)
{
    torpor_dtls_tls_t *tls = context;

    tls->intermediate_at = tls->now + intermediate_ms;
    tls->final_at = final_ms ? tls->now + final_ms : UINT64_MAX;
}

/* Mbed TLS asks how many of the two delays have passed, or -1 if none is set. */
static int _get_timer(void *context)
{
    const torpor_dtls_tls_t *tls = context;

    if (tls->final_at == UINT64_MAX) {
        return -1;
    }
    return (tls->now >= tls->intermediate_at) + (tls->now >= tls->final_at);
}

static int _write_cookie(void *context, unsigned char **at, unsigned char *end,
                         const unsigned char *client, size_t client_len)
{
    torpor_dtls_tls_t *tls = context;

    return mbedtls_ssl_cookie_write(&tls->params.trust->cookies, at, end, client, client_len);
}

static int _check_cookie(void *context, const unsigned char *cookie, size_t len,
                         const unsigned char *client, size_t client_len)
{
    torpor_dtls_tls_t *tls = context;

    tls->cookie_valid =
        mbedtls_ssl_cookie_check(&tls->params.trust->cookies, cookie, len, client, client_len) == 0;
    return tls->cookie_valid && !tls->cookie_only ? 0 : -1;
}

/* RFC 5246, 6.3. Version 3 exports the master secret alone, so both versions start from there. */
static void _expand_keys(torpor_dtls_tls_t *tls, mbedtls_tls_prf_types prf,
                         const unsigned char *master, const unsigned char *client_random,
                         const unsigned char *server_random)
{
    uint8_t seed[2 * RANDOM_SIZE];

    memcpy(seed, server_random, RANDOM_SIZE);
    memcpy(seed + RANDOM_SIZE, client_random, RANDOM_SIZE);
    tls->has_keys = mbedtls_ssl_tls_prf(prf, master, MASTER_SECRET_SIZE, "key expansion", seed,
                                        sizeof(seed), tls->key_block, sizeof(tls->key_block)) == 0;
}

#if MBEDTLS_VERSION_MAJOR >= 3
static void _on_keys(void *context, mbedtls_ssl_key_export_type type, const unsigned char *secret,
                     size_t len, const unsigned char client_random[RANDOM_SIZE],
                     const unsigned char server_random[RANDOM_SIZE], mbedtls_tls_prf_types prf)
{
    if (type == MBEDTLS_SSL_KEY_EXPORT_TLS12_MASTER_SECRET && len == MASTER_SECRET_SIZE) {
        _expand_keys(context, prf, secret, client_random, server_random);
    }
}

static int _configure_by_version(torpor_dtls_tls_t *tls, torpor_bytes_t key)
{
    static const uint16_t groups[] = { MBEDTLS_SSL_IANA_TLS_GROUP_SECP256R1,
                                       MBEDTLS_SSL_IANA_TLS_GROUP_SECP384R1,
                                       MBEDTLS_SSL_IANA_TLS_GROUP_NONE };

    mbedtls_ssl_conf_groups(&tls->config, groups);
    mbedtls_ssl_set_export_keys_cb(&tls->ssl, _on_keys, tls);
    return mbedtls_pk_parse_key(&tls->key, key.data, key.len, NULL, 0, torpor_dtls_mbedtls_random,
                                tls->params.trust->rng);
}
#else
static int _on_keys(void *context, const unsigned char *master, const unsigned char *key_block,
                    size_t mac_len, size_t key_len, size_t iv_len,
                    const unsigned char client_random[RANDOM_SIZE],
                    const unsigned char server_random[RANDOM_SIZE], mbedtls_tls_prf_types prf)
{
    (void)key_block, (void)mac_len, (void)key_len, (void)iv_len;
    _expand_keys(context, prf, master, client_random, server_random);
    return 0;
}

static int _configure_by_version(torpor_dtls_tls_t *tls, torpor_bytes_t key)
{
    static const mbedtls_ecp_group_id curves[] = { MBEDTLS_ECP_DP_SECP256R1,
#  ifdef MBEDTLS_ECP_DP_SECP384R1_ENABLED
                                                   MBEDTLS_ECP_DP_SECP384R1,
#  endif
                                                   MBEDTLS_ECP_DP_NONE };

    mbedtls_ssl_conf_curves(&tls->config, curves);
    mbedtls_ssl_conf_min_version(&tls->config, MBEDTLS_SSL_MAJOR_VERSION_3,
                                 MBEDTLS_SSL_MINOR_VERSION_3);
    mbedtls_ssl_conf_export_keys_ext_cb(&tls->config, _on_keys, tls);
    return mbedtls_pk_parse_key(&tls->key, key.data, key.len, NULL, 0);
}
#endif

static int _present(torpor_dtls_tls_t *tls, const torpor_dtls_entry_t *sensor)
{
    torpor_dtls_list_t chain = sensor->chain;
    torpor_bytes_t der;
    int result = _configure_by_version(tls, sensor->private_key);

    while (result == 0 && torpor_dtls_next_der(&chain, &der)) {
        result = mbedtls_x509_crt_parse_der(&tls->chain, der.data, der.len);
    }
    return result ? result : mbedtls_ssl_conf_own_cert(&tls->config, &tls->chain, &tls->key);
}

static int _configure(torpor_dtls_tls_t *tls)
{
    torpor_dtls_trust_t *trust = tls->params.trust;
    mbedtls_ssl_config *config = &tls->config;
    int role = tls->params.server_name ? MBEDTLS_SSL_IS_CLIENT : MBEDTLS_SSL_IS_SERVER;
    int result = mbedtls_ssl_config_defaults(config, role, MBEDTLS_SSL_TRANSPORT_DATAGRAM,
                                             MBEDTLS_SSL_PRESET_DEFAULT);

    for (size_t i = 0; i < TORPOR_DTLS_SUITES_MAX; i++) {
        tls->suites[i] = tls->params.sensor->suites[i];
    }
    mbedtls_ssl_conf_ciphersuites(config, tls->suites);
    mbedtls_ssl_conf_rng(config, torpor_dtls_mbedtls_random, trust->rng);
    mbedtls_ssl_conf_authmode(config, MBEDTLS_SSL_VERIFY_REQUIRED);
    mbedtls_ssl_conf_ca_chain(config, &trust->authorities, NULL);
    tls->walk.trust = trust;
    mbedtls_ssl_conf_verify(config, torpor_dtls_revocations_check, &tls->walk);
    mbedtls_ssl_conf_cert_profile(config, CERTIFICATE_PROFILE);
    mbedtls_ssl_conf_cert_req_ca_list(config, MBEDTLS_SSL_CERT_REQ_CA_LIST_DISABLED);
    mbedtls_ssl_conf_dtls_cookies(config, _write_cookie, _check_cookie, tls);
    mbedtls_ssl_conf_handshake_timeout(config, FIRST_TIMEOUT_MS, LAST_TIMEOUT_MS);
#ifdef MBEDTLS_SSL_SESSION_TICKETS
    mbedtls_ssl_conf_session_tickets(config, MBEDTLS_SSL_SESSION_TICKETS_DISABLED);
#endif
    return result ? result : _present(tls, tls->params.sensor);
}

static int _set_up(torpor_dtls_tls_t *tls)
{
    const torpor_dtls_tls_params_t *params = &tls->params;
    int result = mbedtls_ssl_setup(&tls->ssl, &tls->config);

    if (result != 0) {
        return result;
    }
    mbedtls_ssl_set_bio(&tls->ssl, tls, _send, _receive, NULL);
    mbedtls_ssl_set_timer_cb(&tls->ssl, tls, _set_timer, _get_timer);
    mbedtls_ssl_set_mtu(&tls->ssl, TORPOR_DTLS_DATAGRAM_MAX);
    if (params->server_name) {
        return mbedtls_ssl_set_hostname(&tls->ssl, params->server_name);
    }
    return mbedtls_ssl_set_client_transport_id(&tls->ssl, (const unsigned char *)params->route,
                                               sizeof(*params->route));
}

torpor_dtls_tls_t *torpor_dtls_tls_new(const torpor_dtls_tls_params_t *params, const char **cause)
{
    torpor_dtls_tls_t *tls = calloc(1, sizeof(*tls));

    if (!tls) {
        *cause = "out of memory";
        return NULL;
    }
    tls->params = *params;
    mbedtls_ssl_init(&tls->ssl);
    mbedtls_ssl_config_init(&tls->config);
    mbedtls_x509_crt_init(&tls->chain);
    mbedtls_pk_init(&tls->key);

    if (_configure(tls) != 0) {
        *cause = "cannot load the sensor's certificate or key";
    }
    else if (_set_up(tls) != 0) {
        *cause = "out of memory";
    }
    else {
        return tls;
    }
    torpor_dtls_tls_free(tls);
    return NULL;
}

void torpor_dtls_tls_free(torpor_dtls_tls_t *tls)
{
    if (tls) {
        mbedtls_ssl_free(&tls->ssl);
        mbedtls_ssl_config_free(&tls->config);
        mbedtls_x509_crt_free(&tls->chain);
        mbedtls_pk_free(&tls->key);
        torpor_wipe(tls, sizeof(*tls));
        free(tls);
    }
}

torpor_dtls_progress_t torpor_dtls_tls_step(torpor_dtls_tls_t *tls, uint64_t now_ms,
                                            const uint8_t *data, size_t len)
{
    tls->now = now_ms;
    tls->input = (torpor_bytes_t){ data, len };

    /* An expired timer makes Mbed TLS retransmit and return before it has read the datagram. */
    bool expired = tls->final_at <= now_ms;
    tls->error = mbedtls_ssl_handshake(&tls->ssl);
    if (expired && tls->error == MBEDTLS_ERR_SSL_WANT_READ && tls->input.len > 0) {
        tls->error = mbedtls_ssl_handshake(&tls->ssl);
    }
    tls->input.len = 0;

    if (tls->error == MBEDTLS_ERR_SSL_WANT_READ) {
        return TORPOR_DTLS_TLS_WAITING;
    }
    return tls->error == 0 && tls->has_keys ? TORPOR_DTLS_TLS_DONE : TORPOR_DTLS_TLS_FAILED;
}

uint64_t torpor_dtls_tls_deadline(const torpor_dtls_tls_t *tls)
{
    return tls->final_at;
}

static bool _lacks_suite(int error)
{
#if MBEDTLS_VERSION_MAJOR >= 3
    return error == MBEDTLS_ERR_SSL_HANDSHAKE_FAILURE;
#else
    return error == MBEDTLS_ERR_SSL_NO_CIPHER_CHOSEN ||
           error == MBEDTLS_ERR_SSL_NO_USABLE_CIPHERSUITE;
#endif
}

bool torpor_dtls_tls_check_cookie(const torpor_dtls_tls_params_t *params, const uint8_t *hello,
                                  size_t len, const char **cause)
{
    torpor_dtls_tls_t *tls = torpor_dtls_tls_new(params, cause);

    if (!tls) {
        return false;
    }
    tls->cookie_only = true;
    torpor_dtls_tls_step(tls, 0, hello, len);

    /* With a valid cookie, the real handshake meets any error again and reports it. */
    bool valid = tls->cookie_valid;
    if (!valid && tls->error != MBEDTLS_ERR_SSL_HELLO_VERIFY_REQUIRED) {
        *cause = _lacks_suite(tls->error) ? "no cipher suite or curve in common" :
                                            "ClientHello malformed, fragmented or not DTLS 1.2";
    }
    torpor_dtls_tls_free(tls);
    return valid;
}

static bool _is_unreadable_certificate(int error)
{
    int kind = -(-error & HIGH_LEVEL_ERROR);

    return kind == MBEDTLS_ERR_PK_UNKNOWN_PK_ALG || kind == MBEDTLS_ERR_PK_UNKNOWN_NAMED_CURVE ||
           kind == MBEDTLS_ERR_X509_UNKNOWN_SIG_ALG || kind == MBEDTLS_ERR_X509_INVALID_EXTENSIONS;
}

const char *torpor_dtls_tls_failure(torpor_dtls_tls_t *tls)
{
    uint32_t flags = mbedtls_ssl_get_verify_result(&tls->ssl);

    /* A client keeps back a certificate whose kind of key the server did not ask for. */
    if (tls->error == MBEDTLS_ERR_SSL_NO_CLIENT_CERTIFICATE) {
        return "no certificate, or one with an unsupported key such as Ed25519";
    }
    if (_is_unreadable_certificate(tls->error)) {
        return "certificate with an unsupported critical extension, or key such as Ed25519";
    }
    if (flags != 0 && flags != UINT32_MAX) {
        return torpor_dtls_mbedtls_objection(flags);
    }
    if (tls->error == MBEDTLS_ERR_SSL_TIMEOUT) {
        return "timed out";
    }
    if (tls->error == MBEDTLS_ERR_SSL_FATAL_ALERT_MESSAGE ||
        tls->error == MBEDTLS_ERR_SSL_PEER_CLOSE_NOTIFY) {
        return "the peer sent an alert";
    }
    snprintf(tls->failure, sizeof(tls->failure), "handshake failed, Mbed TLS error -0x%04x",
             (unsigned)-tls->error);
    return tls->failure;
}

bool torpor_dtls_tls_peer_name(const torpor_dtls_tls_t *tls, size_t index, torpor_bytes_t *name)
{
    const mbedtls_x509_crt *peer = mbedtls_ssl_get_peer_cert(&tls->ssl);
    size_t found = 0;

    if (!peer) {
        return false;
    }
    for (const mbedtls_x509_sequence *at = &peer->subject_alt_names; at; at = at->next) {
        if (at->buf.tag == DNS_NAME_TAG && found++ == index) {
            *name = (torpor_bytes_t){ at->buf.p, at->buf.len };
            return true;
        }
    }
    for (const mbedtls_x509_name *at = &peer->subject; at && found == 0 && index == 0;
         at = at->next) {
        if (at->oid.p && MBEDTLS_OID_CMP(MBEDTLS_OID_AT_CN, &at->oid) == 0) {
            *name = (torpor_bytes_t){ at->val.p, at->val.len };
            return true;
        }
    }
    return false;
}

torpor_dtls_chain_t *torpor_dtls_tls_export(const torpor_dtls_tls_t *tls,
                                            torpor_dtls_session_t *session)
{
    int suite = mbedtls_ssl_get_ciphersuite_id(mbedtls_ssl_get_ciphersuite(&tls->ssl));
    const mbedtls_x509_crt *peer = mbedtls_ssl_get_peer_cert(&tls->ssl);

    session->tag_size = suite == TORPOR_DTLS_SUITE_CCM ? FULL_TAG_SIZE : TORPOR_DTLS_TAG_SIZE;
    memcpy(session->key_block, tls->key_block, sizeof(session->key_block));
    return peer ? torpor_dtls_chain_copy(peer) : NULL;
}
