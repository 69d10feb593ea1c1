/*
 * SPDX-License-Identifier: MIT
 */

/*
 * The gateway's side of the hand-over.
 *
 * A session's keys are sealed once, in place, for one challenge. Retries repeat those bytes, so no
 * sensor can be given the same keys twice and start their record numbers again.
 */

#include <string.h>

#include "internal.h"

#define TRIES_MAX     6
#define DOUBLINGS_MAX 2

static torpor_dtls_ward_t *_ward(const torpor_dtls_job_t *job)
{
    return torpor_dtls_ward_find(job->gateway, job->connection.route.sensor.address);
}

static const torpor_dtls_pass_t *_pass(const torpor_dtls_job_t *job)
{
    return (const torpor_dtls_pass_t *)_ward(job)->entry.secret;
}

static void _to_sensor(torpor_dtls_job_t *job, const void *message, size_t len)
{
    torpor_dtls_emit(job->gateway, TORPOR_DTLS_INSIDE, &job->connection.route, message, len);
}

static bool _has_terms(const torpor_dtls_job_t *job)
{
    return job->connection.rights_len > 0 || _ward(job)->entry.expiry != 0;
}

/* Writes the peer's name and any rights after it; returns their length. */
static size_t _describe_peer(char *out, const torpor_dtls_connection_t *connection)
{
    size_t len = strlen(connection->name);

    memcpy(out, connection->name, len + 1);
    memcpy(out + len + 1, connection->rights, connection->rights_len);
    return connection->rights_len > 0 ? len + 1 + connection->rights_len : len;
}

static void _send_hello(torpor_dtls_job_t *job)
{
    torpor_dtls_hello_t hello = { .type = TORPOR_DTLS_HELLO, .ticket = _pass(job)->ticket };
    torpor_dtls_terms_t terms = { .type = TORPOR_DTLS_TERMS, .ticket = hello.ticket };
    size_t len = _describe_peer(terms.name, &job->connection);

    if (_has_terms(job)) {
        torpor_be_put(terms.expiry, sizeof(terms.expiry), _ward(job)->entry.expiry);
        _to_sensor(job, &terms, offsetof(torpor_dtls_terms_t, name) + len);
    }
    else {
        memcpy(hello.name, terms.name, len);
        _to_sensor(job, &hello, offsetof(torpor_dtls_hello_t, name) + len);
    }
}

static void _prepare_ccm(torpor_dtls_ccm_t *ccm, torpor_dtls_job_t *job)
{
    torpor_dtls_install_ccm(ccm, &job->install, _pass(job)->key, &job->binding);
    torpor_dtls_bind_rights(ccm, job->connection.rights_len);
}

static void _transmit(torpor_dtls_job_t *job)
{
    /* If one repeat of the install did not help, a stray hello may have displaced ours. */
    if (job->stage == JOB_HELLO || job->tries >= 2) {
        _send_hello(job);
    }
    if (job->stage == JOB_INSTALL) {
        _to_sensor(job, &job->install, sizeof(job->install));
    }
    unsigned doublings = job->tries < DOUBLINGS_MAX ? job->tries : DOUBLINGS_MAX;
    job->retry_at = job->gateway->now + (MS_PER_SECOND << doublings);
    job->tries++;
}

static void _enter(torpor_dtls_job_t *job, uint8_t stage)
{
    job->stage = stage;
    job->tries = 0;
    _transmit(job);
}

/* A sensor has one challenge, so it gets one hand-over at a time. */
static torpor_dtls_job_t *_rival(const torpor_dtls_job_t *job)
{
    const torpor_dtls_endpoint_t *sensor = &job->connection.route.sensor;

    for (size_t i = 0; i < job->gateway->config.job_max; i++) {
        torpor_dtls_job_t *other = &job->gateway->config.jobs[i];
        if (other->stage >= JOB_HELLO && memcmp(other->connection.route.sensor.address,
                                                sensor->address, sizeof(sensor->address)) == 0) {
            return other;
        }
    }
    return NULL;
}

static void _start_if_free(torpor_dtls_job_t *job)
{
    torpor_dtls_job_t *rival = _rival(job);

    /* Tidying up can be done later; a peer is waiting now. */
    if (rival && rival->stage == JOB_HELLO && rival->connection.action == TORPOR_DTLS_CLOSE &&
        job->connection.action != TORPOR_DTLS_CLOSE) {
        torpor_dtls_job_end(rival);
        rival = NULL;
    }
    if (!rival) {
        _enter(job, JOB_HELLO);
    }
}

/* The next poll starts it. That has the true time, while a handshake's last step can take seconds. */
void torpor_dtls_handover_queue(torpor_dtls_job_t *job)
{
    job->install.session.action = job->connection.action;
    job->stage = JOB_QUEUED;
}

bool torpor_dtls_handover_close(torpor_dtls_gateway_t *gateway, const torpor_dtls_route_t *route)
{
    size_t unused = 0;

    for (size_t i = 0; i < gateway->config.job_max; i++) {
        unused += gateway->config.jobs[i].stage == JOB_UNUSED;
    }
    /* Half of the table stays free for peers. */
    if (unused <= gateway->config.job_max / 2 || torpor_dtls_job_find(gateway, route)) {
        return false;
    }
    torpor_dtls_handover_queue(torpor_dtls_job_new(gateway, route, TORPOR_DTLS_CLOSE));
    return true;
}

static void _on_challenge(torpor_dtls_job_t *job, const torpor_dtls_answer_t *answer)
{
    torpor_dtls_install_t *install = &job->install;
    torpor_dtls_ccm_t ccm;

    memcpy(job->binding.challenge, answer->value, sizeof(job->binding.challenge));
    job->binding.peer = job->connection.route.peer;
    _describe_peer(job->binding.name, &job->connection);

    install->type = TORPOR_DTLS_INSTALL;
    int drawn = torpor_rng_read(job->gateway->config.rng, install->fresh, sizeof(install->fresh));
    _prepare_ccm(&ccm, job);
    if (drawn < 0 || !torpor_dtls_cipher(&ccm, false)) {
        torpor_dtls_job_refuse(job, ALERT_INTERNAL_ERROR, "no entropy");
        return;
    }

    torpor_dtls_flow_t *old = torpor_dtls_flow_find(job->gateway, &job->connection.route);
    if (old && job->connection.action != TORPOR_DTLS_CLOSE) {
        torpor_dtls_flow_end(job->gateway, old, "a new session replaces it");
    }
    _enter(job, JOB_INSTALL);
}

static void _establish(torpor_dtls_job_t *job, uint32_t generation)
{
    const torpor_dtls_connection_t *connection = &job->connection;

    torpor_dtls_flow_open(job, generation);
    if (connection->flight_len > 0) {
        torpor_dtls_emit(job->gateway, TORPOR_DTLS_OUTSIDE, &connection->route, connection->flight,
                         connection->flight_len);
    }
    torpor_dtls_log(job->gateway, "established", &connection->route, connection->name);
}

static void _on_verdict(torpor_dtls_job_t *job, torpor_dtls_answer_t *answer)
{
    torpor_dtls_ward_t *ward = _ward(job);
    torpor_dtls_ccm_t ccm;

    _prepare_ccm(&ccm, job);
    torpor_dtls_answer(&ccm, answer);
    if (!torpor_dtls_cipher(&ccm, true)) {
        torpor_dtls_log_sparingly(job->gateway, "dropped", &job->connection.route,
                                  "replayed or forged acknowledgement");
        return;
    }
    torpor_dtls_ward_confirm(job->gateway, ward, &job->connection.route);

    if (answer->type != TORPOR_DTLS_ACK) {
        torpor_dtls_job_refuse(job, ALERT_INTERNAL_ERROR,
                               answer->type == TORPOR_DTLS_FULL ?
                                   "the sensor's session table is full" :
                                   "the sensor did not ask for this session");
        return;
    }
    if (job->connection.action != TORPOR_DTLS_CLOSE) {
        _establish(job, ward->entry.generation);
    }
    torpor_dtls_job_end(job);
}

void torpor_dtls_handover_receive(torpor_dtls_job_t *job, torpor_bytes_t message)
{
    torpor_dtls_answer_t answer;

    if (message.len != sizeof(answer)) {
        return;
    }
    memcpy(&answer, message.data, sizeof(answer));
    if (job->stage == JOB_HELLO && answer.type == TORPOR_DTLS_CHALLENGE) {
        _on_challenge(job, &answer);
    }
    else if (job->stage == JOB_INSTALL && answer.type >= TORPOR_DTLS_ACK &&
             answer.type <= TORPOR_DTLS_UNWANTED) {
        _on_verdict(job, &answer);
    }
}

static const char *_silence(const torpor_dtls_job_t *job)
{
    if (job->stage != JOB_HELLO) {
        return "the sensor did not acknowledge the install";
    }
    return _has_terms(job) ?
               "no answer: no route to the sensor, or it is off, refuses the ticket, "
               "or lacks the time or torpor_dtls_sensor_terms" :
               "no answer: no route to the sensor, or it is off or refuses the ticket";
}

void torpor_dtls_handover_poll(torpor_dtls_job_t *job)
{
    if (job->stage == JOB_QUEUED) {
        _start_if_free(job);
    }
    else if (job->retry_at > job->gateway->now) {
        return;
    }
    else if (job->tries < TRIES_MAX) {
        _transmit(job);
    }
    else {
        torpor_dtls_job_refuse(job, ALERT_INTERNAL_ERROR, _silence(job));
    }
}
