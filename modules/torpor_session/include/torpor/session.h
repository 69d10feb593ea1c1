/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_session What sensor and broker share
 * @ingroup     torpor
 * @brief       The keys from a registration, the broker's replies, and sealed messages
 *
 * doc/spec/protocol.md specifies the messages. Applications use @ref torpor_sensor and
 * @ref torpor_broker instead. All members are public, and any thread may call.
 * @{
 *
 * @file
 */

#include "torpor/cbor.h"
#include "torpor/sign.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_REGISTRATION_PATH "ps/reg" /**< where a sensor registers */
#define TORPOR_KEY_SET_SIZE      116      /**< bytes in a broker's COSE_KeySet */
#define TORPOR_ALIAS_MAX         5        /**< characters in an alias */
#define TORPOR_ECHO_MAX          40       /**< bytes in an Echo value (RFC 9175) */
#define TORPOR_REPLY_MAC_SIZE    16       /**< bytes in a reply's MAC */
#define TORPOR_SEAL_SIZE         8        /**< bytes that sealing adds */
#define TORPOR_COMMAND_MAX       256      /**< bytes in a command */
#define TORPOR_COMMAND_HASH_SIZE 16       /**< bytes of a command's hash in its receipt */

#define TORPOR_ENVELOPE_SIZE     3    /**< bytes before a message's body */
#define TORPOR_ENVELOPE_BITS     16   /**< bits of the counter that travel */
#define TORPOR_ENVELOPE_TOPIC    0x1f /**< first byte: the topic's index */
#define TORPOR_ENVELOPE_OBJECT   0x20 /**< first byte: the body is a whole signed object */
#define TORPOR_ENVELOPE_PRIVATE  0x40 /**< first byte: the compact reading is private */
#define TORPOR_ENVELOPE_RESERVED TORPOR_ENVELOPE_PRIVATE /**< its name in release 0.1.0 */
#define TORPOR_ENVELOPE_SEALED   0x80                    /**< first byte: the body is encrypted */

/** Keys of a registration's map */
enum {
    TORPOR_REGISTRATION_IDENTITY = 1,
    TORPOR_REGISTRATION_KEY,
    TORPOR_REGISTRATION_BROKER,
    TORPOR_REGISTRATION_ECHO,
    TORPOR_REGISTRATION_EPHEMERAL,
    TORPOR_REGISTRATION_TEMPLATES,
    TORPOR_REGISTRATION_INTERVAL,
    TORPOR_REGISTRATION_CONTROLLER,
    TORPOR_REGISTRATION_ENVELOPE,
};

/** What the broker made of a message */
typedef enum {
    TORPOR_STATUS_STORED,
    TORPOR_STATUS_DUPLICATE,
    TORPOR_STATUS_REPLAYED,
    TORPOR_STATUS_TOO_FAR_AHEAD,
    TORPOR_STATUS_TOO_OLD,
    TORPOR_STATUS_FROM_FUTURE,
    TORPOR_STATUS_GONE,
} torpor_status_t;

/** The keys that a registration gives */
typedef struct {
    uint8_t to_broker[16]; /**< seals messages */
    uint8_t to_sensor[32]; /**< authenticates replies */
} torpor_session_keys_t;

/** A broker's reply. Members that are zero or empty do not travel. */
typedef struct {
    uint64_t status;          /**< a @ref torpor_status_t */
    uint64_t time;            /**< the broker's */
    uint64_t seen;            /**< bit i: the reading numbered counter - i is stored */
    torpor_bytes_t alias;     /**< where to send messages */
    torpor_bytes_t command;   /**< a waiting command */
    torpor_bytes_t successor; /**< the identity of the broker's next key */
} torpor_reply_t;

/** Write a broker's key set */
void torpor_key_set_write(uint8_t set[TORPOR_KEY_SET_SIZE], const uint8_t x25519[32],
                          const uint8_t p256[64]);

/** Copy the key on @p curve out of a key set */
void torpor_key_set_pick(uint8_t *public_key, const uint8_t set[TORPOR_KEY_SET_SIZE],
                         torpor_curve_t curve);

/** The identity of the broker with this key set */
void torpor_key_set_identity(uint8_t identity[TORPOR_IDENTITY_SIZE],
                             const uint8_t set[TORPOR_KEY_SET_SIZE]);

/**
 * @brief   Derive the keys of the registration with this @p payload
 *
 * @retval  0   done
 * @retval  <0  as @ref torpor_ecdh
 */
int torpor_session_derive(torpor_session_keys_t *keys, torpor_curve_t curve,
                          const uint8_t secret[TORPOR_SECRET_SIZE], const uint8_t *peer_public,
                          torpor_bytes_t payload);

/** Write @p reply, with its MAC, to the request numbered @p counter into an empty @p writer */
void torpor_reply_put(torpor_cbor_writer_t *writer, const torpor_reply_t *reply,
                      const torpor_session_keys_t *keys, uint64_t counter);

/**
 * @brief   Authenticate and read the reply to the request numbered @p counter
 *
 * @retval  0           done
 * @retval  -EACCES     it is not the broker's reply to that request
 */
int torpor_reply_open(torpor_reply_t *reply, torpor_bytes_t payload,
                      const torpor_session_keys_t *keys, uint64_t counter);

/** Encrypt in place the @p len bytes after the envelope at @p update, and append the tag */
void torpor_update_seal(uint8_t *update, size_t len, const torpor_session_keys_t *keys,
                        uint64_t counter);

/**
 * @brief   Decrypt the body of @p update into @p body, which has room for `update.len` bytes
 *
 * @return  the body's length
 * @retval  -EACCES     it was not sealed with these keys and this counter
 */
int torpor_update_open(uint8_t *body, torpor_bytes_t update, const torpor_session_keys_t *keys,
                       uint64_t counter);

/** The hash by which a receipt names the command with this @p payload */
void torpor_command_hash(uint8_t hash[TORPOR_COMMAND_HASH_SIZE], torpor_bytes_t payload);

#ifdef __cplusplus
}
#endif

/** @} */
