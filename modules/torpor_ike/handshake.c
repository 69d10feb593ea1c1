/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "handshake.h"
#include "proposal.h"

enum {
    ID_FQDN = 2,
    ID_EMAIL = 3,
    ID_IPV6 = 5
};

#define AUTH_SHARED_KEY       2
#define NONCE_MIN             16
#define NONCE_MAX             256
#define COOKIE_MAX            64
#define COOKIES_PER_HANDSHAKE 3
#define PRF_SIZE              TORPOR_SHA256_SIZE
#define COUNT(array)          (sizeof(array) / sizeof((array)[0]))

/* The keys that only the handshake needs: SK_d, SK_pi and SK_pr */
typedef struct {
    uint8_t derive[PRF_SIZE];
    uint8_t our_proof[PRF_SIZE];
    uint8_t peer_proof[PRF_SIZE];
} session_keys_t;

typedef struct {
    uint8_t bytes[IKE_LEAD_SIZE + TORPOR_IKE_NAME_MAX];
    size_t len;
} identity_t;

static void _prf(uint8_t out[PRF_SIZE], const uint8_t *key, size_t key_len,
                 const torpor_bytes_t *parts, size_t count)
{
    torpor_hmac_sha256_t mac;

    torpor_hmac_sha256_init(&mac, key, key_len);
    for (size_t i = 0; i < count; i++) {
        torpor_hmac_sha256_update(&mac, parts[i].data, parts[i].len);
    }
    torpor_hmac_sha256_final(&mac, out);
}

static void _prf_plus(uint8_t *out, size_t len, const uint8_t key[PRF_SIZE], torpor_bytes_t nonces,
                      torpor_bytes_t spis)
{
    uint8_t block[PRF_SIZE];
    uint8_t round = 1;

    for (size_t done = 0; done < len; done += PRF_SIZE, round++) {
        const torpor_bytes_t parts[] = {
            { block, done ? PRF_SIZE : 0 }, nonces, spis, { &round, 1 }
        };
        _prf(block, key, PRF_SIZE, parts, COUNT(parts));
        memcpy(out + done, block, len - done < PRF_SIZE ? len - done : PRF_SIZE);
    }
    torpor_wipe(block, sizeof(block));
}

static identity_t _identity(const char *name, const uint8_t address[TORPOR_ADDRESS_SIZE])
{
    identity_t identity = { .bytes = { ID_IPV6 } };
    const void *value = address;
    size_t len = TORPOR_ADDRESS_SIZE;

    if (*name) {
        identity.bytes[0] = strchr(name, '@') ? ID_EMAIL : ID_FQDN;
        value = name;
        len = strlen(name);
    }
    memcpy(identity.bytes + IKE_LEAD_SIZE, value, len);
    identity.len = IKE_LEAD_SIZE + len;
    return identity;
}

/* RFC 7296, section 2.15 */
static void _auth(uint8_t out[PRF_SIZE], const torpor_ike_settings_t *settings,
                  torpor_bytes_t first_message, torpor_bytes_t other_nonce,
                  const uint8_t proof_key[PRF_SIZE], const identity_t *identity)
{
    static const char pad[] = "Key Pad for IKEv2";
    uint8_t key[PRF_SIZE];
    uint8_t proof[PRF_SIZE];

    torpor_hmac_sha256(key, settings->secret, settings->secret_len, pad, sizeof(pad) - 1);
    torpor_hmac_sha256(proof, proof_key, PRF_SIZE, identity->bytes, identity->len);
    const torpor_bytes_t parts[] = { first_message, other_nonce, { proof, PRF_SIZE } };
    _prf(out, key, PRF_SIZE, parts, COUNT(parts));
    torpor_wipe(key, sizeof(key));
    torpor_wipe(proof, sizeof(proof));
}

static void _nat_hash(uint8_t out[TORPOR_SHA1_SIZE], const uint8_t *spis, const uint8_t *address,
                      uint16_t port)
{
    uint8_t input[IKE_SPIS_SIZE + TORPOR_ADDRESS_SIZE + 2];

    memcpy(input, spis, IKE_SPIS_SIZE);
    memcpy(input + IKE_SPIS_SIZE, address, TORPOR_ADDRESS_SIZE);
    torpor_be_put(input + IKE_SPIS_SIZE + TORPOR_ADDRESS_SIZE, 2, port);
    torpor_sha1(out, input, sizeof(input));
}

/* AH cannot travel in UDP, so with it we do not offer NAT traversal. */
static bool _offers_encapsulation(const torpor_ike_t *ike)
{
    return torpor_ike_child_proposal(&ike->target).protocol == PROTOCOL_ESP;
}

static void _write_init(torpor_ike_t *ike, torpor_bytes_t cookie)
{
    torpor_curve_t curve = ike->settings.curve;
    const ike_proposal_t proposals[] = { torpor_ike_session_proposal(curve, false),
                                         torpor_ike_session_proposal(curve, true) };
    ike_writer_t out;

    torpor_ike_begin(&out, ike->request, sizeof(ike->request), &ike->other, IKE_SA_INIT, false, 0);
    if (cookie.len) {
        torpor_ike_put_notify(&out, NOTIFY_COOKIE, cookie.data, cookie.len);
    }
    torpor_ike_put_proposals(&out, proposals, ike->offers_cbc ? 2 : 1, 0);
    torpor_ike_put_payload(&out, PAYLOAD_KE);
    torpor_ike_put_number(&out, IKE_LEAD_SIZE, (uint32_t)torpor_ike_group(curve) << 16);
    torpor_ike_put_bytes(&out, ike->handshake.public_key, torpor_curve_public_size(curve));
    torpor_ike_put_payload(&out, PAYLOAD_NONCE);
    torpor_ike_put_bytes(&out, ike->handshake.nonce, TORPOR_IKE_NONCE_SIZE);
    if (_offers_encapsulation(ike)) {
        /* A source hash that cannot match makes the peer encapsulate. */
        uint16_t port = ike->target.flags & TORPOR_IPSEC_UDP ? 0 : TORPOR_PORT_IKE;
        uint8_t hash[TORPOR_SHA1_SIZE];
        _nat_hash(hash, ike->other.spis, ike->target.path.local, port);
        torpor_ike_put_notify(&out, NOTIFY_NAT_SOURCE, hash, sizeof(hash));
        _nat_hash(hash, ike->other.spis, ike->target.path.remote, TORPOR_PORT_IKE);
        torpor_ike_put_notify(&out, NOTIFY_NAT_DESTINATION, hash, sizeof(hash));
    }
    ike->request_len = torpor_ike_end(&out, &ike->other);
}

bool torpor_ike_start(torpor_ike_t *ike, uint32_t spi_in_use)
{
    torpor_ike_handshake_t *handshake = &ike->handshake;
    torpor_rng_t *rng = ike->ipsec->rng;
    uint16_t spi;

    if (torpor_rng_read(rng, ike->other.spis, TORPOR_IKE_SPI_SIZE) ||
        torpor_rng_read(rng, handshake->nonce, TORPOR_IKE_NONCE_SIZE) ||
        torpor_ecdh_generate(ike->settings.curve, handshake->secret, handshake->public_key, rng)) {
        return false;
    }
    /* Sixteen bits, so that the peer's packets take the short form. */
    do {
        if (torpor_rng_read(rng, &spi, sizeof(spi))) {
            return false;
        }
    } while (spi < TORPOR_IPSEC_SPI_MIN || spi == spi_in_use);
    handshake->child.spi_in = spi;
    ike->other.requests = 1;
    _write_init(ike, (torpor_bytes_t){ NULL, 0 });
    return true;
}

static torpor_bytes_t _find_notify(const ike_message_t *message, uint16_t wanted)
{
    ike_chain_t chain = message->payloads;
    torpor_bytes_t data;
    uint16_t type;

    while ((type = torpor_ike_next_notify(&chain, &data))) {
        if (type == wanted) {
            return data;
        }
    }
    return (torpor_bytes_t){ NULL, 0 };
}

bool torpor_ike_find_error(const ike_message_t *message, torpor_ike_event_t *event)
{
    ike_chain_t chain = message->payloads;
    torpor_bytes_t data;
    uint16_t type;

    while ((type = torpor_ike_next_notify(&chain, &data)) >= NOTIFY_INITIAL_CONTACT) {
    }
    switch (type) {
    case NOTIFY_NO_PROPOSAL_CHOSEN:
    case NOTIFY_INVALID_KE_PAYLOAD:
        *event = TORPOR_IKE_NO_PROPOSAL;
        break;
    case NOTIFY_AUTHENTICATION_FAILED:
        *event = TORPOR_IKE_AUTH_REFUSED;
        break;
    case NOTIFY_TS_UNACCEPTABLE:
        *event = TORPOR_IKE_TRAFFIC_REFUSED;
        break;
    default:
        *event = TORPOR_IKE_BAD_RESPONSE;
    }
    return type != 0;
}

static bool _sees_address(const ike_message_t *response, uint16_t wanted, const uint8_t *address)
{
    ike_chain_t chain = response->payloads;
    uint8_t hash[TORPOR_SHA1_SIZE];
    torpor_bytes_t data;
    uint16_t type;

    _nat_hash(hash, response->data, address, TORPOR_PORT_IKE);
    while ((type = torpor_ike_next_notify(&chain, &data))) {
        if (type == wanted && data.len == sizeof(hash) &&
            memcmp(data.data, hash, sizeof(hash)) == 0) {
            return true;
        }
    }
    return false;
}

static bool _needs_encapsulation(const torpor_ike_t *ike, const ike_message_t *response)
{
    if (!_offers_encapsulation(ike) || !_find_notify(response, NOTIFY_NAT_SOURCE).data) {
        return false;
    }
    return ike->target.flags & TORPOR_IPSEC_UDP ||
           !_sees_address(response, NOTIFY_NAT_SOURCE, ike->target.path.remote) ||
           !_sees_address(response, NOTIFY_NAT_DESTINATION, ike->target.path.local);
}

static const uint8_t *_cut_key(uint8_t *key, size_t size, const uint8_t *material)
{
    memcpy(key, material, size);
    return material + size;
}

/* In the order of RFC 7296, section 2.14; CCM needs no integrity keys. */
static void _cut_keys(torpor_ike_session_t *session, session_keys_t *keys, const uint8_t *material)
{
    size_t mac_size = session->cbc ? TORPOR_SHA256_SIZE : 0;
    size_t cipher_size = session->cbc ? TORPOR_AES_KEY_SIZE : TORPOR_IPSEC_CCM_KEY_SIZE;

    material = _cut_key(keys->derive, PRF_SIZE, material);
    material = _cut_key(session->key_out + cipher_size, mac_size, material);
    material = _cut_key(session->key_in + cipher_size, mac_size, material);
    material = _cut_key(session->key_out, cipher_size, material);
    material = _cut_key(session->key_in, cipher_size, material);
    material = _cut_key(keys->our_proof, PRF_SIZE, material);
    _cut_key(keys->peer_proof, PRF_SIZE, material);
}

static void _derive(torpor_ike_t *ike, session_keys_t *keys,
                    const uint8_t shared[TORPOR_SECRET_SIZE], torpor_bytes_t peer_nonce)
{
    uint8_t both[TORPOR_IKE_NONCE_SIZE + NONCE_MAX];
    torpor_bytes_t nonces = { both, TORPOR_IKE_NONCE_SIZE + peer_nonce.len };
    uint8_t seed[PRF_SIZE];
    uint8_t material[sizeof(*keys) + 2 * (size_t)TORPOR_IPSEC_KEY_MAX];
    size_t key_size = torpor_ipsec_key_size(ike->target.suite);

    memcpy(both, ike->handshake.nonce, TORPOR_IKE_NONCE_SIZE);
    memcpy(both + TORPOR_IKE_NONCE_SIZE, peer_nonce.data, peer_nonce.len);
    torpor_hmac_sha256(seed, nonces.data, nonces.len, shared, TORPOR_SECRET_SIZE);
    _prf_plus(material, sizeof(material), seed, nonces,
              (torpor_bytes_t){ ike->other.spis, IKE_SPIS_SIZE });
    _cut_keys(&ike->other, keys, material);

    _prf_plus(material, 2 * key_size, keys->derive, nonces, (torpor_bytes_t){ NULL, 0 });
    memcpy(ike->handshake.child.key_out, material, key_size);
    memcpy(ike->handshake.child.key_in, material + key_size, key_size);
    torpor_wipe(seed, sizeof(seed));
    torpor_wipe(material, sizeof(material));
}

static void _write_auth(torpor_ike_t *ike, const identity_t *identity, const uint8_t auth[PRF_SIZE])
{
    ike_proposal_t proposal = torpor_ike_child_proposal(&ike->target);
    ike_writer_t out;

    torpor_ike_begin(&out, ike->request, sizeof(ike->request), &ike->other, IKE_AUTH, false,
                     ike->other.requests++);
    torpor_ike_put_payload(&out, PAYLOAD_ID_I);
    torpor_ike_put_bytes(&out, identity->bytes, identity->len);
    torpor_ike_put_payload(&out, PAYLOAD_AUTH);
    torpor_ike_put_number(&out, IKE_LEAD_SIZE, (uint32_t)AUTH_SHARED_KEY << 24);
    torpor_ike_put_bytes(&out, auth, PRF_SIZE);
    if (!ike->live.authentic) {
        torpor_ike_put_notify(&out, NOTIFY_INITIAL_CONTACT, NULL, 0);
    }
    if (!(ike->target.flags & TORPOR_IPSEC_TUNNEL)) {
        torpor_ike_put_notify(&out, NOTIFY_USE_TRANSPORT_MODE, NULL, 0);
    }
    torpor_ike_put_proposals(&out, &proposal, 1, ike->handshake.child.spi_in);
    torpor_ike_put_selectors(&out, &ike->target.selector);
    ike->request_len = torpor_ike_end(&out, &ike->other);
}

/* The peer's identity is known beforehand, so its AUTH can be computed now and the response,
 * which it covers, need not be kept. */
static void _authenticate(torpor_ike_t *ike, const ike_message_t *response,
                          const session_keys_t *keys, torpor_bytes_t peer_nonce)
{
    identity_t identity = _identity(ike->settings.peer_name, ike->target.path.remote);
    uint8_t auth[PRF_SIZE];

    _auth(ike->handshake.peer_auth, &ike->settings,
          (torpor_bytes_t){ response->data, response->len },
          (torpor_bytes_t){ ike->handshake.nonce, TORPOR_IKE_NONCE_SIZE }, keys->peer_proof,
          &identity);
    identity = _identity(ike->settings.name, ike->target.path.local);
    _auth(auth, &ike->settings, (torpor_bytes_t){ ike->request, ike->request_len }, peer_nonce,
          keys->our_proof, &identity);
    _write_auth(ike, &identity, auth);
    torpor_wipe(auth, sizeof(auth));
}

static ike_init_result_t _take_cookie(torpor_ike_t *ike, torpor_bytes_t cookie)
{
    size_t at = IKE_HEADER_SIZE + 2 * IKE_LEAD_SIZE;

    if (cookie.len == 0 || cookie.len > COOKIE_MAX ||
        ike->handshake.cookies == COOKIES_PER_HANDSHAKE ||
        (ike->handshake.cookies && memcmp(ike->request + at, cookie.data, cookie.len) == 0)) {
        return INIT_IGNORED;
    }
    ike->handshake.cookies++;
    _write_init(ike, cookie);
    return INIT_AGAIN;
}

/* The second proposal costs 44 bytes, so it is sent only to a peer that refused the first. Anyone
 * can forge that refusal, but the peer still chooses from both. The SPI is new, so that an answer
 * to the earlier request is not taken for one to this. */
static ike_init_result_t _offer_cbc(torpor_ike_t *ike)
{
    if (torpor_rng_read(ike->ipsec->rng, ike->other.spis, TORPOR_IKE_SPI_SIZE)) {
        return INIT_REFUSED;
    }
    ike->offers_cbc = true;
    ike->handshake.cookies = 0;
    _write_init(ike, (torpor_bytes_t){ NULL, 0 });
    return INIT_AGAIN;
}

static bool _has_chosen(const torpor_ike_t *ike, const ike_message_t *response, bool cbc)
{
    ike_proposal_t proposal = torpor_ike_session_proposal(ike->settings.curve, cbc);
    uint32_t no_spi;

    return torpor_ike_is_chosen(&proposal, torpor_ike_find(response, PAYLOAD_SA), &no_spi);
}

ike_init_result_t torpor_ike_take_init(torpor_ike_t *ike, const ike_message_t *response)
{
    torpor_curve_t curve = ike->settings.curve;
    bool cbc = ike->offers_cbc && _has_chosen(ike, response, true);
    torpor_bytes_t cookie = _find_notify(response, NOTIFY_COOKIE);
    torpor_bytes_t exchange = torpor_ike_find(response, PAYLOAD_KE);
    torpor_bytes_t nonce = torpor_ike_find(response, PAYLOAD_NONCE);
    uint8_t shared[TORPOR_SECRET_SIZE];
    session_keys_t keys;

    if (cookie.data) {
        return _take_cookie(ike, cookie);
    }
    if (!ike->offers_cbc && _find_notify(response, NOTIFY_NO_PROPOSAL_CHOSEN).data) {
        return _offer_cbc(ike);
    }
    if (!(cbc || _has_chosen(ike, response, false)) || nonce.len < NONCE_MIN ||
        nonce.len > NONCE_MAX || exchange.len != IKE_LEAD_SIZE + torpor_curve_public_size(curve) ||
        torpor_be_get(exchange.data, 2) != torpor_ike_group(curve) ||
        torpor_ecdh(curve, shared, ike->handshake.secret, exchange.data + IKE_LEAD_SIZE)) {
        return INIT_REFUSED;
    }
    torpor_wipe(ike->handshake.secret, sizeof(ike->handshake.secret));
    memcpy(ike->other.spis, response->data, IKE_SPIS_SIZE);
    ike->other.cbc = cbc;
    ike->other.encapsulated = _needs_encapsulation(ike, response);
    _derive(ike, &keys, shared, nonce);
    _authenticate(ike, response, &keys, nonce);
    torpor_wipe(shared, sizeof(shared));
    torpor_wipe(&keys, sizeof(keys));
    return INIT_DONE;
}

static bool _is_the_peer(const torpor_ike_t *ike, const ike_message_t *response,
                         torpor_bytes_t auth)
{
    identity_t expected = _identity(ike->settings.peer_name, ike->target.path.remote);
    torpor_bytes_t identity = torpor_ike_find(response, PAYLOAD_ID_R);

    return identity.len == expected.len &&
           memcmp(identity.data, expected.bytes, expected.len) == 0 &&
           auth.len == IKE_LEAD_SIZE + PRF_SIZE && auth.data[0] == AUTH_SHARED_KEY &&
           torpor_equal(auth.data + IKE_LEAD_SIZE, ike->handshake.peer_auth, PRF_SIZE);
}

torpor_ike_event_t torpor_ike_take_auth(torpor_ike_t *ike, const ike_message_t *response)
{
    ike_proposal_t proposal = torpor_ike_child_proposal(&ike->target);
    torpor_bytes_t auth = torpor_ike_find(response, PAYLOAD_AUTH);
    torpor_ipsec_keys_t *child = &ike->handshake.child;
    bool transport = _find_notify(response, NOTIFY_USE_TRANSPORT_MODE).data;
    torpor_ike_event_t error;

    if (auth.data && !_is_the_peer(ike, response, auth)) {
        return TORPOR_IKE_AUTH_WRONG;
    }
    if (torpor_ike_find_error(response, &error)) {
        return error;
    }
    if (!auth.data || !torpor_ike_find(response, PAYLOAD_TS_I).data ||
        !torpor_ike_find(response, PAYLOAD_TS_R).data ||
        !torpor_ike_is_chosen(&proposal, torpor_ike_find(response, PAYLOAD_SA), &child->spi_out) ||
        child->spi_out == 0) {
        return TORPOR_IKE_BAD_RESPONSE;
    }
    if (transport != !(ike->target.flags & TORPOR_IPSEC_TUNNEL)) {
        return TORPOR_IKE_NO_PROPOSAL;
    }
    child->encapsulated = ike->other.encapsulated;
    ike->other.authentic = true;
    return TORPOR_IKE_ESTABLISHED;
}
