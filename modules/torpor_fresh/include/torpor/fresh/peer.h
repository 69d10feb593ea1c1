/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_fresh_peer Receivers
 * @ingroup     torpor_fresh
 * @brief       What was accepted from a peer, so that no power cut lets it be accepted again
 *
 * Check a message's number, authenticate the message, accept the number, and only then act.
 * One thread at a time may use a peer.
 * @{
 *
 * @file
 */

#include "torpor/fresh.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_PEER_WINDOW_MAX 64 /**< widest window */

/** How a receiver treats its peers */
typedef struct {
    uint64_t max_jump; /**< furthest that a number may lie ahead of the highest */
    uint16_t reserve;  /**< further numbers that a write covers; a reboot refuses up to that many */
    uint8_t window;    /**< how many numbers, the highest included, may be late; 0: strict order */
} torpor_peer_policy_t;

/** A receiver's state for one peer; its members are private */
typedef struct {
    uint64_t highest;                   /**< highest number accepted */
    uint64_t seen;                      /**< bit n: the number n below the highest is refused */
    torpor_store_t *store;              /**< where it is kept */
    const torpor_peer_policy_t *policy; /**< how it is treated */
    uint16_t key;                       /**< its name in the store */
    uint16_t covered;                   /**< numbers after the highest that flash covers */
} torpor_fresh_peer_t;

#if !defined(TORPOR_PEER_T_TAKEN) && !defined(DOXYGEN)
/** Two headers once named a type `torpor_peer_t`. The one that is included first keeps that name. */
#  define TORPOR_PEER_T_TAKEN
typedef torpor_fresh_peer_t torpor_peer_t; /**< @deprecated its earlier name */
#endif

/**
 * @brief   Open the peer named @p key; @p policy must outlive it. This writes nothing.
 *
 * A peer that fails to open refuses every number. With @p store NULL the peer lives in RAM and
 * starts at 0, which suits only a session whose keys are lost with the RAM.
 *
 * @retval  0           on success
 * @retval  -EINVAL     the window is wider than @ref TORPOR_PEER_WINDOW_MAX
 * @retval  -EBADMSG    the record is not a peer
 */
int torpor_peer_open(torpor_fresh_peer_t *peer, torpor_store_t *store, uint16_t key,
                     const torpor_peer_policy_t *policy);

/** The highest number that is refused; @ref torpor_fresh_recover takes it */
static inline uint64_t torpor_peer_highest(const torpor_fresh_peer_t *peer)
{
    return peer->highest;
}

/** Judge @p number. This changes nothing, so it may come before authentication. */
torpor_verdict_t torpor_peer_check(const torpor_fresh_peer_t *peer, uint64_t number);

/**
 * @brief   Record the number of an authentic message
 *
 * @retval  0           flash covers it: act on the message
 * @retval  -EALREADY   it is not fresh
 */
int torpor_peer_accept(torpor_fresh_peer_t *peer, uint64_t number);

/**
 * @brief   Refuse all numbers up to @p number, however far ahead it lies
 *
 * For a peer that proved its present number by answering a challenge. It never moves back.
 *
 * @retval  0           on success
 */
int torpor_peer_resynchronise(torpor_fresh_peer_t *peer, uint64_t number);

/**
 * @brief   Take back the numbers above @p number that the reserve refuses after a reboot
 *
 * For a peer that proved its present number by answering a challenge of this boot.
 *
 * @pre     Nothing was accepted since opening, and @p number lies within the reserve
 */
void torpor_peer_rewind(torpor_fresh_peer_t *peer, uint64_t number);

#ifdef __cplusplus
}
#endif

/** @} */
