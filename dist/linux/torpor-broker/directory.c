/*
 * SPDX-License-Identifier: MIT
 */

#include <stdlib.h>

#include "directory.h"
#include "server.h"
#include "torpor/linux/coap.h"
#include "torpor/linux/system.h"
#include "torpor/rd.h"
#include "udp.h"

#define REGISTRATIONS 4096
#define PER_ADDRESS   64
#define FETCHES       64
#define TEXT_SIZE     2048
#define READ_RATE     20000

static torpor_rd_t _rd;
static torpor_rd_config_t _config;
static bool _outside;

static const char *_reached(const torpor_broker_peer_t *peer, torpor_endpoint_t *local)
{
    if (udp_owns(peer->link)) {
        *local = udp_local(peer->link);
        return "coap";
    }
    coap_proto_t protocol = coap_session_get_proto(peer->link);

    *local = torpor_linux_coap_endpoint(coap_session_get_addr_local(peer->link));
    return protocol == COAP_PROTO_DTLS ? "coaps" :
           protocol == COAP_PROTO_TCP  ? "coap+tcp" :
                                         "coaps+tcp";
}

void directory_response(const torpor_endpoint_t *from, const torpor_coap_t *message)
{
    if (_rd.config) {
        torpor_rd_response(&_rd, from, message, server_now());
    }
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
        .registrations = torpor_linux_allocate(REGISTRATIONS, sizeof(*_config.registrations)),
        .registration_count = REGISTRATIONS,
        .per_address = PER_ADDRESS,
        .fetches = torpor_linux_allocate(FETCHES, sizeof(*_config.fetches)),
        .fetch_count = FETCHES,
        .text = torpor_linux_allocate(1, TORPOR_RD_TEXT_BYTES(REGISTRATIONS, FETCHES, TEXT_SIZE)),
        .text_size = TEXT_SIZE,
        .read_rate = READ_RATE,
        .base = options->base,
        .reached = _reached,
    };
    return torpor_rd_open(&_rd, &_config);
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
    _rd.config = NULL;
}
