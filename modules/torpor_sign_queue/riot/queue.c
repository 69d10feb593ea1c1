/*
 * SPDX-License-Identifier: MIT
 */

#include "torpor/sign/queue.h"
#include "container.h"
#include "event/thread.h"
#include "mutex.h"
#include "thread.h"
#include "torpor/base/riot.h"

typedef struct {
    torpor_sign_job_t job;
    mutex_t finished;
    int result;
} waiter_t;

static void run(event_t *event)
{
    torpor_sign_job_t *job = container_of(event, torpor_sign_job_t, event);
    job->done(job, torpor_sign(job->key, job->signature, job->message, job->len));
}

void torpor_sign_post(torpor_sign_job_t *job)
{
    job->event.handler = run;
    event_post(EVENT_PRIO_LOWEST, &job->event);
}

static void wake(torpor_sign_job_t *job, int result)
{
    waiter_t *waiter = container_of(job, waiter_t, job);
    waiter->result = result;
    mutex_unlock(&waiter->finished);
}

int torpor_sign_queued(const torpor_key_t *key, uint8_t signature[TORPOR_SIGNATURE_SIZE],
                       const void *message, size_t len)
{
    TORPOR_ASSERT_THREAD();
    const event_queue_t *queue = EVENT_PRIO_LOWEST;
    if (queue->waiter == thread_get_active()) {
        /* The event thread cannot wait for itself. */
        return torpor_sign(key, signature, message, len);
    }
    waiter_t waiter = {
        .job = { .key = key, .message = message, .len = len, .signature = signature, .done = wake },
        .finished = MUTEX_INIT_LOCKED,
    };
    torpor_sign_post(&waiter.job);
    mutex_lock(&waiter.finished);
    return waiter.result;
}
