/*
 * SPDX-License-Identifier: MIT
 */

/* What a new grant and the clock set going. */

#include "internal.h"

#define LIFETIME_MS        (60 * MS_PER_SECOND)
#define PUSH_INTERVAL_MS   (30 * MS_PER_SECOND)
#define PUSH_DOUBLINGS_MAX 7

static void _drop_trust(torpor_dtls_gateway_t *gateway, const char *cause)
{
    for (size_t i = 0; i < gateway->config.job_max; i++) {
        if (gateway->config.jobs[i].stage != JOB_UNUSED) {
            torpor_dtls_job_refuse(&gateway->config.jobs[i], ALERT_INTERNAL_ERROR, cause);
        }
    }
    torpor_dtls_trust_free(gateway->trust);
    gateway->trust = NULL;
}

/* The wards stay, so that their ports stay shut; nothing reads their pointers without trust. */
void torpor_dtls_gateway_suspend(torpor_dtls_gateway_t *gateway, const char *cause)
{
    _drop_trust(gateway, cause);
    torpor_dtls_flows_review(gateway, cause);
}

static const char *_load(torpor_dtls_gateway_t *gateway, const void *grant, size_t len)
{
    const char *cause = NULL;

    if (torpor_dtls_policy_parse(&gateway->grant, grant, len) != 0 || !gateway->grant.is_grant) {
        return "not a grant of this version";
    }
    if (!torpor_dtls_wards_adopt(gateway, gateway->grant.sensors)) {
        return "more sensors than this gateway has room for";
    }
    gateway->trust = torpor_dtls_trust_new(&gateway->grant, gateway->config.rng, &cause);
    return cause;
}

const char *torpor_dtls_gateway_load(torpor_dtls_gateway_t *gateway, uint64_t now_ms,
                                     const void *grant, size_t len)
{
    gateway->now = now_ms;
    _drop_trust(gateway, "the policy changed meanwhile");

    const char *cause = _load(gateway, grant, len);
    torpor_dtls_flows_review(gateway, cause);
    return cause;
}

const char *torpor_dtls_gateway_caveat(const torpor_dtls_gateway_t *gateway)
{
    return gateway->trust ? torpor_dtls_trust_caveat(gateway->trust) : NULL;
}

/* A revocation takes effect when the sensor sees the new ticket, so it does not wait for a peer.
 * The ticket travels in a hand-over of nothing, from an address of the discard prefix (RFC 6666). */
static void _push(torpor_dtls_gateway_t *gateway, torpor_dtls_ward_t *ward)
{
    const torpor_dtls_route_t route = { .sensor = ward->entry.endpoint,
                                        .peer = { .address = { [0] = 0x01, [15] = 0x01 },
                                                  .port = { 0x16, 0x34 } } };

    if (!torpor_dtls_handover_close(gateway, &route)) {
        ward->push_at = gateway->now + MS_PER_SECOND;
        return;
    }
    ward->push_at = gateway->now + (PUSH_INTERVAL_MS << ward->pushes);
    if (ward->pushes < PUSH_DOUBLINGS_MAX) {
        ward->pushes++;
    }
}

static uint64_t _poll_wards(torpor_dtls_gateway_t *gateway)
{
    uint64_t next = UINT64_MAX;

    for (size_t i = 0; gateway->trust && i < gateway->ward_count; i++) {
        torpor_dtls_ward_t *ward = &gateway->config.wards[i];
        if (ward->confirmed == ward->entry.generation) {
            continue;
        }
        if (ward->push_at <= gateway->now) {
            _push(gateway, ward);
        }
        next = earlier(next, ward->push_at);
    }
    return next;
}

static void _poll_job(torpor_dtls_job_t *job)
{
    uint64_t now = job->gateway->now;

    if (now - job->started >= LIFETIME_MS) {
        torpor_dtls_job_refuse(job, ALERT_INTERNAL_ERROR, "timed out");
    }
    else if (job->stage != JOB_HANDSHAKE) {
        torpor_dtls_handover_poll(job);
    }
    else if (torpor_dtls_tls_deadline(job->tls) <= now) {
        torpor_dtls_handshake_step(job, (torpor_bytes_t){ NULL, 0 });
    }
}

static uint64_t _deadline(const torpor_dtls_job_t *job)
{
    uint64_t end = job->started + LIFETIME_MS;

    switch (job->stage) {
    case JOB_UNUSED:
        return UINT64_MAX;
    case JOB_HANDSHAKE:
        return earlier(end, torpor_dtls_tls_deadline(job->tls));
    case JOB_QUEUED:
        return end;
    default:
        return earlier(end, job->retry_at);
    }
}

static uint64_t _poll_jobs(torpor_dtls_gateway_t *gateway)
{
    torpor_dtls_job_t *jobs = gateway->config.jobs;
    uint64_t next = UINT64_MAX;

    /* The queued ones go second, since the others may end and make way for them. */
    for (size_t i = 0; i < gateway->config.job_max; i++) {
        if (jobs[i].stage != JOB_UNUSED && jobs[i].stage != JOB_QUEUED) {
            _poll_job(&jobs[i]);
        }
    }
    for (size_t i = 0; i < gateway->config.job_max; i++) {
        if (jobs[i].stage == JOB_QUEUED) {
            _poll_job(&jobs[i]);
        }
        next = earlier(next, _deadline(&jobs[i]));
    }
    return next;
}

uint64_t torpor_dtls_gateway_poll(torpor_dtls_gateway_t *gateway, uint64_t now_ms)
{
    gateway->now = now_ms;

    uint64_t next = _poll_wards(gateway);
    next = earlier(next, _poll_jobs(gateway));
    return earlier(next, torpor_dtls_flows_poll(gateway));
}
