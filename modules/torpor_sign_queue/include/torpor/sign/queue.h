/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_sign_queue Queued signing
 * @ingroup     torpor_sign
 * @brief       Signs on RIOT's event thread, so that callers need no large stack
 *
 * Jobs run in order on `EVENT_PRIO_LOWEST`. Select `event_thread_medium` if other events must not
 * wait for a signature.
 *
 * A posted job belongs to the queue until its `done` is called. Any thread may call; an interrupt
 * handler may only post.
 * @{
 *
 * @file
 */

#include "event.h"
#include "torpor/sign.h"

#ifdef __cplusplus
extern "C" {
#endif

/** One signature to make */
typedef struct torpor_sign_job {
    const torpor_key_t *key; /**< signs */
    const void *message;     /**< is signed */
    size_t len;              /**< bytes in the message */
    uint8_t *signature;      /**< receives @ref TORPOR_SIGNATURE_SIZE bytes */
    /** Called on the event thread with what @ref torpor_sign returned; it may post the job again */
    void (*done)(struct torpor_sign_job *job, int result);
    event_t event; /**< private; zero at first */
} torpor_sign_job_t;

/**
 * @brief   Queue @p job, from a thread or an interrupt
 *
 * The job and all that it points to must stay unchanged until its callback runs. Posting a job
 * that is still queued does nothing.
 */
void torpor_sign_post(torpor_sign_job_t *job);

/** Like @ref torpor_sign, but sleeps while the event thread does the work; not for interrupts */
int torpor_sign_queued(const torpor_key_t *key, uint8_t signature[TORPOR_SIGNATURE_SIZE],
                       const void *message, size_t len);

#ifdef __cplusplus
}
#endif

/** @} */
