/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_dtls_handover Delegated DTLS: the hand-over messages
 * @ingroup     torpor
 * @brief       What a gateway and a sensor exchange to move a DTLS session
 *
 * Every structure here is made of bytes alone, so it is its own wire format. doc/spec/dtls.md
 * specifies them.
 *
 * All members are public. Any thread may call.
 * @{
 *
 * @file
 */

#include "torpor/base.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_DTLS_KEY_SIZE       16   /**< a long-term key or a ticket key */
#define TORPOR_DTLS_TAG_SIZE       8    /**< CCM tag of a ticket or a message */
#define TORPOR_DTLS_NONCE_SIZE     12   /**< CCM nonce */
#define TORPOR_DTLS_FRESH_SIZE     9    /**< the part of a nonce that the gateway draws */
#define TORPOR_DTLS_CHALLENGE_SIZE 8    /**< the sensor's challenge */
#define TORPOR_DTLS_KEY_BLOCK_SIZE 40   /**< two write keys and two IVs (RFC 5246, 6.3) */
#define TORPOR_DTLS_NAME_MAX       64   /**< longest name of a peer, a sensor or a gateway */
#define TORPOR_DTLS_EXPIRY_SIZE    3    /**< when a ticket ends, in hours since 1970; 0 for never */
#define TORPOR_DTLS_RIGHTS_MAX     64   /**< the resources that one session may use, encoded */
#define TORPOR_DTLS_HOUR_SEC       3600 /**< seconds in an hour */

/** Room for rights after a name, in firmware that knows of them */
#define TORPOR_DTLS_RIGHTS_ROOM                                                                    \
    (TORPOR_DTLS_RIGHTS_MAX *                                                                      \
     (TORPOR_HAS(MODULE_TORPOR_DTLS_ACCESS) || TORPOR_HAS(MODULE_TORPOR_DTLS_SENSOR_TERMS)))

/** First byte of a message. No DTLS record starts with one of these. */
enum {
    TORPOR_DTLS_TICKET = 0xd0, /**< never sent: separates a ticket's nonce from the others */
    TORPOR_DTLS_CONNECT,       /**< sensor: connect me to this datagram's destination */
    TORPOR_DTLS_HELLO,         /**< gateway: a ticket and the peer's name */
    TORPOR_DTLS_CHALLENGE,     /**< sensor: the challenge */
    TORPOR_DTLS_INSTALL,       /**< gateway: the sealed session */
    TORPOR_DTLS_ACK,           /**< sensor: done */
    TORPOR_DTLS_FULL,          /**< sensor: no room for a session */
    TORPOR_DTLS_UNWANTED,      /**< sensor: nobody waits for this client session */
    TORPOR_DTLS_TERMS,         /**< gateway: a hello with an expiry or with rights */
};

/** What an install asks for */
enum {
    TORPOR_DTLS_CLOSE,     /**< forget the session with this peer, if there is one */
    TORPOR_DTLS_AS_SERVER, /**< continue as the server */
    TORPOR_DTLS_AS_CLIENT, /**< continue as the client */
};

/** An IPv6 address and a UDP port */
typedef struct {
    uint8_t address[16]; /**< in network order */
    uint8_t port[2];     /**< in network order */
} torpor_dtls_endpoint_t;

/** A gateway's right to install sessions on one sensor */
typedef struct {
    uint8_t generation[4];             /**< a later generation revokes the earlier ones */
    uint8_t gateway[4];                /**< number of the gateway */
    uint8_t tag[TORPOR_DTLS_TAG_SIZE]; /**< under the sensor's long-term key */
} torpor_dtls_ticket_t;

/** A session as it travels */
typedef struct {
    uint8_t action;           /**< TORPOR_DTLS_CLOSE, _AS_SERVER or _AS_CLIENT */
    uint8_t tag_size;         /**< of its records: 8 or 16 */
    uint8_t next_sequence[2]; /**< first record number of epoch 1 that the gateway left unused */
    uint8_t key_block[TORPOR_DTLS_KEY_BLOCK_SIZE]; /**< the record keys */
} torpor_dtls_session_t;

/** The first message; it ends after the name */
typedef struct {
    uint8_t type;                    /**< TORPOR_DTLS_HELLO */
    torpor_dtls_ticket_t ticket;     /**< the gateway's ticket */
    char name[TORPOR_DTLS_NAME_MAX]; /**< who the peer is */
} torpor_dtls_hello_t;

/** The first message if there are terms; it ends after the name, or after the rights */
typedef struct {
    uint8_t type;                            /**< TORPOR_DTLS_TERMS */
    torpor_dtls_ticket_t ticket;             /**< the gateway's ticket */
    uint8_t expiry[TORPOR_DTLS_EXPIRY_SIZE]; /**< of that ticket */
    char name[TORPOR_DTLS_NAME_MAX + 1 +
              TORPOR_DTLS_RIGHTS_MAX]; /**< then a NUL and rights, if any */
} torpor_dtls_terms_t;

/** The message that carries a session */
typedef struct {
    uint8_t type;                          /**< TORPOR_DTLS_INSTALL */
    uint8_t fresh[TORPOR_DTLS_FRESH_SIZE]; /**< makes its nonce, and that of the answer */
    torpor_dtls_session_t session;         /**< encrypted */
    uint8_t tag[TORPOR_DTLS_TAG_SIZE];     /**< under the ticket key */
} torpor_dtls_install_t;

/** Whatever a sensor answers */
typedef struct {
    uint8_t type;                        /**< TORPOR_DTLS_CHALLENGE, _ACK, _FULL or _UNWANTED */
    uint8_t value[TORPOR_DTLS_TAG_SIZE]; /**< the challenge, or a tag under the ticket key */
} torpor_dtls_answer_t;

/** The associated data of an install and its answer */
typedef struct {
    uint8_t challenge[TORPOR_DTLS_CHALLENGE_SIZE]; /**< the sensor's */
    torpor_dtls_endpoint_t peer;                   /**< where the peer is */
    /** Who it is; counts up to its NUL. Rights may follow: see @ref torpor_dtls_bind_rights */
    char name[TORPOR_DTLS_NAME_MAX + 1 + TORPOR_DTLS_RIGHTS_ROOM];
} torpor_dtls_binding_t;

/** One use of AES-128-CCM with a tag of 8 bytes */
typedef struct {
    const uint8_t *key;                    /**< 16 bytes */
    uint8_t nonce[TORPOR_DTLS_NONCE_SIZE]; /**< the nonce */
    const uint8_t *aad;                    /**< associated data */
    size_t aad_len;                        /**< its length */
    uint8_t *text;                         /**< changed in place; the tag follows it */
    size_t len;                            /**< its length without the tag */
} torpor_dtls_ccm_t;

/**
 * Seals, or with @p open opens; false if that failed. It is a parameter so that a sensor can use
 * the AES that its DTLS library already links.
 */
typedef bool (*torpor_dtls_cipher_t)(const torpor_dtls_ccm_t *ccm, bool open);

/** A ticket's key and the tag that proves it */
typedef struct {
    uint8_t key[TORPOR_DTLS_KEY_SIZE]; /**< secret */
    uint8_t tag[TORPOR_DTLS_TAG_SIZE]; /**< public */
} torpor_dtls_ticket_secret_t;

/** The cipher of @ref torpor_crypto */
bool torpor_dtls_cipher(const torpor_dtls_ccm_t *ccm, bool open);

/** Derive the key and the tag for the generation and gateway in @p ticket, and an @p expiry */
bool torpor_dtls_ticket_derive_until(torpor_dtls_cipher_t cipher,
                                     torpor_dtls_ticket_secret_t *secret,
                                     const uint8_t sensor_key[TORPOR_DTLS_KEY_SIZE],
                                     const torpor_dtls_ticket_t *ticket, uint32_t expiry);

/** The same for a ticket that does not expire */
bool torpor_dtls_ticket_derive(torpor_dtls_cipher_t cipher, torpor_dtls_ticket_secret_t *secret,
                               const uint8_t sensor_key[TORPOR_DTLS_KEY_SIZE],
                               const torpor_dtls_ticket_t *ticket);

/** Prepare the sealing or opening of @p install; for the answer, see @ref torpor_dtls_answer */
void torpor_dtls_install_ccm(torpor_dtls_ccm_t *ccm, torpor_dtls_install_t *install,
                             const uint8_t ticket_key[TORPOR_DTLS_KEY_SIZE],
                             const torpor_dtls_binding_t *binding);

/** Make the @p ccm of an install cover the name's NUL and the rights after it, if there are any */
static inline void torpor_dtls_bind_rights(torpor_dtls_ccm_t *ccm, size_t rights_len)
{
    ccm->aad_len += rights_len > 0 ? 1 + rights_len : 0;
}

/** Turn the @p ccm of an install into that of its @p answer, whose type is set */
static inline void torpor_dtls_answer(torpor_dtls_ccm_t *ccm, torpor_dtls_answer_t *answer)
{
    ccm->nonce[0] = answer->type;
    ccm->text = answer->value;
    ccm->len = 0;
}

/** Whether a datagram belongs to the hand-over, and not to DTLS */
static inline bool torpor_dtls_is_handover(const uint8_t *data, size_t len)
{
    return len > 0 && (data[0] & 0xf0) == TORPOR_DTLS_TICKET;
}

/**
 * @name    Earlier names of @ref torpor_be_get and @ref torpor_be_put
 * @{
 */
#define torpor_dtls_get16(bytes)        ((uint16_t)torpor_be_get(bytes, 2)) /**< two bytes */
#define torpor_dtls_get32(bytes)        torpor_be_get(bytes, 4)             /**< four bytes */
#define torpor_dtls_put16(bytes, value) torpor_be_put(bytes, 2, value)      /**< two bytes */
#define torpor_dtls_put32(bytes, value) torpor_be_put(bytes, 4, value)      /**< four bytes */
/** @} */

#ifdef __cplusplus
}
#endif

/** @} */
