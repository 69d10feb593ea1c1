/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "torpor/edhoc.h"
#include "torpor/oscore/keying.h"
#include "torpor/store/keys.h"

#define RECORD_KEY     (TORPOR_KEYS_OSCORE + 0x01)
#define RECORD_VOUCHER (TORPOR_KEYS_OSCORE + 0x02)
#define RECORD_PEERS   (TORPOR_KEYS_OSCORE + 0xc0)

/* Two Uri-Path options, without the first one's head */
#define RESOURCE_PATH ".well-known\005edhoc"

#define WITH_VOUCHERS TORPOR_HAS(MODULE_TORPOR_EDHOC_VOUCHER)
#define HASH_SIZE     TORPOR_SHA256_SIZE
#define CBOR_TRUE     0xf5
#define X_SIZE        TORPOR_COORDINATE_SIZE

/* RFC 9528, 6 */
enum {
    ERROR_TEXT = 1,
    ERROR_SUITE = 2,
    ERROR_UNKNOWN_CREDENTIAL = 3
};

typedef torpor_edhoc_session_t session_t;

typedef torpor_edhoc_credential_t credential_t;

/* This end's key, as it is stored */
typedef struct {
    uint8_t by_value;
    uint8_t secret[TORPOR_SECRET_SIZE];
    credential_t credential;
} own_t;

/* What message_1 says */
typedef struct {
    torpor_bytes_t encoded;
    torpor_oscore_id_t id;
    const uint8_t *x;
    bool asks; /* for a voucher */
} offer_t;

static inline torpor_bytes_t bytes_of(const credential_t *credential)
{
    return (torpor_bytes_t){ credential->bytes, credential->len };
}

static inline torpor_bytes_t kid_of(const credential_t *credential)
{
    return (torpor_bytes_t){ credential->bytes + credential->kid_at, credential->kid_len };
}

static inline int suite_of(torpor_curve_t curve)
{
    return curve == TORPOR_CURVE_P256 ? 2 : 0;
}

static inline torpor_store_t *store_of(const torpor_edhoc_t *edhoc)
{
    return edhoc->oscore->config.store;
}

/* credentials.c. Wipe `own` after use. */
/* Fills in the places. A firmware that takes no keys or peers itself does without this parser. */
int torpor_edhoc_index(credential_t *credential);
/* Reads a record that ends in `credential`; -EIO if it does not fit that. */
int torpor_edhoc_read(torpor_edhoc_t *edhoc, uint16_t key, void *record, credential_t *credential);
int torpor_edhoc_write(torpor_edhoc_t *edhoc, uint16_t key, const void *record,
                       const credential_t *credential);
int torpor_edhoc_load(torpor_edhoc_t *edhoc, own_t *own);

/* voucher.c */
/* Whether any peer is known by its identity alone */
bool torpor_edhoc_needs_vouchers(torpor_edhoc_t *edhoc);
bool torpor_edhoc_vouched(torpor_bytes_t voucher, const uint8_t *identity,
                          const credential_t *credential);

/* encoding.c */
void torpor_edhoc_put_id(torpor_cbor_writer_t *writer, const uint8_t *id, size_t len);
torpor_bytes_t torpor_edhoc_get_id(torpor_cbor_reader_t *reader);
void torpor_edhoc_get_connection(torpor_cbor_reader_t *reader, torpor_oscore_id_t *id);
torpor_bytes_t torpor_edhoc_get_bytes(torpor_cbor_reader_t *reader);
void torpor_edhoc_put_voucher(torpor_cbor_writer_t *writer, torpor_bytes_t voucher);
void torpor_edhoc_ask_for_voucher(torpor_cbor_writer_t *writer);
/* Reads external authorization data to the end, and gives the voucher in it, if any. */
torpor_bytes_t torpor_edhoc_get_ead(torpor_cbor_reader_t *reader, bool *asks);
void torpor_edhoc_put_offer(torpor_cbor_writer_t *writer, int suite, const offer_t *offer);
/* -EBADMSG, -EPROTONOSUPPORT for the wrong suite, or -ENOTSUP for the wrong method */
int torpor_edhoc_parse_offer(offer_t *offer, torpor_bytes_t message, int suite);

/* schedule.c */
/* Adds EDHOC_KDF of the `count` parts of `context` to `out`, by exclusive or. */
void torpor_edhoc_mask(uint8_t *out, size_t len, const uint8_t *prk, unsigned label,
                       const torpor_bytes_t *context, size_t count);
/* The same over the transcript hash */
void torpor_edhoc_mask_by_hash(uint8_t *out, size_t len, const session_t *session, unsigned label);
/* Extracts the next key from the Diffie-Hellman secret of `secret` and `x`; -EBADMSG if wrong. */
int torpor_edhoc_extract(session_t *session, const uint8_t *salt, torpor_curve_t curve,
                         const uint8_t *secret, const uint8_t *x);
/* Sets the transcript hash to that of `first` as a byte string, and the two others. */
void torpor_edhoc_transcribe(session_t *session, const uint8_t *first, torpor_bytes_t second,
                             torpor_bytes_t third);
/* The tag follows the text. The nonce's label is the one after `label`. */
bool torpor_edhoc_crypt(const session_t *session, unsigned label, bool sealing, uint8_t *text,
                        size_t len);
int torpor_edhoc_export(const session_t *session, const torpor_oscore_peer_t *peer,
                        torpor_oscore_record_t *record);

/*
 * handshake.c. Each returns 0 or an error as in torpor_edhoc_t::error. The caller sets
 * `session->own` before the first step. Received messages are decrypted in place.
 */
int torpor_edhoc_message_1(torpor_edhoc_t *edhoc, const own_t *own, session_t *session,
                           torpor_cbor_writer_t *writer);
int torpor_edhoc_message_2(torpor_edhoc_t *edhoc, const own_t *own, session_t *session,
                           const offer_t *offer, torpor_cbor_writer_t *writer);
/* `peer->server` says whom the initiator has called. */
int torpor_edhoc_message_3(torpor_edhoc_t *edhoc, const own_t *own, session_t *session,
                           torpor_bytes_t message_2, torpor_oscore_peer_t *peer,
                           torpor_cbor_writer_t *writer);
/* -EILSEQ if the ciphertext is not of this session, which is then unchanged */
int torpor_edhoc_finish(torpor_edhoc_t *edhoc, const own_t *own, session_t *session,
                        torpor_bytes_t ciphertext_3, torpor_oscore_peer_t *peer);
void torpor_edhoc_message_4(const session_t *session, torpor_cbor_writer_t *writer);

/* transport.c */
/* The shortest identifier that nothing here uses, and that is not `other` */
void torpor_edhoc_choose_id(torpor_edhoc_t *edhoc, torpor_oscore_id_t *id,
                            const torpor_oscore_id_t *other);
/* Gives the CoAP code that goes with the error. */
uint8_t torpor_edhoc_put_error(torpor_cbor_writer_t *writer, int error, int suite);
extern const torpor_bytes_t torpor_edhoc_target;

/* initiator.c and responder.c: the members of torpor_oscore_keying_t */
bool torpor_edhoc_reaches(void *state, const torpor_endpoint_t *server);
int torpor_edhoc_send(void *state, const torpor_oscore_path_t *path,
                      torpor_oscore_exchange_t *exchange, uint32_t now);
uint8_t torpor_edhoc_take_response(void *state, const torpor_oscore_path_t *path,
                                   torpor_oscore_exchange_t *exchange,
                                   torpor_oscore_message_t *response);
void torpor_edhoc_confirm(void *state, torpor_oscore_exchange_t *exchange);
bool torpor_edhoc_take_request(void *state, const torpor_oscore_path_t *path,
                               torpor_oscore_message_t *request, uint32_t now);
