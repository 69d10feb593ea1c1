/*
 * SPDX-License-Identifier: MIT
 */

/* The table of handshakes and hand-overs under way. */

#include <string.h>

#include "internal.h"

#define STALLED_MS        (10 * MS_PER_SECOND)
#define ALERT_LEVEL_FATAL 2

torpor_dtls_job_t *torpor_dtls_job_find(torpor_dtls_gateway_t *gateway,
                                        const torpor_dtls_route_t *route)
{
    for (size_t i = 0; i < gateway->config.job_max; i++) {
        torpor_dtls_job_t *job = &gateway->config.jobs[i];
        if (job->stage != JOB_UNUSED &&
            memcmp(&job->connection.route, route, sizeof(*route)) == 0) {
            return job;
        }
    }
    return NULL;
}

/* Peers that stall in their handshakes must not keep others out. */
static torpor_dtls_job_t *_make_room(torpor_dtls_gateway_t *gateway)
{
    torpor_dtls_job_t *oldest = NULL;

    for (size_t i = 0; i < gateway->config.job_max; i++) {
        torpor_dtls_job_t *job = &gateway->config.jobs[i];
        if (job->stage == JOB_UNUSED) {
            return job;
        }
        if (job->stage == JOB_HANDSHAKE && (!oldest || job->started < oldest->started)) {
            oldest = job;
        }
    }
    if (!oldest || gateway->now - oldest->started < STALLED_MS) {
        return NULL;
    }
    torpor_dtls_job_refuse(oldest, ALERT_INTERNAL_ERROR, "stalled while others wait");
    return oldest;
}

torpor_dtls_job_t *torpor_dtls_job_new(torpor_dtls_gateway_t *gateway,
                                       const torpor_dtls_route_t *route, uint8_t action)
{
    torpor_dtls_job_t *job = torpor_dtls_job_find(gateway, route);

    if (job) {
        torpor_dtls_job_refuse(job, ALERT_NONE, "a new handshake replaced it");
    }
    else if (!(job = _make_room(gateway))) {
        torpor_dtls_log_sparingly(gateway, "refused", route, "too many handshakes under way");
        return NULL;
    }
    job->gateway = gateway;
    job->stage = JOB_HANDSHAKE;
    job->started = gateway->now;
    job->connection.route = *route;
    job->connection.action = action;
    return job;
}

void torpor_dtls_job_end(torpor_dtls_job_t *job)
{
    torpor_dtls_tls_free(job->tls);
    torpor_dtls_chain_free(job->connection.chain);
    torpor_wipe(job, sizeof(*job));
}

/* Always in epoch 0. Once the sensor may hold the keys, the gateway encrypts nothing under them. */
static void _send_alert(torpor_dtls_job_t *job, uint8_t description)
{
    uint8_t alert[TORPOR_DTLS_RECORD_HEADER_SIZE + 2] = { [TORPOR_DTLS_RECORD_HEADER_SIZE] =
                                                              ALERT_LEVEL_FATAL,
                                                          description };
    const torpor_dtls_record_t record = { .type = TORPOR_DTLS_ALERT,
                                          .sequence = job->next_sequence[0],
                                          .body.len = 2 };

    torpor_dtls_record_header(alert, &record);
    torpor_dtls_emit(job->gateway, TORPOR_DTLS_OUTSIDE, &job->connection.route, alert,
                     sizeof(alert));
}

void torpor_dtls_job_refuse(torpor_dtls_job_t *job, uint8_t alert, const char *cause)
{
    if (job->connection.action != TORPOR_DTLS_CLOSE) {
        torpor_dtls_log(job->gateway, "refused", &job->connection.route, cause);
        if (alert != ALERT_NONE && !job->alerted) {
            _send_alert(job, alert);
        }
    }
    torpor_dtls_job_end(job);
}
