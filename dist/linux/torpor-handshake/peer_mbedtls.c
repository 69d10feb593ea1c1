/*
 * SPDX-License-Identifier: MIT
 */

#include <stdio.h>
#include <string.h>

#include <mbedtls/dhm.h>
#include <mbedtls/error.h>
#include <mbedtls/ssl.h>
#include <mbedtls/ssl_cache.h>
#include <mbedtls/ssl_cookie.h>
#include <mbedtls/version.h>

#include "pair.h"

#define LOWEST_RSA_BITS 1024

typedef struct {
    side_t side;
    const job_t *job;
    mbedtls_ssl_context ssl;
    mbedtls_ssl_config config;
    int suites[2];
#ifdef MBEDTLS_ECP_C
#  if MBEDTLS_VERSION_MAJOR >= 3
    uint16_t curves[2];
#  else
    mbedtls_ecp_group_id curves[2];
#  endif
#endif
#ifdef MBEDTLS_X509_CRT_PARSE_C
    mbedtls_x509_crt_profile profile;
    mbedtls_x509_crt authority;
    mbedtls_x509_crt certificate;
    mbedtls_pk_context key;
#endif
} peer_t;

static peer_t peers[SIDES];
static mbedtls_ssl_cache_context cache;
static mbedtls_ssl_cookie_ctx cookies;
static uint32_t generator;

/* Marsaglia's xorshift32: repeatable, and too cheap to show in a count */
static int fixed_random(void *unused, unsigned char *out, size_t len)
{
    (void)unused;
    for (size_t i = 0; i < len; i++) {
        generator ^= generator << 13;
        generator ^= generator >> 17;
        generator ^= generator << 5;
        out[i] = (unsigned char)generator;
    }
    return 0;
}

static int to_wire(void *context, const unsigned char *data, size_t len)
{
    const peer_t *peer = context;
    return wire_send(peer->side, data, len) ? (int)len : MBEDTLS_ERR_SSL_BUFFER_TOO_SMALL;
}

static int from_wire(void *context, unsigned char *data, size_t size)
{
    const peer_t *peer = context;
    size_t len = wire_receive(peer->side, data, size);
    return len ? (int)len : MBEDTLS_ERR_SSL_WANT_READ;
}

/* The wire loses nothing, so the retransmission timer never expires. */
static void set_timer(void *context, uint32_t intermediate_ms, uint32_t final_ms)
{
    (void)context;
    (void)intermediate_ms;
    (void)final_ms;
}

static int get_timer(void *context)
{
    (void)context;
    return 0;
}

static int choose_curve(peer_t *peer)
{
#ifdef MBEDTLS_ECP_C
    const mbedtls_ecp_curve_info *curve = mbedtls_ecp_curve_info_from_name(peer->job->curve);
    if (!curve) {
        return MBEDTLS_ERR_ECP_FEATURE_UNAVAILABLE;
    }
#  if MBEDTLS_VERSION_MAJOR >= 3
    peer->curves[0] = curve->tls_id;
    mbedtls_ssl_conf_groups(&peer->config, peer->curves);
#  else
    peer->curves[0] = curve->grp_id;
    mbedtls_ssl_conf_curves(&peer->config, peer->curves);
#  endif
#endif
    (void)peer;
    return 0;
}

static int choose_dh_group(peer_t *peer)
{
#ifdef MBEDTLS_DHM_C
    /* Group 2 of RFC 2409; Mbed TLS has no group this weak. */
    static const uint8_t prime_1024[128] = {
        0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xc9, 0x0f, 0xda, 0xa2, 0x21, 0x68, 0xc2,
        0x34, 0xc4, 0xc6, 0x62, 0x8b, 0x80, 0xdc, 0x1c, 0xd1, 0x29, 0x02, 0x4e, 0x08, 0x8a, 0x67,
        0xcc, 0x74, 0x02, 0x0b, 0xbe, 0xa6, 0x3b, 0x13, 0x9b, 0x22, 0x51, 0x4a, 0x08, 0x79, 0x8e,
        0x34, 0x04, 0xdd, 0xef, 0x95, 0x19, 0xb3, 0xcd, 0x3a, 0x43, 0x1b, 0x30, 0x2b, 0x0a, 0x6d,
        0xf2, 0x5f, 0x14, 0x37, 0x4f, 0xe1, 0x35, 0x6d, 0x6d, 0x51, 0xc2, 0x45, 0xe4, 0x85, 0xb5,
        0x76, 0x62, 0x5e, 0x7e, 0xc6, 0xf4, 0x4c, 0x42, 0xe9, 0xa6, 0x37, 0xed, 0x6b, 0x0b, 0xff,
        0x5c, 0xb6, 0xf4, 0x06, 0xb7, 0xed, 0xee, 0x38, 0x6b, 0xfb, 0x5a, 0x89, 0x9f, 0xa5, 0xae,
        0x9f, 0x24, 0x11, 0x7c, 0x4b, 0x1f, 0xe6, 0x49, 0x28, 0x66, 0x51, 0xec, 0xe6, 0x53, 0x81,
        0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
    };
    static const uint8_t prime_2048[] = MBEDTLS_DHM_RFC7919_FFDHE2048_P_BIN;
    static const uint8_t prime_4096[] = MBEDTLS_DHM_RFC7919_FFDHE4096_P_BIN;
    static const uint8_t prime_8192[] = MBEDTLS_DHM_RFC7919_FFDHE8192_P_BIN;
    static const uint8_t base[] = { 2 };
    static const blob_t primes[] = {
        { prime_1024, sizeof(prime_1024) },
        { prime_2048, sizeof(prime_2048) },
        { prime_4096, sizeof(prime_4096) },
        { prime_8192, sizeof(prime_8192) },
    };
    if (peer->side == CLIENT || !strstr(peer->job->suite, "TLS-DHE-")) {
        return 0;
    }
    for (size_t i = 0; i < sizeof(primes) / sizeof(primes[0]); i++) {
        if (primes[i].len * 8 == peer->job->dh_bits) {
            return mbedtls_ssl_conf_dh_param_bin(&peer->config, primes[i].data, primes[i].len, base,
                                                 sizeof(base));
        }
    }
    return MBEDTLS_ERR_DHM_BAD_INPUT_DATA;
#else
    (void)peer;
    return 0;
#endif
}

#ifdef MBEDTLS_X509_CRT_PARSE_C
static int load_own_certificate(peer_t *peer)
{
    blob_t certificate = peer->job->certificate[peer->side];
    blob_t key = peer->job->key;
    TRY(mbedtls_x509_crt_parse_der(&peer->certificate, certificate.data, certificate.len));
#  if MBEDTLS_VERSION_MAJOR >= 3
    TRY(mbedtls_pk_parse_key(&peer->key, key.data, key.len, NULL, 0, fixed_random, NULL));
#  else
    TRY(mbedtls_pk_parse_key(&peer->key, key.data, key.len, NULL, 0));
#  endif
    return mbedtls_ssl_conf_own_cert(&peer->config, &peer->certificate, &peer->key);
}

static int load_authority(peer_t *peer)
{
    blob_t authority = peer->job->authority;
    TRY(mbedtls_x509_crt_parse_der(&peer->authority, authority.data, authority.len));
    /* The lowest level is measured too, although no sound profile admits it. */
    peer->profile = mbedtls_x509_crt_profile_default;
    peer->profile.rsa_min_bitlen = LOWEST_RSA_BITS;
    peer->profile.allowed_curves = UINT32_MAX;
    mbedtls_ssl_conf_cert_profile(&peer->config, &peer->profile);
    mbedtls_ssl_conf_ca_chain(&peer->config, &peer->authority, NULL);
    mbedtls_ssl_conf_authmode(&peer->config, MBEDTLS_SSL_VERIFY_REQUIRED);
    return 0;
}
#endif

static int load_credentials(peer_t *peer)
{
    const job_t *job = peer->job;
#if defined(MBEDTLS_KEY_EXCHANGE_PSK_ENABLED) || defined(MBEDTLS_KEY_EXCHANGE_ECDHE_PSK_ENABLED)
    if (strstr(job->suite, "PSK")) {
        TRY(mbedtls_ssl_conf_psk(&peer->config, pair_psk, job->psk_len,
                                 (const uint8_t *)PAIR_PSK_IDENTITY, strlen(PAIR_PSK_IDENTITY)));
    }
#endif
#ifdef MBEDTLS_X509_CRT_PARSE_C
    if (job->key.len && (peer->side == SERVER || job->mutual)) {
        TRY(load_own_certificate(peer));
    }
    if (job->key.len && (peer->side == CLIENT || job->mutual)) {
        TRY(load_authority(peer));
    }
#endif
    return 0;
}

static int configure(peer_t *peer)
{
    mbedtls_ssl_config *config = &peer->config;
    TRY(mbedtls_ssl_config_defaults(
        config, peer->side == CLIENT ? MBEDTLS_SSL_IS_CLIENT : MBEDTLS_SSL_IS_SERVER,
        peer->job->datagram ? MBEDTLS_SSL_TRANSPORT_DATAGRAM : MBEDTLS_SSL_TRANSPORT_STREAM,
        MBEDTLS_SSL_PRESET_DEFAULT));
    mbedtls_ssl_conf_rng(config, fixed_random, NULL);
#if MBEDTLS_VERSION_MAJOR >= 3
    mbedtls_ssl_conf_max_tls_version(config, MBEDTLS_SSL_VERSION_TLS1_2);
#else
    mbedtls_ssl_conf_min_version(config, MBEDTLS_SSL_MAJOR_VERSION_3, MBEDTLS_SSL_MINOR_VERSION_3);
#endif
#ifdef MBEDTLS_ARC4_C
    mbedtls_ssl_conf_arc4_support(config, MBEDTLS_SSL_ARC4_ENABLED);
#endif
    peer->suites[0] = mbedtls_ssl_get_ciphersuite_id(peer->job->suite);
    if (!peer->suites[0]) {
        return MBEDTLS_ERR_SSL_FEATURE_UNAVAILABLE;
    }
    mbedtls_ssl_conf_ciphersuites(config, peer->suites);
    if (peer->side == SERVER) {
        mbedtls_ssl_conf_session_cache(config, &cache, mbedtls_ssl_cache_get,
                                       mbedtls_ssl_cache_set);
        TRY(mbedtls_ssl_cookie_setup(&cookies, fixed_random, NULL));
        mbedtls_ssl_conf_dtls_cookies(config, mbedtls_ssl_cookie_write, mbedtls_ssl_cookie_check,
                                      &cookies);
    }
    TRY(choose_curve(peer));
    TRY(choose_dh_group(peer));
    return load_credentials(peer);
}

static int name_the_other(peer_t *peer)
{
    static const uint8_t address_and_port[18] = { 0xfd };
    if (peer->side == SERVER) {
        return mbedtls_ssl_set_client_transport_id(&peer->ssl, address_and_port,
                                                   sizeof(address_and_port));
    }
#ifdef MBEDTLS_X509_CRT_PARSE_C
    if (peer->job->key.len) {
        return mbedtls_ssl_set_hostname(&peer->ssl, PAIR_SERVER_NAME);
    }
#endif
    return 0;
}

static int peer_open(side_t side, const job_t *job)
{
    peer_t *peer = &peers[side];
    *peer = (peer_t){ .side = side, .job = job };
    generator = 1;
    mbedtls_ssl_init(&peer->ssl);
    mbedtls_ssl_config_init(&peer->config);
#ifdef MBEDTLS_X509_CRT_PARSE_C
    mbedtls_x509_crt_init(&peer->authority);
    mbedtls_x509_crt_init(&peer->certificate);
    mbedtls_pk_init(&peer->key);
#endif
    if (side == SERVER) {
        mbedtls_ssl_cache_init(&cache);
        mbedtls_ssl_cookie_init(&cookies);
    }
    TRY(configure(peer));
    TRY(mbedtls_ssl_setup(&peer->ssl, &peer->config));
    mbedtls_ssl_set_bio(&peer->ssl, peer, to_wire, from_wire, NULL);
    if (job->datagram) {
        mbedtls_ssl_set_timer_cb(&peer->ssl, NULL, set_timer, get_timer);
        mbedtls_ssl_set_mtu(&peer->ssl, PAIR_MTU);
    }
    return name_the_other(peer);
}

static int start_over(peer_t *peer)
{
    TRY(mbedtls_ssl_session_reset(&peer->ssl));
    return name_the_other(peer);
}

static int peer_handshake(side_t side)
{
    int result = mbedtls_ssl_handshake(&peers[side].ssl);
    if (result == MBEDTLS_ERR_SSL_HELLO_VERIFY_REQUIRED) {
        TRY(start_over(&peers[side]));
        return PAIR_WAITING;
    }
    return result == MBEDTLS_ERR_SSL_WANT_READ ? PAIR_WAITING : result;
}

static int peer_reconnect(side_t side)
{
    peer_t *peer = &peers[side];
    if (side == SERVER) {
        return start_over(peer);
    }
    mbedtls_ssl_session session;
    mbedtls_ssl_session_init(&session);
    int result = mbedtls_ssl_get_session(&peer->ssl, &session);
    result = result ? result : start_over(peer);
    result = result ? result : mbedtls_ssl_set_session(&peer->ssl, &session);
    mbedtls_ssl_session_free(&session);
    return result;
}

static int peer_write(side_t side, const uint8_t *data, size_t len)
{
    return mbedtls_ssl_write(&peers[side].ssl, data, len);
}

static int peer_read(side_t side, uint8_t *data, size_t size)
{
    return mbedtls_ssl_read(&peers[side].ssl, data, size);
}

static void peer_close(side_t side)
{
    peer_t *peer = &peers[side];
    mbedtls_ssl_free(&peer->ssl);
    mbedtls_ssl_config_free(&peer->config);
#ifdef MBEDTLS_X509_CRT_PARSE_C
    mbedtls_x509_crt_free(&peer->authority);
    mbedtls_x509_crt_free(&peer->certificate);
    mbedtls_pk_free(&peer->key);
#endif
    if (side == SERVER) {
        mbedtls_ssl_cache_free(&cache);
        mbedtls_ssl_cookie_free(&cookies);
    }
}

static const char *explain(int error)
{
    static char text[160];
#ifdef MBEDTLS_ERROR_C
    mbedtls_strerror(error, text, sizeof(text));
#else
    snprintf(text, sizeof(text), "-0x%04x", (unsigned)-error);
#endif
    return text;
}

const library_t pair_mbedtls = {
    .open = peer_open,
    .handshake = peer_handshake,
    .reconnect = peer_reconnect,
    .write = peer_write,
    .read = peer_read,
    .close = peer_close,
    .explain = explain,
};
