/*
 * SPDX-License-Identifier: MIT
 */

/* Decides what becomes of each packet. */

#include <string.h>

#include "internal.h"
#include "torpor/ip.h"

#define COAPS_PORT            5684
#define MULTICAST             0xff
#define CLIENT_HELLO          1
#define HANDSHAKE_HEADER_SIZE 12
#define VERSION_SIZE          2

/* What the records of a datagram are, as far as their headers tell. */
typedef struct {
    bool is_dtls;          /* whole records, and nothing else */
    bool is_traffic;       /* only protected data and alerts */
    bool has_traffic;      /* one such record, whatever surrounds it */
    bool has_alert;        /* a protected one */
    bool has_finished;     /* a protected handshake record */
    const uint8_t *random; /* set if it starts with a ClientHello */
} survey_t;

/* A datagram and what the gateway already knows of its ends. */
typedef struct {
    torpor_dtls_route_t route;
    torpor_bytes_t payload;
    survey_t survey;
    torpor_dtls_ward_t *ward;
    torpor_dtls_job_t *job;
    torpor_dtls_flow_t *flow; /* a session that was handed over */
    torpor_dtls_flow_t *own;  /* or one that the sensor negotiated itself */
} arrival_t;

static survey_t _survey(torpor_bytes_t payload)
{
    const size_t random_at = HANDSHAKE_HEADER_SIZE + VERSION_SIZE;
    survey_t survey = { .is_traffic = true };
    torpor_dtls_record_t record;
    size_t count = 0;

    for (; torpor_dtls_next_record(&payload, &record); count++) {
        bool is_protected = record.epoch > 0;
        bool is_handshake = record.type == TORPOR_DTLS_HANDSHAKE;
        bool is_traffic =
            is_protected && !is_handshake && record.type != TORPOR_DTLS_CHANGE_CIPHER_SPEC;

        survey.has_alert |= is_protected && record.type == TORPOR_DTLS_ALERT;
        survey.has_finished |= is_protected && is_handshake;
        survey.has_traffic |= is_traffic;
        survey.is_traffic &= is_traffic;
        if (count == 0 && !is_protected && is_handshake &&
            record.body.len >= random_at + TORPOR_DTLS_RANDOM_SIZE &&
            record.body.data[0] == CLIENT_HELLO) {
            survey.random = record.body.data + random_at;
        }
    }
    survey.is_dtls = count > 0 && payload.len == 0;
    survey.is_traffic &= survey.is_dtls;
    return survey;
}

static bool _drop(torpor_dtls_gateway_t *gateway, const torpor_dtls_route_t *route,
                  const char *cause)
{
    torpor_dtls_log_sparingly(gateway, "dropped", route, cause);
    return false;
}

static bool _on_server_port(const arrival_t *in)
{
    return memcmp(in->route.sensor.port, in->ward->entry.endpoint.port,
                  sizeof(in->route.sensor.port)) == 0;
}

/* The gateway answers for a sensor's DTLS port, and for the servers that it may connect to. */
static bool _is_guarded(torpor_dtls_gateway_t *gateway, const arrival_t *in)
{
    torpor_bytes_t name;

    return in->job || in->flow || _on_server_port(in) ||
           (gateway->trust &&
            torpor_dtls_may_connect(&gateway->grant, &in->ward->entry, &in->route.peer, &name));
}

static bool _bypasses(torpor_dtls_gateway_t *gateway, const arrival_t *in)
{
    return !in->job && !in->flow && in->survey.is_dtls &&
           torpor_dtls_may_bypass(&gateway->grant, &in->ward->entry, in->route.peer.address);
}

static bool _is_live(const torpor_dtls_flow_t *flow)
{
    return flow && flow->state != FLOW_CUT;
}

static bool _began_with(const torpor_dtls_connection_t *connection, const uint8_t *random)
{
    return connection->action == TORPOR_DTLS_AS_SERVER &&
           memcmp(connection->random, random, sizeof(connection->random)) == 0;
}

static bool _is_new_hello(const arrival_t *in)
{
    const uint8_t *random = in->survey.random;

    return random && _on_server_port(in) &&
           !(in->job && _began_with(&in->job->connection, random)) &&
           !(in->flow && _began_with(&in->flow->connection, random));
}

/* The peer missed the last flight. The same bytes go again, which takes no keys. */
static void _repeat_flight(torpor_dtls_gateway_t *gateway, const arrival_t *in)
{
    const torpor_dtls_connection_t *connection = &in->flow->connection;

    if (connection->flight_len > 0 && torpor_dtls_admit_datagram(gateway, in->ward, &in->route)) {
        torpor_dtls_emit(gateway, TORPOR_DTLS_OUTSIDE, &in->route, connection->flight,
                         connection->flight_len);
    }
}

static bool _from_peer(torpor_dtls_gateway_t *gateway, const arrival_t *in)
{
    if (!in->survey.is_dtls) {
        return _drop(gateway, &in->route, "not DTLS");
    }
    if (_bypasses(gateway, in)) {
        return torpor_dtls_admit_datagram(gateway, in->ward, &in->route);
    }
    if (in->survey.is_traffic && _is_live(in->flow)) {
        if (in->flow->state == FLOW_OPEN) {
            torpor_dtls_flow_touch(gateway, in->flow, FLOW_OPEN);
        }
        return torpor_dtls_admit_datagram(gateway, in->ward, &in->route);
    }

    if (_is_new_hello(in)) {
        torpor_dtls_handshake_accept(gateway, in->ward, &in->route, in->payload, in->survey.random);
    }
    else if (in->job && in->job->stage == JOB_HANDSHAKE) {
        torpor_dtls_handshake_step(in->job, in->payload);
    }
    else if (_is_live(in->flow) && in->survey.has_finished) {
        _repeat_flight(gateway, in);
    }
    else if (in->survey.is_traffic) {
        _drop(gateway, &in->route, "no session");
    }
    return false;
}

static bool _asks_to_connect(torpor_dtls_side_t side, torpor_bytes_t payload)
{
    return side == TORPOR_DTLS_INSIDE && payload.len == 1 && payload.data[0] == TORPOR_DTLS_CONNECT;
}

static void _on_handover(torpor_dtls_gateway_t *gateway, const arrival_t *in)
{
    if (_asks_to_connect(TORPOR_DTLS_INSIDE, in->payload)) {
        if (!in->job || in->job->connection.action == TORPOR_DTLS_CLOSE) {
            torpor_dtls_handshake_connect(gateway, in->ward, &in->route);
        }
    }
    else if (in->job) {
        torpor_dtls_handover_receive(in->job, in->payload);
    }
}

static bool _from_sensor(torpor_dtls_gateway_t *gateway, const arrival_t *in)
{
    if (torpor_dtls_is_handover(in->payload.data, in->payload.len)) {
        _on_handover(gateway, in);
        return false;
    }
    if (_bypasses(gateway, in)) {
        return true;
    }
    if (in->survey.is_traffic && _is_live(in->flow)) {
        torpor_dtls_flow_touch(gateway, in->flow, in->survey.has_alert ? FLOW_CLOSING : FLOW_OPEN);
        return true;
    }
    if (in->survey.random) {
        return _drop(gateway, &in->route, "no rule lets the sensor's own handshake pass");
    }
    if (!in->survey.is_traffic || in->survey.has_alert || in->job) {
        return false;
    }

    /* The sensor would send into this dead session for ever; without it, it connects again. */
    if (torpor_dtls_admit_handover(gateway, in->ward)) {
        torpor_dtls_handover_close(gateway, &in->route);
    }
    return _drop(gateway, &in->route, "no session");
}

/*
 * A session can outlive its rule, and the gateway's memory of it. So on any other port, records pass
 * only after the sensor has sent a Finished there, which it never does in a delegated session.
 */
static bool _passes_unguarded(torpor_dtls_gateway_t *gateway, const arrival_t *in, bool inward)
{
    if (gateway->trust && _bypasses(gateway, in)) {
        return true;
    }
    if (in->own) {
        torpor_dtls_flow_touch(gateway, in->own, FLOW_OWN);
        return true;
    }
    if (!inward && in->survey.has_finished) {
        torpor_dtls_flow_open_own(gateway, &in->route);
        return true;
    }
    return !in->survey.has_traffic;
}

static bool _opaque_from_peer(torpor_dtls_gateway_t *gateway, const arrival_t *in, uint8_t protocol)
{
    if (in->route.sensor.address[0] == MULTICAST) {
        return true;
    }
    if (!gateway->trust) {
        return _drop(gateway, &in->route, "no policy");
    }
    if (!in->ward) {
        return true;
    }
    if ((protocol == TORPOR_PROTO_AH || protocol == TORPOR_PROTO_ESP) &&
        torpor_dtls_may_bypass(&gateway->grant, &in->ward->entry, in->route.peer.address)) {
        return torpor_dtls_admit_datagram(gateway, in->ward, &in->route);
    }
    return _drop(gateway, &in->route, "fragment, or a header that could hide a port");
}

/* Without a grant it is not known who the sensors are, so DTLS is shut for all. */
static bool _unlisted(torpor_dtls_gateway_t *gateway, const arrival_t *in, torpor_dtls_side_t side)
{
    bool to_usual_port =
        side == TORPOR_DTLS_OUTSIDE && torpor_be_get(in->route.sensor.port, 2) == COAPS_PORT;
    bool shut = !gateway->trust && (to_usual_port || in->survey.has_traffic);

    if (in->flow || shut || _asks_to_connect(side, in->payload)) {
        return _drop(gateway, &in->route, gateway->trust ? "unknown sensor" : "no policy");
    }
    return true;
}

bool torpor_dtls_gateway_filter(torpor_dtls_gateway_t *gateway, uint64_t now_ms,
                                torpor_dtls_side_t side, const uint8_t *packet, size_t len)
{
    const bool inward = side == TORPOR_DTLS_OUTSIDE;
    torpor_dtls_datagram_t datagram;
    torpor_dtls_packet_kind_t kind = torpor_dtls_packet_parse(&datagram, packet, len);

    gateway->now = now_ms;
    if (kind == TORPOR_DTLS_PACKET_INVALID || kind == TORPOR_DTLS_PACKET_OTHER) {
        return kind == TORPOR_DTLS_PACKET_OTHER;
    }

    arrival_t in = { .route = { .sensor = inward ? datagram.destination : datagram.source,
                                .peer = inward ? datagram.source : datagram.destination },
                     .payload = datagram.payload };
    in.ward = torpor_dtls_ward_find(gateway, in.route.sensor.address);
    if (kind == TORPOR_DTLS_PACKET_OPAQUE) {
        return !inward || _opaque_from_peer(gateway, &in, packet[TORPOR_IP_NEXT]);
    }

    torpor_dtls_flow_t *flow = torpor_dtls_flow_find(gateway, &in.route);
    in.own = flow && flow->state == FLOW_OWN ? flow : NULL;
    in.flow = in.own ? NULL : flow;
    in.survey = _survey(in.payload);
    if (!in.ward) {
        return _unlisted(gateway, &in, side);
    }

    in.job = torpor_dtls_job_find(gateway, &in.route);
    bool between_sensors = !inward && torpor_dtls_ward_find(gateway, in.route.peer.address);
    bool guarded = _is_guarded(gateway, &in) || _asks_to_connect(side, in.payload);
    if (between_sensors || (!guarded && _passes_unguarded(gateway, &in, inward))) {
        return true;
    }
    if (!gateway->trust) {
        return _drop(gateway, &in.route, "no policy");
    }
    if (!torpor_dtls_packet_intact(packet, len)) {
        return _drop(gateway, &in.route, "wrong checksum");
    }
    return inward ? _from_peer(gateway, &in) : _from_sensor(gateway, &in);
}
