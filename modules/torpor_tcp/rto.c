/*
 * SPDX-License-Identifier: MIT
 */

/* The retransmission timeout, by RFC 6298 or by CoCoA (Bormann, Betzler, Gomez and Demirkol,
 * "CoAP Simple Congestion Control/Advanced"). */

#include "internal.h"

/* The clock granularity G of RFC 6298. It is wider than our clock's, so that on a steady path a
 * held ACK or a longer segment does not look like a loss. */
#define GRANULARITY_MS 50

#define STANDARD_INITIAL_MS        1000
#define STANDARD_MIN_MS            1000
#define STANDARD_MAX_MS            60000
#define STANDARD_AFTER_LOST_SYN_MS 3000

#define COCOA_INITIAL_MS       2000
#define COCOA_SHORT_MS         1000
#define COCOA_LONG_MS          3000
#define COCOA_MAX_MS           32000
#define COCOA_WEAK_RESENDS_MAX 2
#define COCOA_SHORT_LIFETIMES  16
#define COCOA_LONG_LIFETIMES   4

void torpor_tcp_rto_init(conn_t *conn)
{
    if (USES(conn, TORPOR_TCP_COCOA)) {
        conn->stats.rto_ms = COCOA_INITIAL_MS;
        conn->estimated_at = conn->tcp->now;
    }
    else {
        conn->stats.rto_ms = conn->interval = STANDARD_INITIAL_MS;
    }
}

/* Returns the mean plus `k` deviations. */
static uint32_t estimate(torpor_tcp_estimator_t *estimator, uint32_t rtt, unsigned k)
{
    uint32_t mean = estimator->mean_x8 / 8;

    if (estimator->mean_x8 == 0) {
        estimator->mean_x8 = rtt * 8;
        estimator->deviation_x4 = rtt * 2;
    }
    else {
        uint32_t error = rtt > mean ? rtt - mean : mean - rtt;
        estimator->deviation_x4 += error - estimator->deviation_x4 / 4;
        estimator->mean_x8 += rtt - mean;
    }
    return estimator->mean_x8 / 8 + larger(GRANULARITY_MS, estimator->deviation_x4 * k / 4);
}

static void measure_standard(conn_t *conn, uint32_t rtt)
{
    /* Karn's rule: the ACK of a repeated segment measures nothing, and the back-off stays. */
    if (conn->timed_resends == 0) {
        conn->rtt_fresh = true;
        conn->stats.rto_ms = conn->interval =
            smaller(larger(estimate(&conn->strong, rtt, 4), STANDARD_MIN_MS), STANDARD_MAX_MS);
    }
    else if (in_handshake(conn) && conn->stats.timeouts > 0) {
        conn->stats.rto_ms = conn->interval = STANDARD_AFTER_LOST_SYN_MS;
    }
}

static void measure_cocoa(conn_t *conn, uint32_t rtt)
{
    uint32_t rto = conn->stats.rto_ms;

    if (conn->timed_resends > COCOA_WEAK_RESENDS_MAX) {
        return;
    }
    if (conn->timed_resends == 0) {
        rto = (estimate(&conn->strong, rtt, 4) + rto) / 2;
    }
    else {
        rto = (estimate(&conn->weak, rtt, 1) + 3 * rto) / 4;
    }
    conn->stats.rto_ms = smaller(rto, COCOA_MAX_MS);
    conn->estimated_at = conn->tcp->now;
}

void torpor_tcp_rto_on_ack(conn_t *conn)
{
    if (!conn->timing || !before(conn->timed_seq, conn->snd_una)) {
        return;
    }
    uint32_t rtt = larger(conn->tcp->now - conn->timed_at, 1);
    conn->timing = false;
    if (USES(conn, TORPOR_TCP_COCOA)) {
        measure_cocoa(conn, rtt);
    }
    else {
        measure_standard(conn, rtt);
    }
    conn->stats.rtt_ms = conn->strong.mean_x8 / 8;
}

/* An estimate that has not been confirmed for a while drifts back towards the initial one. */
static void age(conn_t *conn)
{
    uint32_t *rto = &conn->stats.rto_ms;

    while (*rto < COCOA_SHORT_MS || *rto > COCOA_LONG_MS) {
        bool is_short = *rto < COCOA_SHORT_MS;
        uint32_t lifetime = *rto * (is_short ? COCOA_SHORT_LIFETIMES : COCOA_LONG_LIFETIMES);
        if (conn->tcp->now - conn->estimated_at < lifetime) {
            break;
        }
        conn->estimated_at += lifetime;
        *rto = is_short ? *rto * 2 : COCOA_SHORT_MS + *rto / 2;
    }
}

/* From 1 to 1.5 times `ms`, so that nodes that lose together do not repeat together. */
static uint32_t dithered(conn_t *conn, uint32_t ms)
{
    /* The linear congruential generator of Numerical Recipes; its top bits are the good ones. */
    conn->dither = conn->dither * 1664525u + 1013904223u;
    return ms + ms * (conn->dither >> 24) / (2 * (UINT8_MAX + 1));
}

uint32_t torpor_tcp_rto_begin(conn_t *conn)
{
    if (USES(conn, TORPOR_TCP_COCOA)) {
        age(conn);
        conn->interval = dithered(conn, conn->stats.rto_ms);
        return conn->interval;
    }
    uint32_t slack = conn->tcp->config.tail_probe_ms;
    uint32_t probe = 2 * conn->stats.rtt_ms + slack;
    /* RFC 8985, 7.3: a probe spoils the measurement, so the next needs a new one first. */
    return slack > 0 && conn->rtt_fresh ? smaller(probe, conn->interval) : conn->interval;
}

void torpor_tcp_rto_back_off(conn_t *conn)
{
    uint32_t interval = conn->interval;

    if (USES(conn, TORPOR_TCP_COCOA)) {
        unsigned halves = interval < COCOA_SHORT_MS ? 6 : interval > COCOA_LONG_MS ? 3 : 4;
        conn->interval = smaller(interval * halves / 2, COCOA_MAX_MS);
    }
    else {
        conn->interval = torpor_backoff(interval, STANDARD_INITIAL_MS, STANDARD_MAX_MS);
    }
}
