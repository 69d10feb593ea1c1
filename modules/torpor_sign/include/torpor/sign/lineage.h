/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_sign_lineage Successions and kits
 * @ingroup     torpor_sign
 * @brief       How one identity covers several keys, and one kit several identities
 *
 * doc/spec/identities.md specifies both.
 *
 * All members may be read. One thread at a time may use a lineage.
 * @{
 *
 * @file
 */

#include "torpor/sign/cose.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_SUCCESSIONS_MAX     32  /**< rotations in the life of an identity */
#define TORPOR_SUCCESSION_SIZE_MAX 384 /**< bytes in a succession */
#define TORPOR_KIT_PATH_MAX        (8 * TORPOR_IDENTITY_SIZE) /**< bytes in a kit path */

/** What a succession says */
typedef struct {
    uint64_t counter; /**< `previous` signs only lower counters, `next` only higher */
    uint8_t identity[TORPOR_IDENTITY_SIZE]; /**< whose keys these are */
    uint8_t number;                         /**< 1 for the first rotation */
    torpor_public_key_t previous;           /**< the retired key */
    torpor_public_key_t next;               /**< its successor */
} torpor_succession_t;

/** The end of a chain of successions */
typedef struct {
    uint64_t since;                         /**< the key signs only counters above this */
    uint8_t identity[TORPOR_IDENTITY_SIZE]; /**< the first key's thumbprint */
    uint8_t number;                         /**< successions so far */
    torpor_public_key_t key;                /**< the current key */
} torpor_lineage_t;

/** Start a lineage at its first key */
void torpor_lineage_start(torpor_lineage_t *lineage, const torpor_public_key_t *first);

/**
 * @brief   Move @p lineage on by a succession that has passed @ref torpor_succession_verify
 *
 * @retval  0           moved
 * @retval  -EACCES     it does not continue this lineage, which is unchanged
 */
int torpor_lineage_follow(torpor_lineage_t *lineage, const torpor_succession_t *succession);

/**
 * @brief   Write succession @p number of @p identity into @p buf, signed by both keys
 *
 * @return  its length
 * @retval  <0  what @ref torpor_cose_sign returned
 */
int torpor_succession_sign(void *buf, size_t size, const uint8_t identity[TORPOR_IDENTITY_SIZE],
                           uint8_t number, uint64_t counter, const torpor_key_t *previous,
                           const torpor_key_t *next);

/**
 * @brief   Read a succession without checking its signatures
 *
 * @retval  0           read
 * @retval  -EBADMSG    it is no succession
 */
int torpor_succession_read(torpor_succession_t *succession, const torpor_cose_t *cose);

/**
 * @brief   Read a succession and check both signatures, under the keys that it names itself
 *
 * @return  as @ref torpor_cose_verify, which also says what @p scratch is
 * @retval  -EBADMSG    it is no succession
 */
int torpor_succession_verify(torpor_succession_t *succession, const torpor_cose_t *cose,
                             void *scratch, size_t size);

/**
 * @brief   The kit that @p path proves @p identity to belong to
 *
 * @retval  0           @p kit is set
 * @retval  -EINVAL     @p path is not one to eight identities long
 */
int torpor_kit_identity(uint8_t kit[TORPOR_IDENTITY_SIZE],
                        const uint8_t identity[TORPOR_IDENTITY_SIZE], torpor_bytes_t path);

#ifdef __cplusplus
}
#endif

/** @} */
