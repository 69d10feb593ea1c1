/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_dtls_sensor Delegated DTLS: the sensor
 * @ingroup     torpor
 * @brief       Takes over DTLS sessions that a gateway negotiated with certificates
 *
 * This is the portable core. A RIOT application needs only torpor/dtls_sensor/sock.h.
 *
 * A sensor's `has_key` and `generation` and a lease's `name` may be read, and the platform
 * keeps `hour` up to date; the other members are private. One thread at a time may use a sensor.
 * @{
 *
 * @file
 */

#include "torpor/dtls_handover.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Seconds without a record after which a session ends */
#ifndef CONFIG_TORPOR_DTLS_SENSOR_IDLE_SEC
#  define CONFIG_TORPOR_DTLS_SENSOR_IDLE_SEC 86400
#endif

/** Seconds without a record after which a session gives way to a new one in a full table */
#ifndef CONFIG_TORPOR_DTLS_SENSOR_YIELD_SEC
#  define CONFIG_TORPOR_DTLS_SENSOR_YIELD_SEC 10
#endif

/** What became of a hand-over message */
typedef enum {
    TORPOR_DTLS_ANSWERED,       /**< send the answer */
    TORPOR_DTLS_MALFORMED,      /**< refused: wrong type or length */
    TORPOR_DTLS_NOT_READY,      /**< refused: no key, or the store failed */
    TORPOR_DTLS_FORGED_TICKET,  /**< refused: not made with this sensor's key */
    TORPOR_DTLS_REVOKED_TICKET, /**< refused: a ticket of a later generation was seen */
    TORPOR_DTLS_STALE_INSTALL,  /**< refused: not sealed for the open challenge and this peer */
    TORPOR_DTLS_EXPIRED_TICKET, /**< refused: its lifetime is over, or the time is unknown */
} torpor_dtls_outcome_t;

/** What the platform supplies */
typedef struct {
    torpor_dtls_cipher_t cipher; /**< AES-CCM */
    /** Make a new ticket generation survive a reboot; false if that failed */
    bool (*remember)(void *context, uint32_t generation);
    /** Carry out an authentic install; returns TORPOR_DTLS_ACK, _FULL or _UNWANTED */
    uint8_t (*install)(void *context, const torpor_dtls_session_t *session);
} torpor_dtls_sensor_ops_t;

/** A sensor's state. All zeros is a sensor without a key. */
typedef struct {
    bool has_key;                             /**< key and generation are set */
    bool challenged;                          /**< the challenge in binding is open */
    uint32_t generation;                      /**< the latest ticket generation seen */
    torpor_dtls_answer_t last_answer;         /**< what the last valid install was told */
    uint8_t key[TORPOR_DTLS_KEY_SIZE];        /**< the long-term key */
    uint8_t ticket_key[TORPOR_DTLS_KEY_SIZE]; /**< from the last valid hello */
    torpor_dtls_binding_t binding;            /**< the challenge, and that hello's name */
    torpor_dtls_install_t last_install;       /**< the last valid install, still sealed */
#if TORPOR_HAS(MODULE_TORPOR_DTLS_SENSOR_TERMS)
    uint8_t rights_len; /**< bytes after the name in binding */
    uint32_t hour;      /**< hours since 1970; 0 while unknown */
#endif
} torpor_dtls_sensor_t;

/** What a sensor keeps beside a session's keys */
typedef struct {
    uint32_t used_ms;                    /**< when a record last passed */
    uint32_t generation;                 /**< of the ticket that installed it */
    char name[TORPOR_DTLS_NAME_MAX + 1]; /**< who the peer is */
#if TORPOR_HAS(MODULE_TORPOR_DTLS_SENSOR_TERMS)
    uint8_t rights_len;                     /**< 0 if it may use every resource */
    uint8_t rights[TORPOR_DTLS_RIGHTS_MAX]; /**< otherwise, those that it may */
#endif
} torpor_dtls_lease_t;

/**
 * @brief   Start afresh
 *
 * @param[out] sensor       the sensor
 * @param[in] key           its long-term key
 * @param[in] generation    what was last remembered for this key, or 0
 * @param[in] seed          from the generator, never the same twice; all challenges follow from it
 */
void torpor_dtls_sensor_init(torpor_dtls_sensor_t *sensor, const uint8_t key[TORPOR_DTLS_KEY_SIZE],
                             uint32_t generation, const uint8_t seed[TORPOR_DTLS_CHALLENGE_SIZE]);

/**
 * @brief   Handle a datagram for which @ref torpor_dtls_is_handover holds
 *
 * @param[in,out] sensor    the sensor
 * @param[in] ops           the platform
 * @param[in] context       passed to @p ops
 * @param[in] peer          the datagram's source
 * @param[in] data          the datagram
 * @param[in] len           its length
 * @param[out] answer       to be sent to @p peer on TORPOR_DTLS_ANSWERED
 */
torpor_dtls_outcome_t torpor_dtls_sensor_receive(torpor_dtls_sensor_t *sensor,
                                                 const torpor_dtls_sensor_ops_t *ops, void *context,
                                                 const torpor_dtls_endpoint_t *peer,
                                                 const uint8_t *data, size_t len,
                                                 torpor_dtls_answer_t *answer);

/** The cause of a refusal, for a log */
const char *torpor_dtls_outcome_name(torpor_dtls_outcome_t outcome);

/** From within `install`: start the lease of the new session */
void torpor_dtls_lease_start(torpor_dtls_lease_t *lease, const torpor_dtls_sensor_t *sensor,
                             uint32_t now_ms);

/** Whether a session may use the CoAP method of this @p code on @p path, such as "/a/b" */
bool torpor_dtls_lease_permits(const torpor_dtls_lease_t *lease, unsigned code, const char *path);

/** For how many milliseconds a session has been quiet; for ever, once its ticket is revoked */
static inline uint32_t torpor_dtls_lease_quiet(const torpor_dtls_lease_t *lease,
                                               const torpor_dtls_sensor_t *sensor, uint32_t now_ms)
{
    return lease->generation == sensor->generation ? now_ms - lease->used_ms : UINT32_MAX;
}

/** A session this quiet must be closed before another record passes */
#define TORPOR_DTLS_IDLE_MS (CONFIG_TORPOR_DTLS_SENSOR_IDLE_SEC * UINT32_C(1000))
/** In a full table, the quietest session is closed if it is this quiet */
#define TORPOR_DTLS_YIELD_MS (CONFIG_TORPOR_DTLS_SENSOR_YIELD_SEC * UINT32_C(1000))

#ifdef __cplusplus
}
#endif

/** @} */
