/*
 * SPDX-License-Identifier: MIT
 */

/* Carries the registrar's requests to an outside directory, one at a time and without waiting. */

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "directory.h"
#include "server.h"
#include "torpor/linux/system.h"
#include "torpor/rd/registrar.h"

/* The wait between looks for an answer is this fraction of the time that it has taken so far. */
#define LOOKS 4

static torpor_registrar_t _registrar;
static const char *_uri;
static torpor_linux_client_t _client;
static char _base[TORPOR_RD_BASE_SIZE];
static uint16_t _port_for_base; /* not 0 if the base follows the route to the directory */
static bool _waiting;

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
    if (coap_split_uri((const uint8_t *)_uri, strlen(_uri), &parts) < 0 || parts.host.length == 0 ||
        parts.scheme != COAP_URI_SCHEME_COAP || parts.path.length > 0 || parts.query.length > 0) {
        errx(TORPOR_EXIT_USAGE, "--directory takes a URI such as coap://[::1]:5683, with no path");
    }
    torpor_linux_client_open(&_client, _uri);
    _registrar = (torpor_registrar_t){
        .broker = broker,
        .entries = torpor_linux_allocate(options->capacity, sizeof(*_registrar.entries)),
        .base = options->base ? options->base : _base,
        .lifetime = options->directory_lifetime,
    };
    _client.address = server_resolve(_client.host, _client.port);

    coap_address_t listening = server_resolve(options->listen, options->port);
    torpor_endpoint_t own = torpor_linux_coap_endpoint(&listening);
    torpor_rd_base_of(_base, "coap", &own);
    _port_for_base = _is_any(&listening) ? options->port : 0;
}

static void _follow_route(void)
{
    if (_port_for_base && _client.session) {
        torpor_endpoint_t local =
            torpor_linux_coap_endpoint(coap_session_get_addr_local(_client.session));
        local.port = _port_for_base;
        torpor_rd_base_of(_base, "coap", &local);
    }
}

uint32_t outside_poll(torpor_now_t now)
{
    torpor_coap_t message;
    int result = _waiting ? torpor_linux_client_wait(&_client, &message, COAP_IO_NO_WAIT) : 0;

    if (result == -EINPROGRESS) {
        return 1 + (uint32_t)(torpor_linux_now_ms() - _client.sent_at) / LOOKS;
    }
    if (_waiting) {
        _answer(result == 0 ? &message : NULL);
    }
    uint32_t wait = torpor_registrar_next(&_registrar, &message, now);
    if (wait == 0) {
        message.token_len = sizeof(message.token);
        _waiting = torpor_rng_read(torpor_rng_system(), message.token, message.token_len) == 0;
    }
    if (_waiting) {
        torpor_linux_client_send(&_client, &message);
        _follow_route();
    }
    return wait > 0 ? wait : 1;
}

void outside_close(void)
{
    torpor_linux_client_close(&_client);
    free(_registrar.entries);
    _waiting = false;
}
