/*
 * SPDX-License-Identifier: MIT
 */

/*
 * Mbed TLS has no raw public keys (RFC 7250), so GnuTLS measures them. It runs the same suite with
 * certificates too, because only figures of one library can be compared.
 */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <gnutls/dtls.h>
#include <gnutls/gnutls.h>

#include "pair.h"

/* Long enough that a profiler's slowness never causes a retransmission */
#define PATIENCE_MS (30 * 60 * 1000)

typedef struct {
    side_t side;
    const job_t *job;
    gnutls_session_t session;
    gnutls_certificate_credentials_t credentials;
    gnutls_datum_t saved;
} peer_t;

static peer_t peers[SIDES];

static gnutls_datum_t datum(blob_t blob)
{
    return (gnutls_datum_t){ (unsigned char *)blob.data, (unsigned)blob.len };
}

static ssize_t to_wire(gnutls_transport_ptr_t context, const void *data, size_t len)
{
    const peer_t *peer = context;
    errno = ENOBUFS;
    return wire_send(peer->side, data, len) ? (ssize_t)len : -1;
}

static ssize_t from_wire(gnutls_transport_ptr_t context, void *data, size_t size)
{
    const peer_t *peer = context;
    size_t len = wire_receive(peer->side, data, size);
    errno = EAGAIN;
    return len ? (ssize_t)len : -1;
}

static int poll_wire(gnutls_transport_ptr_t context, unsigned timeout_ms)
{
    (void)timeout_ms;
    const peer_t *peer = context;
    return wire_waiting(peer->side);
}

static int check_pinned_key(gnutls_session_t session)
{
    const peer_t *peer = gnutls_transport_get_ptr(session);
    blob_t pinned = peer->job->public_key;
    unsigned count = 0;
    const gnutls_datum_t *key = gnutls_certificate_get_peers(session, &count);
    bool same = count == 1 && key->size == pinned.len && !memcmp(key->data, pinned.data, key->size);
    return same ? 0 : GNUTLS_E_CERTIFICATE_ERROR;
}

static int copy(gnutls_datum_t *to, gnutls_datum_t from)
{
    gnutls_free(to->data);
    *to = (gnutls_datum_t){ gnutls_malloc(from.size), from.size };
    if (!to->data) {
        return GNUTLS_E_MEMORY_ERROR;
    }
    memcpy(to->data, from.data, from.size);
    return 0;
}

static int cache_store(void *context, gnutls_datum_t id, gnutls_datum_t session)
{
    (void)id;
    return copy(context, session);
}

static gnutls_datum_t cache_fetch(void *context, gnutls_datum_t id)
{
    (void)id;
    const gnutls_datum_t *saved = context;
    gnutls_datum_t session = { NULL, 0 };
    if (saved->data) {
        copy(&session, *saved);
    }
    return session;
}

static int load_credentials(peer_t *peer)
{
    const job_t *job = peer->job;
    gnutls_datum_t key = datum(job->key);
    TRY(gnutls_certificate_allocate_credentials(&peer->credentials));
    if (job->raw_keys) {
        gnutls_datum_t public_key = datum(job->public_key);
        return gnutls_certificate_set_rawpk_key_mem(peer->credentials, &public_key, &key,
                                                    GNUTLS_X509_FMT_DER, NULL, 0, NULL, 0, 0);
    }
    gnutls_datum_t authority = datum(job->authority);
    gnutls_datum_t certificate = datum(job->certificate[peer->side]);
    TRY(gnutls_certificate_set_x509_trust_mem(peer->credentials, &authority, GNUTLS_X509_FMT_DER));
    return gnutls_certificate_set_x509_key_mem(peer->credentials, &certificate, &key,
                                               GNUTLS_X509_FMT_DER);
}

static int choose_suite(const peer_t *peer)
{
    const job_t *job = peer->job;
    if (strcmp(job->suite, "TLS-ECDHE-ECDSA-WITH-AES-128-CCM-8") != 0) {
        return GNUTLS_E_UNKNOWN_CIPHER_SUITE;
    }
    char priority[256];
    snprintf(priority, sizeof(priority),
             "NONE:+VERS-%s1.2:+ECDHE-ECDSA:+AES-128-CCM-8:+AEAD:+SIGN-ECDSA-SHA256:+COMP-NULL:"
             "+GROUP-%s:+CTYPE-%s",
             job->datagram ? "DTLS" : "TLS", job->curve, job->raw_keys ? "RAWPK" : "X509");
    return gnutls_priority_set_direct(peer->session, priority, NULL);
}

static void demand_proof(const peer_t *peer)
{
    if (peer->side == SERVER) {
        gnutls_certificate_server_set_request(peer->session, GNUTLS_CERT_REQUIRE);
    }
    if (peer->job->raw_keys) {
        gnutls_session_set_verify_function(peer->session, check_pinned_key);
    }
    else {
        gnutls_session_set_verify_cert(peer->session,
                                       peer->side == CLIENT ? PAIR_SERVER_NAME : NULL, 0);
    }
}

static int start_session(peer_t *peer)
{
    const job_t *job = peer->job;
    unsigned flags = GNUTLS_NONBLOCK | GNUTLS_NO_TICKETS | GNUTLS_ENABLE_RAWPK;
    flags |= peer->side == CLIENT ? GNUTLS_CLIENT : GNUTLS_SERVER;
    TRY(gnutls_init(&peer->session, flags | (job->datagram ? GNUTLS_DATAGRAM : 0)));
    gnutls_session_t session = peer->session;
    TRY(choose_suite(peer));
    TRY(gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, peer->credentials));
    gnutls_transport_set_ptr(session, peer);
    gnutls_transport_set_push_function(session, to_wire);
    gnutls_transport_set_pull_function(session, from_wire);
    gnutls_transport_set_pull_timeout_function(session, poll_wire);
    gnutls_handshake_set_timeout(session, PATIENCE_MS);
    if (job->datagram) {
        gnutls_dtls_set_mtu(session, PAIR_MTU);
        gnutls_dtls_set_timeouts(session, PATIENCE_MS, PATIENCE_MS);
    }
    if (peer->side == SERVER) {
        gnutls_db_set_ptr(session, &peer->saved);
        gnutls_db_set_store_function(session, cache_store);
        gnutls_db_set_retrieve_function(session, cache_fetch);
    }
    if (peer->side == CLIENT || job->mutual) {
        demand_proof(peer);
    }
    return 0;
}

static int peer_open(side_t side, const job_t *job)
{
    peers[side] = (peer_t){ .side = side, .job = job };
    TRY(load_credentials(&peers[side]));
    return start_session(&peers[side]);
}

static int peer_handshake(side_t side)
{
    int result = gnutls_handshake(peers[side].session);
    return result == GNUTLS_E_AGAIN ? PAIR_WAITING : result;
}

static int peer_reconnect(side_t side)
{
    peer_t *peer = &peers[side];
    if (side == CLIENT) {
        TRY(gnutls_session_get_data2(peer->session, &peer->saved));
    }
    gnutls_deinit(peer->session);
    peer->session = NULL;
    TRY(start_session(peer));
    if (side == CLIENT) {
        return gnutls_session_set_data(peer->session, peer->saved.data, peer->saved.size);
    }
    return 0;
}

static int peer_write(side_t side, const uint8_t *data, size_t len)
{
    return (int)gnutls_record_send(peers[side].session, data, len);
}

static int peer_read(side_t side, uint8_t *data, size_t size)
{
    return (int)gnutls_record_recv(peers[side].session, data, size);
}

static void peer_close(side_t side)
{
    peer_t *peer = &peers[side];
    gnutls_deinit(peer->session);
    if (peer->credentials) {
        gnutls_certificate_free_credentials(peer->credentials);
    }
    gnutls_free(peer->saved.data);
}

const library_t pair_gnutls = {
    .open = peer_open,
    .handshake = peer_handshake,
    .reconnect = peer_reconnect,
    .write = peer_write,
    .read = peer_read,
    .close = peer_close,
    .explain = gnutls_strerror,
};
