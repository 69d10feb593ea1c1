/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_dtls_access
 * @{
 *
 * @file
 * @brief       The secured link over which a gateway fetches its grant
 *
 * The gateway asks for one piece at a time, over UDP, under the key that it shares with the
 * server. An answer is bound to its request's nonce, so an old grant cannot be replayed. A request
 * is as long as an answer, so the server amplifies nothing.
 *
 * Of a fetch, `ask_at` may be read; the members after it are private. One thread at a time may use
 * a fetch.
 */

#include "torpor/crypto/rng.h"
#include "torpor/dtls_access.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_DTLS_LINK_PORT        5690 /**< the server's default port */
#define TORPOR_DTLS_LINK_PIECE       1024 /**< bytes of the grant in one answer */
#define TORPOR_DTLS_LINK_REFRESH_SEC 30   /**< default for refresh_sec */
#define TORPOR_DTLS_LINK_LEASE_SEC   3600 /**< default for lease_sec */
#define TORPOR_DTLS_LINK_TAG_SIZE    16   /**< CCM tag on the link */

/** What a gateway needs to fetch its grant; `torpor dtls gateway` writes it in hexadecimal */
typedef struct {
    uint8_t gateway[4];                     /**< its number */
    uint8_t key[TORPOR_DTLS_LINK_KEY_SIZE]; /**< its link key */
} torpor_dtls_credential_t;

/** The readable start of a request or an answer */
typedef struct {
    uint8_t type;                          /**< direction and version */
    uint8_t gateway[4];                    /**< who asks */
    uint8_t nonce[TORPOR_DTLS_NONCE_SIZE]; /**< random */
} torpor_dtls_link_header_t;

/** The encrypted part; a request fills only the offset */
typedef struct {
    uint8_t offset[4];                     /**< of the piece */
    uint8_t total[4];                      /**< length of the grant */
    uint8_t digest[TORPOR_SHA256_SIZE];    /**< of the grant */
    uint8_t piece[TORPOR_DTLS_LINK_PIECE]; /**< padded with zeros */
} torpor_dtls_link_body_t;

/** A datagram of the link */
typedef struct {
    torpor_dtls_link_header_t header;       /**< in the clear */
    torpor_dtls_link_body_t body;           /**< encrypted */
    uint8_t tag[TORPOR_DTLS_LINK_TAG_SIZE]; /**< over both */
} torpor_dtls_link_message_t;

/** A gateway's side of the link. Set the first five fields, and zero the rest. */
typedef struct {
    torpor_dtls_credential_t credential; /**< who asks */
    uint8_t *buf;                        /**< receives the grant */
    size_t size;                         /**< room in buf */
    uint32_t refresh_sec;                /**< how often to ask whether the grant changed */
    uint32_t lease_sec;                  /**< how long a grant lasts while the server is silent */
    uint64_t ask_at;                     /**< when the next request is due, in milliseconds */
    uint64_t lapses_at;                  /**< when the grant in use lapses; 0 without one */
    size_t offset;                       /**< bytes received of the grant under way */
    bool asking;                         /**< a request awaits its answer */
    torpor_dtls_link_header_t asked;     /**< that request */
    uint8_t coming[TORPOR_SHA256_SIZE];  /**< digest of the grant under way */
    uint8_t held[TORPOR_SHA256_SIZE];    /**< digest of the grant in use */
} torpor_dtls_fetch_t;

/** Gateway: make a request once `fetch->ask_at` has come; fails as the generator does */
int torpor_dtls_fetch_request(torpor_dtls_fetch_t *fetch, uint64_t now_ms, torpor_rng_t *rng,
                              torpor_dtls_link_message_t *request);

/**
 * @brief   Gateway: take an answer, which is wiped
 *
 * @return  the length of the new grant, now whole in `fetch->buf`
 * @retval  0           the grant in use is current
 * @retval  -EAGAIN     more pieces follow
 * @retval  -EBADMSG    not an answer to the last request; keep waiting
 * @retval  -EFBIG      the grant does not fit
 */
int torpor_dtls_fetch_receive(torpor_dtls_fetch_t *fetch, uint64_t now_ms,
                              torpor_dtls_link_message_t *answer);

/** Gateway: true, once, when the server has been silent for so long that the grant must go */
bool torpor_dtls_fetch_lapsed(torpor_dtls_fetch_t *fetch, uint64_t now_ms);

/**
 * @brief   Server: authenticate and decrypt a request in place
 *
 * @retval  0           it comes from the gateway whose number is in its header
 * @retval  -ENOENT     there is no such gateway
 * @retval  -EBADMSG    not a request under that gateway's key
 */
int torpor_dtls_link_accept(const torpor_dtls_policy_t *database,
                            torpor_dtls_link_message_t *request);

/** Server: turn an accepted request into its answer; fails as the generator does */
int torpor_dtls_link_answer(const torpor_dtls_policy_t *database, torpor_rng_t *rng,
                            torpor_dtls_link_message_t *message, torpor_bytes_t grant,
                            const uint8_t digest[TORPOR_SHA256_SIZE]);

#ifdef __cplusplus
}
#endif

/** @} */
