/*
 * SPDX-License-Identifier: MIT
 */

/* Urgent and irregular topics: what is declared of them, and how often they may try. */

#include <errno.h>

#include "internal.h"

#if WITH_EVENTS

#  define SPACING       ((uint32_t)CONFIG_TORPOR_SENSOR_URGENT_SPACING)
#  define BURST_SECONDS (CONFIG_TORPOR_SENSOR_URGENT_BURST * SPACING)

int torpor_events_check(const torpor_sensor_t *sensor)
{
    const torpor_sensor_config_t *config = sensor->config;
    unsigned levels = 0;

    for (unsigned i = 0; i < config->topic_count; i++) {
        const torpor_policy_t *policy = &config->policies[i];
        if (policy->silence > TORPOR_INTERVAL_MAX ||
            (!policy->on_change && (policy->silence || policy->bands))) {
            return -EINVAL;
        }
        levels += policy->on_change ? 1U + config->topics[i].field_count : 0;
    }
    if (levels > 0 && !WITH_CHANGE) {
        return -ENOTSUP;
    }
    return levels > CONFIG_TORPOR_SENSOR_LEVELS ? -ENOMEM : 0;
}

uint32_t torpor_events_interval(const torpor_sensor_t *sensor, unsigned topic)
{
    const torpor_policy_t *policy = &sensor->config->policies[topic];

    if (policy->irregular || (policy->on_change && policy->silence == 0)) {
        return 0;
    }
    if (!policy->on_change) {
        return TORPOR_INTERVAL_INHERITED;
    }
    return policy->silence > sensor->interval ? policy->silence : sensor->interval;
}

uint32_t torpor_events_shortest_interval(const torpor_sensor_t *sensor, uint32_t interval)
{
    uint32_t shortest = 0;

    for (unsigned i = 0; i < sensor->config->topic_count; i++) {
        uint32_t own = torpor_events_interval(sensor, i);
        own = own == TORPOR_INTERVAL_INHERITED ? interval : own;
        shortest = shortest == 0 || (own > 0 && own < shortest) ? own : shortest;
    }
    return shortest;
}

haste_t torpor_events_haste(torpor_sensor_t *sensor, unsigned topic, const torpor_value_t *values,
                            uint32_t now)
{
    const torpor_policy_t *policy = &sensor->config->policies[topic];

    if (!WITH_CHANGE || !policy->on_change) {
        return policy->urgent ? HASTE_URGENT : HASTE_ROUTINE;
    }
    haste_t haste = torpor_change_judge(sensor, topic, values, now);
    if (haste == HASTE_PROMPT && policy->urgent) {
        return HASTE_URGENT;
    }
    /* A batch could hold the topic back for longer than its silence. */
    return haste == HASTE_ROUTINE && COLLECTS_BATCHES(sensor) ? HASTE_PROMPT : haste;
}

bool torpor_events_may_register(torpor_sensor_t *sensor, uint32_t now)
{
    uint32_t owed = sensor->events.rested_at - now;

    owed = (owed <= BURST_SECONDS ? owed : 0) + SPACING;
    if (owed <= BURST_SECONDS) {
        sensor->events.rested_at = now + owed;
    }
    return owed <= BURST_SECONDS;
}

void torpor_events_postpone(torpor_sensor_t *sensor, uint32_t now, bool anew)
{
    sensor->events.pause = torpor_backoff(anew ? 0 : sensor->events.pause, BACKOFF_MIN,
                                          CONFIG_TORPOR_SENSOR_BACKOFF_MAX);
    sensor->events.retry_at = now + sensor->events.pause;
}

void torpor_events_resume(torpor_sensor_t *sensor, uint32_t now)
{
    if (sensor->backoff > 0) {
        sensor->events.pause = 2 * sensor->backoff;
        sensor->events.retry_at = sensor->retry_at;
        sensor->events.rested_at = now + BURST_SECONDS - SPACING;
    }
}

uint32_t torpor_sensor_retry_in(const torpor_sensor_t *sensor, uint32_t now)
{
    uint32_t left = sensor->events.retry_at - now;

    if (!sensor->config || !URGENT_WAITS(sensor)) {
        return TORPOR_SENSOR_NO_RETRY;
    }
    return left <= sensor->events.pause ? left : 0;
}

#endif
