/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_dtls_access Delegated DTLS: access control
 * @ingroup     torpor
 * @brief       Who may reach which sensor, and the tickets that go with it
 *
 * The *database*, which `torpor dtls` edits, holds the sensors' long-term keys. From it the
 * access-control server makes a *grant* for one gateway: the same document with only that gateway's
 * sensors, and a ticket in place of each key. doc/spec/dtls.md specifies both.
 *
 * All members may be read. Any thread may call, and several may share a parsed policy.
 * @{
 *
 * @file
 */

#include "torpor/cbor.h"
#include "torpor/dtls_handover.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_DTLS_SUITE_CCM_8   0xc0ae /**< TLS_ECDHE_ECDSA_WITH_AES_128_CCM_8 */
#define TORPOR_DTLS_SUITE_CCM     0xc0ac /**< TLS_ECDHE_ECDSA_WITH_AES_128_CCM */
#define TORPOR_DTLS_SUITES_MAX    2      /**< suites of one sensor */
#define TORPOR_DTLS_LINK_KEY_SIZE 32     /**< the key that a gateway shares with the server */
#define TORPOR_DTLS_LOCAL_GATEWAY 0      /**< number of a gateway that holds the database itself */

/** Room that suffices for any grant made from a database of @p len bytes */
#define TORPOR_DTLS_GRANT_SIZE(len) (2 * (len))

/** The remaining items of an array. Copy it to walk it again. */
typedef torpor_cbor_reader_t torpor_dtls_list_t;

/** A database or a grant, checked; it points into the caller's bytes */
typedef struct {
    bool is_grant;                  /**< it holds tickets, not long-term keys */
    torpor_dtls_list_t authorities; /**< DER certificates that peers' chains must end in */
    torpor_dtls_list_t revocations; /**< DER revocation lists */
    torpor_dtls_list_t rules;       /**< who may reach whom */
    torpor_dtls_list_t sensors;     /**< see @ref torpor_dtls_next_sensor */
    torpor_dtls_list_t gateways;    /**< see @ref torpor_dtls_find_gateway */
} torpor_dtls_policy_t;

/** A sensor in a policy */
typedef struct {
    torpor_bytes_t name;                     /**< what rules and logs call it */
    torpor_dtls_endpoint_t endpoint;         /**< its address and DTLS server port */
    uint16_t suites[TORPOR_DTLS_SUITES_MAX]; /**< in order of preference; unused ones are 0 */
    torpor_dtls_list_t chain;                /**< DER certificates, its own first */
    torpor_bytes_t private_key;              /**< DER, of that certificate */
    uint32_t generation;                     /**< of its tickets */
    const uint8_t *secret;                   /**< its long-term key, or a torpor_dtls_pass_t */
    uint32_t expiry;                         /**< of that pass, in hours since 1970; 0 for never */
} torpor_dtls_entry_t;

/** What a grant holds in place of a long-term key */
typedef struct {
    torpor_dtls_ticket_t ticket;       /**< shown to the sensor */
    uint8_t key[TORPOR_DTLS_KEY_SIZE]; /**< seals installs */
} torpor_dtls_pass_t;

/**
 * @brief   Check a whole database or grant
 *
 * @retval  0           @p policy is usable while @p data lasts
 * @retval  -EBADMSG    it is damaged, or something else
 * @retval  -ENOTSUP    it is of another version
 */
int torpor_dtls_policy_parse(torpor_dtls_policy_t *policy, const void *data, size_t len);

/** Take the next sensor off a list; false at its end */
bool torpor_dtls_next_sensor(torpor_dtls_list_t *sensors, torpor_dtls_entry_t *entry);

/** Take the next DER object off a list; false at its end */
bool torpor_dtls_next_der(torpor_dtls_list_t *list, torpor_bytes_t *der);

/** The link key of the gateway with this @p number, or NULL; fills @p name and @p sensors */
const uint8_t *torpor_dtls_find_gateway(const torpor_dtls_policy_t *database, uint32_t number,
                                        torpor_bytes_t *name, torpor_dtls_list_t *sensors);

/** Whether the holder of a certificate for @p name may connect to @p sensor and use all of it */
bool torpor_dtls_may_enter(const torpor_dtls_policy_t *policy, const torpor_dtls_entry_t *sensor,
                           torpor_bytes_t name);

/**
 * @brief   The CoAP resources of @p sensor that rules give to @p name, as a hand-over carries them
 *
 * @return  the length of @p rights; 0 if there are none
 * @retval  -ENOBUFS    they do not fit
 */
int torpor_dtls_rights(const torpor_dtls_policy_t *policy, const torpor_dtls_entry_t *sensor,
                       torpor_bytes_t name, uint8_t rights[TORPOR_DTLS_RIGHTS_MAX]);

/** Whether @p sensor may connect to @p server; its certificate must then bear @p name */
bool torpor_dtls_may_connect(const torpor_dtls_policy_t *policy, const torpor_dtls_entry_t *sensor,
                             const torpor_dtls_endpoint_t *server, torpor_bytes_t *name);

/** Whether DTLS between @p sensor and @p address passes as it is, for their own PSK handshake */
bool torpor_dtls_may_bypass(const torpor_dtls_policy_t *policy, const torpor_dtls_entry_t *sensor,
                            const uint8_t address[16]);

/**
 * @brief   Make a gateway's grant; the same database gives the same bytes within an @p hour
 *
 * Tickets with a lifetime are valid for at least half of it from @p hour, which counts from 1970.
 *
 * @return  its length
 * @retval  -ENOENT     there is no gateway of this number
 * @retval  -EINVAL     @p database is a grant
 * @retval  -ENOBUFS    see @ref TORPOR_DTLS_GRANT_SIZE
 */
int torpor_dtls_grant_at(const torpor_dtls_policy_t *database, uint32_t gateway, uint32_t hour,
                         void *out, size_t size);

/** The same without a clock: tickets with a lifetime have expired, except for the local gateway */
int torpor_dtls_grant(const torpor_dtls_policy_t *database, uint32_t gateway, void *out,
                      size_t size);

#ifdef __cplusplus
}
#endif

/** @} */
