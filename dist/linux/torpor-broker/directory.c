/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "directory.h"
#include "server.h"
#include "torpor/linux/coap.h"
#include "torpor/rd.h"

#define REGISTRATIONS 4096
#define PER_ADDRESS   64
#define FETCHES       64
#define TEXT_SIZE     2048
#define READ_RATE     20000

static torpor_rd_t _rd;
static torpor_rd_config_t _config;
static torpor_broker_service_t _service;
static bool _outside;

static const char *_reached(const torpor_broker_peer_t *peer, torpor_endpoint_t *local)
{
    coap_proto_t protocol = coap_session_get_proto(peer->link);

    *local = server_endpoint(coap_session_get_addr_local(peer->link));
    return protocol == COAP_PROTO_DTLS ? "coaps" :
           protocol == COAP_PROTO_TCP  ? "coap+tcp" :
           protocol == COAP_PROTO_TLS  ? "coaps+tcp" :
                                         "coap";
}

static coap_response_t _on_response(coap_session_t *session, const coap_pdu_t *sent,
                                    const coap_pdu_t *received, const coap_mid_t id)
{
    torpor_endpoint_t from = server_endpoint(coap_session_get_addr_remote(session));
    torpor_coap_t response;
    (void)sent;
    (void)id;

    if (torpor_linux_coap_read(&response, received)) {
        torpor_rd_response(&_rd, &from, &response, server_now());
    }
    return COAP_RESPONSE_OK;
}

/* Simple registration makes the server's sessions carry responses too. */
static bool _handle(void *context, torpor_exchange_t *exchange)
{
    coap_register_response_handler(coap_session_get_context(exchange->peer->link), _on_response);
    return _service.handle(context, exchange);
}

torpor_broker_service_t directory_open(torpor_broker_t *broker, const options_t *options)
{
    _outside = options->directory != NULL;
    if (_outside) {
        outside_open(broker, options);
    }
    if (_outside || options->no_directory) {
        return (torpor_broker_service_t){ 0 };
    }
    _config = (torpor_rd_config_t){
        .broker = broker,
        .registrations = calloc(REGISTRATIONS, sizeof(*_config.registrations)),
        .registration_count = REGISTRATIONS,
        .per_address = PER_ADDRESS,
        .fetches = calloc(FETCHES, sizeof(*_config.fetches)),
        .fetch_count = FETCHES,
        .text = malloc(TORPOR_RD_TEXT_BYTES(REGISTRATIONS, FETCHES, TEXT_SIZE)),
        .text_size = TEXT_SIZE,
        .read_rate = READ_RATE,
        .base = options->base,
        .reached = _reached,
    };
    if (!_config.registrations || !_config.fetches || !_config.text) {
        errx(EXIT_FAILURE, "no memory for the directory");
    }
    _service = torpor_rd_open(&_rd, &_config);
    return (torpor_broker_service_t){ _handle, _service.links, _service.link_count, &_rd };
}

uint32_t directory_poll(torpor_now_t now)
{
    if (_rd.config) {
        torpor_rd_poll(&_rd, now);
    }
    return _outside ? outside_poll(now) : UINT32_MAX;
}

void directory_close(void)
{
    if (_outside) {
        outside_close();
    }
    if (_rd.config) {
        torpor_rd_close(&_rd);
    }
    free(_config.registrations);
    free(_config.fetches);
    free(_config.text);
}
