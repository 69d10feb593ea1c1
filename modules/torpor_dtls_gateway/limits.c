/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "internal.h"

#define US_PER_MS_64  UINT64_C(1000)
#define US_PER_MINUTE UINT64_C(60000000)

/* A bucket is the time, in microseconds, at which it will be full again. */
static bool _within(uint64_t *bucket, torpor_dtls_rate_t rate, uint64_t now_ms)
{
    uint64_t now = now_ms * US_PER_MS_64;
    uint64_t cost = US_PER_MINUTE / rate.per_minute;
    uint64_t debt = (*bucket > now ? *bucket - now : 0) + cost;

    if (debt > cost * rate.burst) {
        return false;
    }
    *bucket = now + debt;
    return true;
}

void torpor_dtls_log_sparingly(torpor_dtls_gateway_t *gateway, const char *what,
                               const torpor_dtls_route_t *route, const char *detail)
{
    const torpor_dtls_rate_t lines = { .per_minute = 60, .burst = 30 };

    if (_within(&gateway->noise, lines, gateway->now)) {
        torpor_dtls_log(gateway, what, route, detail);
    }
}

/* A new peer takes the place of the one whose bucket is fullest, which loses least by that. */
static uint64_t *_bucket(torpor_dtls_gateway_t *gateway, const torpor_dtls_endpoint_t *peer,
                         const uint8_t sensor[16])
{
    torpor_dtls_meter_t *fullest = gateway->config.meters;

    for (size_t i = 0; i < gateway->config.meter_max; i++) {
        torpor_dtls_meter_t *meter = &gateway->config.meters[i];
        if (memcmp(meter->prefix, peer->address, sizeof(meter->prefix)) == 0 &&
            memcmp(meter->sensor, sensor, sizeof(meter->sensor)) == 0) {
            return &meter->bucket;
        }
        if (meter->bucket < fullest->bucket) {
            fullest = meter;
        }
    }
    memcpy(fullest->prefix, peer->address, sizeof(fullest->prefix));
    memcpy(fullest->sensor, sensor, sizeof(fullest->sensor));
    fullest->bucket = 0;
    return &fullest->bucket;
}

bool torpor_dtls_admit_peer(torpor_dtls_gateway_t *gateway, const torpor_dtls_route_t *route)
{
    static const uint8_t any_sensor[16];

    return _within(_bucket(gateway, &route->peer, any_sensor),
                   gateway->config.limits.peer_handshakes, gateway->now);
}

bool torpor_dtls_admit_handover(torpor_dtls_gateway_t *gateway, torpor_dtls_ward_t *ward)
{
    return _within(&ward->handshakes, gateway->config.limits.sensor_handshakes, gateway->now);
}

bool torpor_dtls_admit_datagram(torpor_dtls_gateway_t *gateway, torpor_dtls_ward_t *ward,
                                const torpor_dtls_route_t *route)
{
    const torpor_dtls_limits_t *limits = &gateway->config.limits;
    uint64_t *peer_bucket = _bucket(gateway, &route->peer, route->sensor.address);

    if (!_within(peer_bucket, limits->peer_datagrams, gateway->now)) {
        torpor_dtls_log_sparingly(gateway, "dropped", route, "too much traffic from this peer");
        return false;
    }
    if (!_within(&ward->datagrams, limits->sensor_datagrams, gateway->now)) {
        torpor_dtls_log_sparingly(gateway, "dropped", route, "too much traffic for this sensor");
        return false;
    }
    return true;
}
