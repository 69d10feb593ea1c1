/*
 * SPDX-License-Identifier: MIT
 */

/*
 * The four messages (RFC 9528, 5). With static keys on both sides, messages 2 and 3 hold the same
 * proof under different labels: a credential or its name, a MAC, and perhaps a voucher.
 */

#include <errno.h>
#include <string.h>

#include "internal.h"

/* A MAC's label follows its salt's, and a nonce's its key's. */
enum {
    LABEL_KEYSTREAM_2 = 0,
    LABEL_SALT_3E2M = 1,
    LABEL_K_3 = 3,
    LABEL_SALT_4E3M = 5,
    LABEL_K_4 = 8
};

#define MAC_SIZE 8
#define TAG_SIZE TORPOR_OSCORE_TAG_SIZE

static const uint8_t _by_value[] = { 0xa1, 0x0e }; /* { kccs: */
static const uint8_t _hash_head[] = { 0x58, HASH_SIZE };

/* The parts of a plaintext */
typedef struct {
    torpor_bytes_t whole;
    size_t connection_len; /* of C_R, at its start */
    size_t mac_end;        /* external authorization data follows */
    unsigned label;
    bool by_value;
} proof_t;

/* Mixes in the static key's secret, and computes the MAC that proves it. */
static int _authenticate(session_t *session, const proof_t *proof, const credential_t *credential,
                         const uint8_t *secret, const uint8_t *x, uint8_t mac[MAC_SIZE])
{
    const uint8_t by_name[] = { 0xa1, 0x04, (uint8_t)(0x40 + credential->kid_len) }; /* { kid: */
    torpor_bytes_t context[] = {
        { proof->whole.data, proof->connection_len },
        { by_name, sizeof(by_name) },
        kid_of(credential),
        { _hash_head, sizeof(_hash_head) },
        { session->hash, HASH_SIZE },
        bytes_of(credential),
        { proof->whole.data + proof->mac_end, proof->whole.len - proof->mac_end },
    };
    uint8_t salt[HASH_SIZE] = { 0 };

    /* ID_CRED then stands in the plaintext in full. */
    if (proof->by_value) {
        context[0].len += sizeof(_by_value) + credential->len;
        context[1].len = context[2].len = 0;
    }
    torpor_edhoc_mask_by_hash(salt, sizeof(salt), session, proof->label);
    int result = torpor_edhoc_extract(session, salt, credential->curve, secret, x);
    torpor_wipe(salt, sizeof(salt));
    memset(mac, 0, MAC_SIZE);
    torpor_edhoc_mask(mac, MAC_SIZE, session->prk, proof->label + 1, context,
                      TORPOR_COUNT(context));
    torpor_edhoc_transcribe(session, session->hash, proof->whole, bytes_of(credential));
    return result;
}

/* Completes the plaintext that begins at `start`, for the owner of the ephemeral key `x`. */
static int _prove(torpor_edhoc_t *edhoc, const own_t *own, session_t *session, unsigned label,
                  const uint8_t *x, torpor_cbor_writer_t *writer, size_t start)
{
    const credential_t *credential = &own->credential;
    uint8_t voucher[TORPOR_EDHOC_VOUCHER_MAX + 1];
    int vouched = WITH_VOUCHERS && session->asked ?
                      torpor_store_get(store_of(edhoc), RECORD_VOUCHER, voucher, sizeof(voucher)) :
                      0;
    proof_t proof = { .connection_len = writer->len - start,
                      .label = label,
                      .by_value = vouched > 0 || own->by_value || !credential->kid_at };

    if (proof.by_value) {
        torpor_cbor_put_raw(writer, _by_value, sizeof(_by_value));
        torpor_cbor_put_raw(writer, credential->bytes, credential->len);
    }
    else {
        torpor_edhoc_put_id(writer, kid_of(credential).data, credential->kid_len);
    }
    torpor_cbor_put_bytes(writer, credential->bytes, MAC_SIZE); /* holds the MAC's place */
    proof.mac_end = writer->len - start;
    if (vouched > 0) {
        torpor_edhoc_put_voucher(writer, (torpor_bytes_t){ voucher, (size_t)vouched });
    }
    if (WITH_VOUCHERS && label == LABEL_SALT_3E2M && torpor_edhoc_needs_vouchers(edhoc)) {
        torpor_edhoc_ask_for_voucher(writer);
    }
    proof.whole = (torpor_bytes_t){ writer->buf + start, writer->len - start };
    return writer->failed ? -ENOBUFS :
                            _authenticate(session, &proof, credential, own->secret, x,
                                          writer->buf + start + proof.mac_end - MAC_SIZE);
}

static bool _take(torpor_cbor_reader_t *reader, const uint8_t *expected, size_t len)
{
    if (reader->left < len || memcmp(reader->next, expected, len) != 0) {
        return false;
    }
    reader->next += len;
    reader->left -= len;
    return true;
}

/* Puts the credential that was sent in the place of an identity, if the voucher behind it holds. */
static bool _adopt(credential_t *trusted, torpor_cbor_reader_t reader)
{
    uint8_t identity[TORPOR_EDHOC_IDENTITY_SIZE];
    torpor_bytes_t sent = torpor_cbor_skip(&reader);

    if (reader.failed || sent.len > sizeof(trusted->bytes)) {
        return false;
    }
    memcpy(identity, trusted->bytes, sizeof(identity));
    memcpy(trusted->bytes, sent.data, sent.len);
    trusted->len = (uint8_t)sent.len;
    torpor_edhoc_get_bytes(&reader);
    return torpor_edhoc_index(trusted) == 0 &&
           torpor_edhoc_vouched(torpor_edhoc_get_ead(&reader, &(bool){ false }), identity, trusted);
}

/* Reads ID_CRED, and says whether it is that of `trusted`. */
static bool _names(credential_t *trusted, const proof_t *proof, torpor_cbor_reader_t *reader)
{
    if (!proof->by_value) {
        torpor_bytes_t kid = torpor_edhoc_get_id(reader);
        return trusted->kid_at && torpor_bytes_equal(kid, kid_of(trusted).data, trusted->kid_len);
    }
    return (trusted->len != TORPOR_EDHOC_IDENTITY_SIZE ||
            (WITH_VOUCHERS && _adopt(trusted, *reader))) &&
           _take(reader, trusted->bytes, trusted->len);
}

/* Moves `session` on if the MAC at `reader` is that of `credential`. */
static int _check(session_t *session, proof_t *proof, const credential_t *credential,
                  torpor_cbor_reader_t *reader)
{
    torpor_bytes_t mac = torpor_edhoc_get_bytes(reader);
    uint8_t expected[MAC_SIZE];

    proof->mac_end = proof->whole.len - reader->left;
    torpor_edhoc_get_ead(reader, &session->asked);
    if (reader->failed || mac.len != MAC_SIZE) {
        return -EBADMSG;
    }
    session_t trial = *session;
    bool good = _authenticate(&trial, proof, credential, session->ephemeral,
                              credential->bytes + credential->x_at, expected) == 0 &&
                torpor_equal(expected, mac.data, MAC_SIZE);
    if (good) {
        *session = trial;
    }
    torpor_wipe(&trial, sizeof(trial));
    return good ? 0 : -EACCES;
}

/* Checks the rest of a plaintext. Credentials may share a kid, so each that has it is tried. */
static int _verify(torpor_edhoc_t *edhoc, const own_t *own, session_t *session, proof_t *proof,
                   torpor_cbor_reader_t *reader, torpor_oscore_peer_t *found)
{
    torpor_edhoc_peer_t peer;
    int place = 0;

    proof->connection_len = proof->whole.len - reader->left;
    proof->by_value = _take(reader, _by_value, sizeof(_by_value));
    int result = proof->by_value ? -EPERM : -ENOENT;
    for (; (place = torpor_edhoc_next_peer(edhoc, (unsigned)place, &peer)) >= 0; place++) {
        torpor_cbor_reader_t rest = *reader;
        if ((!found->server.port ||
             torpor_oscore_same_endpoint(&found->server, &peer.peer.server)) &&
            _names(&peer.trusted, proof, &rest) && peer.trusted.curve == own->credential.curve &&
            (result = _check(session, proof, &peer.trusted, &rest)) == 0) {
            *found = peer.peer;
            return 0;
        }
    }
    return place == -ENOENT ? result : place;
}

/* TH_2 and PRK_2e, from the hash of message_1 */
static int _agree(const own_t *own, session_t *session, const uint8_t *y, const uint8_t *other)
{
    torpor_edhoc_transcribe(session, y, (torpor_bytes_t){ _hash_head, sizeof(_hash_head) },
                            (torpor_bytes_t){ session->hash, HASH_SIZE });
    return torpor_edhoc_extract(session, session->hash, own->credential.curve, session->ephemeral,
                                other);
}

int torpor_edhoc_message_1(torpor_edhoc_t *edhoc, const own_t *own, session_t *session,
                           torpor_cbor_writer_t *writer)
{
    uint8_t point[TORPOR_PUBLIC_SIZE_MAX];
    size_t start = writer->len;
    int result = torpor_ecdh_generate(own->credential.curve, session->ephemeral, point, edhoc->rng);

    if (result == 0) {
        torpor_edhoc_put_offer(
            writer, suite_of(own->credential.curve),
            &(offer_t){ .id = session->own,
                        .x = point,
                        .asks = WITH_VOUCHERS && torpor_edhoc_needs_vouchers(edhoc) });
        torpor_sha256(session->hash, writer->buf + start, writer->len - start);
    }
    return result;
}

int torpor_edhoc_message_2(torpor_edhoc_t *edhoc, const own_t *own, session_t *session,
                           const offer_t *offer, torpor_cbor_writer_t *writer)
{
    uint8_t point[TORPOR_PUBLIC_SIZE_MAX];
    size_t start = writer->len;
    size_t text = start + X_SIZE;
    int result = torpor_ecdh_generate(own->credential.curve, session->ephemeral, point, edhoc->rng);

    session->other = offer->id;
    session->asked = offer->asks;
    torpor_sha256(session->hash, offer->encoded.data, offer->encoded.len);
    if (result < 0 || (result = _agree(own, session, point, offer->x)) < 0) {
        return result;
    }
    session_t before = *session;
    torpor_cbor_put_raw(writer, point, X_SIZE);
    torpor_edhoc_put_id(writer, session->own.bytes, session->own.len);
    result = writer->failed ? -ENOBUFS :
                              _prove(edhoc, own, session, LABEL_SALT_3E2M, offer->x, writer, text);
    if (result == 0) {
        torpor_edhoc_mask_by_hash(writer->buf + text, writer->len - text, &before,
                                  LABEL_KEYSTREAM_2);
        torpor_cbor_wrap(writer, start);
    }
    torpor_wipe(&before, sizeof(before));
    return result == 0 && writer->failed ? -ENOBUFS : result;
}

/* Encrypts what was written since `start`, and makes it a byte string. */
static void _seal(const session_t *session, unsigned label, torpor_cbor_writer_t *writer,
                  size_t start)
{
    size_t len = writer->len - start;

    torpor_cbor_put_raw(writer, session->hash, TAG_SIZE); /* holds the tag's place */
    if (!writer->failed) {
        torpor_edhoc_crypt(session, label, true, writer->buf + start, len);
        torpor_cbor_wrap(writer, start);
    }
}

int torpor_edhoc_message_3(torpor_edhoc_t *edhoc, const own_t *own, session_t *session,
                           torpor_bytes_t message_2, torpor_oscore_peer_t *peer,
                           torpor_cbor_writer_t *writer)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(message_2.data, message_2.len);
    torpor_bytes_t body = torpor_edhoc_get_bytes(&reader);

    if (!torpor_cbor_done(&reader) || body.len <= X_SIZE ||
        _agree(own, session, body.data, body.data) < 0) {
        return -EBADMSG;
    }
    proof_t proof = { .whole = { body.data + X_SIZE, body.len - X_SIZE },
                      .label = LABEL_SALT_3E2M };
    torpor_edhoc_mask_by_hash((uint8_t *)proof.whole.data, proof.whole.len, session,
                              LABEL_KEYSTREAM_2);
    reader = torpor_cbor_reader(proof.whole.data, proof.whole.len);
    torpor_edhoc_get_connection(&reader, &session->other);
    int result = _verify(edhoc, own, session, &proof, &reader, peer);
    if (result < 0) {
        return result;
    }

    session_t before = *session;
    size_t start = writer->len;
    result = _prove(edhoc, own, session, LABEL_SALT_4E3M, body.data, writer, start);
    _seal(&before, LABEL_K_3, writer, start);
    torpor_wipe(&before, sizeof(before));
    return result == 0 && writer->failed ? -ENOBUFS : result;
}

int torpor_edhoc_finish(torpor_edhoc_t *edhoc, const own_t *own, session_t *session,
                        torpor_bytes_t ciphertext_3, torpor_oscore_peer_t *peer)
{
    proof_t proof = { .whole = { ciphertext_3.data, ciphertext_3.len - TAG_SIZE },
                      .label = LABEL_SALT_4E3M };
    torpor_cbor_reader_t reader = torpor_cbor_reader(proof.whole.data, proof.whole.len);

    if (ciphertext_3.len < TAG_SIZE ||
        !torpor_edhoc_crypt(session, LABEL_K_3, false, (uint8_t *)proof.whole.data,
                            proof.whole.len)) {
        return -EILSEQ;
    }
    memset(peer, 0, sizeof(*peer));
    return _verify(edhoc, own, session, &proof, &reader, peer);
}

void torpor_edhoc_message_4(const session_t *session, torpor_cbor_writer_t *writer)
{
    _seal(session, LABEL_K_4, writer, writer->len);
}
