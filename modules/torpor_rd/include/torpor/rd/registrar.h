/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_rd
 * @{
 *
 * @file
 * @brief       Keeps the broker's sensors registered with an outside directory
 *
 * The adapter asks @ref torpor_registrar_next for a request, sends it with a token of its own, and
 * reports the outcome to @ref torpor_registrar_answer before it asks again. Neither call waits.
 * Only the thread that has the broker may call.
 */

#include "torpor/rd.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_REGISTRAR_PATH_SIZE  128  /**< room for one of the directory's paths */
#define TORPOR_REGISTRAR_BLOCK_SIZE 512  /**< largest payload of a request */
#define TORPOR_REGISTRAR_LIST_SIZE  1024 /**< room for the directory's answer to discovery */
#define TORPOR_REGISTRAR_ECHO_MAX   40   /**< bytes in an Echo value (RFC 9175) */

/** What the directory was told of one of the broker's slots. The adapter supplies a zeroed table. */
typedef struct {
    uint8_t identity[TORPOR_IDENTITY_SIZE]; /**< the sensor */
    uint64_t due;                           /**< when to register it again, in ms */
    uint32_t digest;                        /**< of its links */
    bool offered;                           /**< the directory may hold it */
    bool accepted;                          /**< it said that it does */
} torpor_registrar_entry_t;

/** A registrar. Set the first four members, and the rest to zero. */
typedef struct {
    torpor_broker_t *broker;           /**< whose sensors to register */
    torpor_registrar_entry_t *entries; /**< one for each of its slots */
    const char *base;                  /**< its URI; see @ref torpor_rd_base_valid */
    uint32_t lifetime;                 /**< of registrations, in seconds */

    const char *trouble; /**< may be read: why the directory is out of use, or NULL */
    uint8_t step;        /**< the request to make */
    uint8_t pause;       /**< after the last failure, in seconds */
    bool sweeping;       /**< slots from `slot` on are yet to be compared */
    bool changed;        /**< their links may have changed */
    bool restarted;      /**< the last check found the directory empty */
    bool echoed;         /**< the request is a repeat with Echo */
    uint32_t slot;       /**< the slot in hand */
    uint32_t witness;    /**< the slot that was registered longest ago, plus one */
    uint32_t version;    /**< the broker's, when the sweep began */
    uint32_t digest;     /**< of the links being sent */
    uint32_t block1;     /**< the block to send */
    uint64_t wait_until; /**< no request before then, in ms */
    uint64_t sweep_at;   /**< when to sweep even if nothing has changed */

    char registration[TORPOR_REGISTRAR_PATH_SIZE];          /**< the directory's interface */
    char lookup[TORPOR_REGISTRAR_PATH_SIZE];                /**< its endpoint lookup, or empty */
    char location[TORPOR_REGISTRAR_PATH_SIZE];              /**< the registration to delete */
    char name_query[sizeof("ep=") + TORPOR_IDENTITY_HEX];   /**< of the request */
    char lifetime_query[sizeof("lt=4294967295")];           /**< of the request */
    char base_query[sizeof("base=") + TORPOR_RD_BASE_SIZE]; /**< of the request */
    uint8_t echo[TORPOR_REGISTRAR_ECHO_MAX];                /**< for the next request */
    uint8_t echo_len;                                       /**< bytes in echo */
    uint8_t block[TORPOR_REGISTRAR_BLOCK_SIZE];             /**< the request's payload */
} torpor_registrar_t;

/**
 * @brief   Do a little work, and perhaps make a @p request, which is valid until its answer
 *
 * @return  0 if there is a request to send, else the milliseconds until the next call
 */
uint32_t torpor_registrar_next(torpor_registrar_t *registrar, torpor_coap_t *request,
                               torpor_now_t now);

/** Take the @p response to the last request, or NULL if none came */
void torpor_registrar_answer(torpor_registrar_t *registrar, const torpor_coap_t *response,
                             torpor_now_t now);

#ifdef __cplusplus
}
#endif

/** @} */
