/*
 * SPDX-License-Identifier: MIT
 */

/* Sessions that were handed over. The gateway knows their ends, but no longer their keys. */

#include <string.h>

#include "internal.h"

/* An alert is encrypted, and might be a mere warning: records may follow for this long. */
#define LINGER_MS (5 * MS_PER_SECOND)

torpor_dtls_flow_t *torpor_dtls_flow_find(torpor_dtls_gateway_t *gateway,
                                          const torpor_dtls_route_t *route)
{
    for (size_t i = 0; i < gateway->config.flow_max; i++) {
        torpor_dtls_flow_t *flow = &gateway->config.flows[i];
        if (flow->state != FLOW_UNUSED &&
            memcmp(&flow->connection.route, route, sizeof(*route)) == 0) {
            return flow;
        }
    }
    return NULL;
}

void torpor_dtls_flow_touch(torpor_dtls_gateway_t *gateway, torpor_dtls_flow_t *flow, uint8_t state)
{
    uint64_t idle_ms = gateway->config.limits.idle_sec * MS_PER_SECOND;

    flow->state = state;
    flow->expires = gateway->now + (state == FLOW_CLOSING ? LINGER_MS : idle_ms);
}

static void _cut(torpor_dtls_gateway_t *gateway, torpor_dtls_flow_t *flow, const char *cause)
{
    if (flow->state != FLOW_CUT) {
        torpor_dtls_log(gateway, "closed", &flow->connection.route, cause);
    }
    torpor_dtls_chain_free(flow->connection.chain);
    flow->connection.chain = NULL;
    flow->state = FLOW_CUT;
}

void torpor_dtls_flow_end(torpor_dtls_gateway_t *gateway, torpor_dtls_flow_t *flow,
                          const char *cause)
{
    _cut(gateway, flow, cause);
    memset(flow, 0, sizeof(*flow));
}

static torpor_dtls_flow_t *_make_room(torpor_dtls_gateway_t *gateway)
{
    torpor_dtls_flow_t *flow = gateway->config.flows;

    /* An unused flow expires at 0, so it is taken first. */
    for (size_t i = 1; i < gateway->config.flow_max; i++) {
        if (gateway->config.flows[i].expires < flow->expires) {
            flow = &gateway->config.flows[i];
        }
    }
    if (flow->state != FLOW_UNUSED) {
        torpor_dtls_flow_end(gateway, flow, "the gateway's session table is full");
    }
    return flow;
}

void torpor_dtls_flow_open_own(torpor_dtls_gateway_t *gateway, const torpor_dtls_route_t *route)
{
    torpor_dtls_flow_t *flow = _make_room(gateway);

    flow->connection.route = *route;
    torpor_dtls_flow_touch(gateway, flow, FLOW_OWN);
}

void torpor_dtls_flow_open(torpor_dtls_job_t *job, uint32_t generation)
{
    torpor_dtls_gateway_t *gateway = job->gateway;
    torpor_dtls_flow_t *flow = _make_room(gateway);

    flow->connection = job->connection;
    job->connection.chain = NULL;
    flow->generation = generation;
    torpor_dtls_flow_touch(gateway, flow, FLOW_OPEN);
}

static bool _rules_allow(const torpor_dtls_policy_t *grant, const torpor_dtls_entry_t *sensor,
                         const torpor_dtls_connection_t *connection)
{
    torpor_bytes_t name = { (const uint8_t *)connection->name, strlen(connection->name) };
    torpor_bytes_t expected;

    /* The sensor holds the rights as they were, so any change to them ends the session. */
    if (connection->rights_len > 0) {
        uint8_t rights[TORPOR_DTLS_RIGHTS_MAX];
        return torpor_dtls_rights(grant, sensor, name, rights) == connection->rights_len &&
               memcmp(rights, connection->rights, connection->rights_len) == 0;
    }
    if (connection->action == TORPOR_DTLS_AS_SERVER) {
        return torpor_dtls_may_enter(grant, sensor, name);
    }
    return torpor_dtls_may_connect(grant, sensor, &connection->route.peer, &expected) &&
           torpor_bytes_equal(expected, name.data, name.len);
}

static const char *_objection(torpor_dtls_gateway_t *gateway, const torpor_dtls_flow_t *flow)
{
    const torpor_dtls_connection_t *connection = &flow->connection;
    torpor_dtls_ward_t *ward = torpor_dtls_ward_find(gateway, connection->route.sensor.address);

    if (!ward) {
        return "the sensor was removed";
    }
    if (ward->entry.generation != flow->generation) {
        return "its ticket was revoked";
    }
    if (!_rules_allow(&gateway->grant, &ward->entry, connection)) {
        return "no longer authorised";
    }
    return torpor_dtls_chain_check(gateway->trust, connection->chain);
}

void torpor_dtls_flows_review(torpor_dtls_gateway_t *gateway, const char *cause)
{
    for (size_t i = 0; i < gateway->config.flow_max; i++) {
        torpor_dtls_flow_t *flow = &gateway->config.flows[i];
        if (flow->state == FLOW_UNUSED || flow->state == FLOW_CUT || flow->state == FLOW_OWN) {
            continue;
        }
        const char *objection = gateway->trust ? _objection(gateway, flow) : cause;
        if (objection) {
            _cut(gateway, flow, objection);
        }
    }
}

uint64_t torpor_dtls_flows_poll(torpor_dtls_gateway_t *gateway)
{
    uint64_t next = UINT64_MAX;

    for (size_t i = 0; i < gateway->config.flow_max; i++) {
        torpor_dtls_flow_t *flow = &gateway->config.flows[i];
        if (flow->state == FLOW_UNUSED) {
            continue;
        }
        if (flow->expires <= gateway->now) {
            torpor_dtls_flow_end(gateway, flow,
                                 flow->state == FLOW_CLOSING ? "the sensor ended it" : "idle");
        }
        else {
            next = earlier(next, flow->expires);
        }
    }
    return next;
}
