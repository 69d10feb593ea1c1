/*
 * SPDX-License-Identifier: MIT
 */

/* Carries the registrar's requests to an outside directory, one at a time and without waiting. */

#include <err.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "directory.h"
#include "server.h"
#include "torpor/linux/system.h"
#include "torpor/rd/registrar.h"

#define RETRANSMISSIONS 2
#define DEADLINE_MS     25000
/* The wait between looks for an answer is this fraction of the time that it has taken so far. */
#define LOOKS 4

static torpor_registrar_t _registrar;
static const char *_uri;
static coap_context_t *_context;
static coap_session_t *_session;
static coap_address_t _address;
static char _base[TORPOR_RD_BASE_SIZE];
static uint16_t _port_for_base; /* not 0 if the base follows the route to the directory */
static torpor_coap_t _request;
static uint64_t _sent_at;
static bool _waiting;
static bool _failed;

static void _answer(const torpor_coap_t *response)
{
    const char *before = _registrar.trouble;

    _waiting = false;
    torpor_registrar_answer(&_registrar, response, server_now());
    if (_registrar.trouble && _registrar.trouble != before) {
        warnx("cannot use the directory %s: %s; trying again", _uri, _registrar.trouble);
    }
    else if (before && !_registrar.trouble) {
        printf("the directory %s is back\n", _uri);
    }
}

static coap_response_t _on_response(coap_session_t *session, const coap_pdu_t *sent,
                                    const coap_pdu_t *received, const coap_mid_t id)
{
    torpor_coap_t response;
    (void)session;
    (void)sent;
    (void)id;

    if (_waiting && torpor_linux_coap_read(&response, received) &&
        response.token_len == _request.token_len &&
        memcmp(response.token, _request.token, _request.token_len) == 0) {
        _answer(&response);
    }
    return COAP_RESPONSE_OK;
}

static void _on_failure(coap_session_t *session, const coap_pdu_t *sent,
                        const coap_nack_reason_t reason, const coap_mid_t id)
{
    (void)session;
    (void)sent;
    (void)reason;
    (void)id;
    _failed = true;
}

static void _disconnect(void)
{
    if (_session) {
        coap_session_disconnected(_session, COAP_NACK_NOT_DELIVERABLE);
        coap_session_release(_session);
        _session = NULL;
    }
}

static bool _connect(void)
{
    _session = coap_new_client_session(_context, NULL, &_address, COAP_PROTO_UDP);
    if (!_session) {
        return false;
    }
    coap_session_set_max_retransmit(_session, RETRANSMISSIONS);
    if (_port_for_base) {
        torpor_endpoint_t local = server_endpoint(coap_session_get_addr_local(_session));
        local.port = _port_for_base;
        torpor_rd_base_of(_base, "coap", &local);
    }
    return true;
}

static coap_address_t _resolve(const char *host, uint16_t port)
{
    coap_address_t address;
    int error = torpor_linux_coap_resolve(&address, host, port);

    if (error != 0) {
        errx(TORPOR_EXIT_USAGE, "cannot find '%s': %s", host, gai_strerror(error));
    }
    return address;
}

/* Debian's libcoap 4.3.4 does not export the function behind coap_address_isany(). */
static bool _is_any(const coap_address_t *address)
{
    return address->addr.sa.sa_family == AF_INET6 ?
               IN6_IS_ADDR_UNSPECIFIED(&address->addr.sin6.sin6_addr) :
               address->addr.sin.sin_addr.s_addr == INADDR_ANY;
}

/* Names are looked up here, before the broker serves, because that may take long. */
void outside_open(torpor_broker_t *broker, const options_t *options)
{
    coap_uri_t parts;

    _uri = options->directory;
    _context = torpor_linux_coap_context();
    if (coap_split_uri((const uint8_t *)_uri, strlen(_uri), &parts) < 0 || parts.host.length == 0 ||
        parts.scheme != COAP_URI_SCHEME_COAP || parts.path.length > 0 || parts.query.length > 0) {
        errx(TORPOR_EXIT_USAGE, "--directory takes a URI such as coap://[::1]:5683, with no path");
    }
    char *host = strndup((const char *)parts.host.s, parts.host.length);
    _registrar = (torpor_registrar_t){
        .broker = broker,
        .entries = calloc(options->capacity, sizeof(*_registrar.entries)),
        .base = options->base ? options->base : _base,
        .lifetime = options->directory_lifetime,
    };
    if (!host || !_registrar.entries) {
        errx(EXIT_FAILURE, "no memory for the directory");
    }
    _address = _resolve(host, parts.port);
    free(host);

    coap_address_t listening = _resolve(options->listen, options->port);
    torpor_endpoint_t own = server_endpoint(&listening);
    torpor_rd_base_of(_base, "coap", &own);
    _port_for_base = _is_any(&listening) ? options->port : 0;
    coap_register_response_handler(_context, _on_response);
    coap_register_nack_handler(_context, _on_failure);
}

static void _send(torpor_now_t now)
{
    _request.token_len = sizeof(_request.token);
    _sent_at = now.ms;
    _waiting = true;
    _failed = torpor_rng_read(torpor_rng_system(), _request.token, _request.token_len) < 0 ||
              (!_session && !_connect()) ||
              torpor_linux_coap_send(_session, &_request) == COAP_INVALID_MID;
}

uint32_t outside_poll(torpor_now_t now)
{
    if (_waiting) {
        coap_io_process(_context, COAP_IO_NO_WAIT);
    }
    if (_waiting && (_failed || now.ms - _sent_at >= DEADLINE_MS)) {
        _disconnect();
        _answer(NULL);
    }
    if (!_waiting) {
        uint32_t wait = torpor_registrar_next(&_registrar, &_request, now);
        if (wait > 0) {
            return wait;
        }
        _send(now);
    }
    return 1 + (uint32_t)(now.ms - _sent_at) / LOOKS;
}

void outside_close(void)
{
    _disconnect();
    coap_free_context(_context);
    free(_registrar.entries);
}
