/*
 * SPDX-License-Identifier: MIT
 */

/* The gateway's handshake with a peer. Nothing in this file sends toward a sensor. */

#include <string.h>

#include "internal.h"

typedef struct {
    torpor_dtls_gateway_t *gateway;
    const torpor_dtls_route_t *route;
} stateless_t;

static void _send_stateless(void *context, const uint8_t *data, size_t len)
{
    const stateless_t *reply = context;

    torpor_dtls_emit(reply->gateway, TORPOR_DTLS_OUTSIDE, reply->route, data, len);
}

/* A server's last flight waits until the sensor has the session, so the peer's first record finds
 * it there. Should it outgrow its place, it is lost whole and the peer never finishes. */
static void _hold(torpor_dtls_connection_t *connection, const uint8_t *data, size_t len)
{
    if (len <= sizeof(connection->flight) - connection->flight_len) {
        memcpy(&connection->flight[connection->flight_len], data, len);
        connection->flight_len += (uint8_t)len;
    }
}

static void _send(void *context, const uint8_t *data, size_t len)
{
    torpor_dtls_job_t *job = context;
    torpor_bytes_t rest = { data, len };
    torpor_dtls_record_t record;
    bool is_last_flight = false;

    while (torpor_dtls_next_record(&rest, &record)) {
        job->next_sequence[record.epoch > 0] = record.sequence + 1;
        job->alerted |= record.type == TORPOR_DTLS_ALERT;
        is_last_flight |= record.epoch > 0 || record.type == TORPOR_DTLS_CHANGE_CIPHER_SPEC;
    }
    if (is_last_flight && job->connection.action == TORPOR_DTLS_AS_SERVER) {
        _hold(&job->connection, data, len);
    }
    else {
        torpor_dtls_emit(job->gateway, TORPOR_DTLS_OUTSIDE, &job->connection.route, data, len);
    }
}

static void _start(torpor_dtls_job_t *job, const torpor_dtls_ward_t *ward, torpor_bytes_t hello)
{
    const torpor_dtls_connection_t *connection = &job->connection;
    const torpor_dtls_tls_params_t params = {
        .trust = job->gateway->trust,
        .sensor = &ward->entry,
        .route = &connection->route,
        .server_name = connection->action == TORPOR_DTLS_AS_CLIENT ? connection->name : NULL,
        .send = _send,
        .context = job,
    };
    const char *cause = NULL;

    job->tls = torpor_dtls_tls_new(&params, &cause);
    if (job->tls) {
        torpor_dtls_handshake_step(job, hello);
    }
    else {
        torpor_dtls_job_refuse(job, ALERT_NONE, cause);
    }
}

void torpor_dtls_handshake_accept(torpor_dtls_gateway_t *gateway, torpor_dtls_ward_t *ward,
                                  const torpor_dtls_route_t *route, torpor_bytes_t hello,
                                  const uint8_t *random)
{
    stateless_t reply = { gateway, route };
    const torpor_dtls_tls_params_t params = { .trust = gateway->trust,
                                              .sensor = &ward->entry,
                                              .route = route,
                                              .send = _send_stateless,
                                              .context = &reply };
    const char *cause = NULL;

    if (!torpor_dtls_tls_check_cookie(&params, hello.data, hello.len, &cause)) {
        if (cause) {
            torpor_dtls_log_sparingly(gateway, "refused", route, cause);
        }
        return;
    }
    if (!torpor_dtls_admit_peer(gateway, route)) {
        torpor_dtls_log_sparingly(gateway, "refused", route, "too many handshakes from this peer");
        return;
    }

    torpor_dtls_job_t *job = torpor_dtls_job_new(gateway, route, TORPOR_DTLS_AS_SERVER);
    if (job) {
        memcpy(job->connection.random, random, sizeof(job->connection.random));
        _start(job, ward, hello);
    }
}

void torpor_dtls_handshake_connect(torpor_dtls_gateway_t *gateway, torpor_dtls_ward_t *ward,
                                   const torpor_dtls_route_t *route)
{
    torpor_bytes_t name;

    if (!torpor_dtls_may_connect(&gateway->grant, &ward->entry, &route->peer, &name)) {
        torpor_dtls_log_sparingly(gateway, "refused", route, "no rule names this server");
        return;
    }
    if (!torpor_dtls_admit_handover(gateway, ward)) {
        torpor_dtls_log_sparingly(gateway, "refused", route, "too many handshakes for this sensor");
        return;
    }

    torpor_dtls_job_t *job = torpor_dtls_job_new(gateway, route, TORPOR_DTLS_AS_CLIENT);
    if (job) {
        memcpy(job->connection.name, name.data, name.len);
        _start(job, ward, (torpor_bytes_t){ NULL, 0 });
    }
}

static bool _authorise(torpor_dtls_job_t *job, const torpor_dtls_ward_t *ward)
{
    torpor_bytes_t name;

    for (size_t i = 0; torpor_dtls_tls_peer_name(job->tls, i, &name); i++) {
        if (torpor_dtls_may_enter(&job->gateway->grant, &ward->entry, name)) {
            memcpy(job->connection.name, name.data, name.len);
            return true;
        }
    }
    return false;
}

/* Returns the length of the rights, as torpor_dtls_rights does. */
static int _authorise_in_part(torpor_dtls_job_t *job, const torpor_dtls_ward_t *ward)
{
    torpor_dtls_connection_t *connection = &job->connection;
    torpor_bytes_t name;
    int len = 0;

    for (size_t i = 0; len == 0 && torpor_dtls_tls_peer_name(job->tls, i, &name); i++) {
        len = torpor_dtls_rights(&job->gateway->grant, &ward->entry, name, connection->rights);
    }
    if (len > 0) {
        connection->rights_len = (uint8_t)len;
        memcpy(connection->name, name.data, name.len);
    }
    return len;
}

static void _deny(torpor_dtls_job_t *job)
{
    static const char lead[] = "certificate not authorised: ";
    char cause[sizeof(lead) + TORPOR_DTLS_NAME_MAX] = { 0 };
    torpor_bytes_t name = { NULL, 0 };

    memcpy(cause, lead, sizeof(lead));
    torpor_dtls_tls_peer_name(job->tls, 0, &name);
    for (size_t i = 0; i < name.len && i < TORPOR_DTLS_NAME_MAX; i++) {
        bool printable = name.data[i] >= ' ' && name.data[i] <= '~';
        cause[sizeof(lead) - 1 + i] = printable ? (char)name.data[i] : '?';
    }
    torpor_dtls_job_refuse(job, ALERT_ACCESS_DENIED, cause);
}

static void _finish(torpor_dtls_job_t *job)
{
    torpor_dtls_connection_t *connection = &job->connection;
    torpor_dtls_session_t *session = &job->install.session;
    torpor_dtls_ward_t *ward =
        torpor_dtls_ward_find(job->gateway, connection->route.sensor.address);

    if (connection->action == TORPOR_DTLS_AS_SERVER) {
        int allowed = _authorise(job, ward) ? 1 : _authorise_in_part(job, ward);
        if (allowed < 0) {
            torpor_dtls_job_refuse(job, ALERT_INTERNAL_ERROR,
                                   "rules give this peer more resources than a hand-over holds");
            return;
        }
        if (allowed == 0) {
            _deny(job);
            return;
        }
        if (!torpor_dtls_admit_handover(job->gateway, ward)) {
            torpor_dtls_job_refuse(job, ALERT_INTERNAL_ERROR,
                                   "too many handshakes for this sensor");
            return;
        }
    }
    if (job->next_sequence[1] > UINT16_MAX) {
        torpor_dtls_job_refuse(job, ALERT_INTERNAL_ERROR, "too many retransmissions");
        return;
    }
    connection->chain = torpor_dtls_tls_export(job->tls, session);
    if (!connection->chain) {
        torpor_dtls_job_refuse(job, ALERT_INTERNAL_ERROR, "out of memory");
        return;
    }
    torpor_be_put(session->next_sequence, 2, (uint32_t)job->next_sequence[1]);

    /* With the handshake gone, nothing here can use another record number. */
    torpor_dtls_tls_free(job->tls);
    job->tls = NULL;
    torpor_dtls_handover_queue(job);
}

void torpor_dtls_handshake_step(torpor_dtls_job_t *job, torpor_bytes_t datagram)
{
    switch (torpor_dtls_tls_step(job->tls, job->gateway->now, datagram.data, datagram.len)) {
    case TORPOR_DTLS_TLS_DONE:
        _finish(job);
        break;
    case TORPOR_DTLS_TLS_FAILED:
        torpor_dtls_job_refuse(job, ALERT_HANDSHAKE_FAILURE, torpor_dtls_tls_failure(job->tls));
        break;
    case TORPOR_DTLS_TLS_WAITING:
        break;
    }
}
