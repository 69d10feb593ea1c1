/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "metrics.h"
#include "role.h"
#include "server.h"

#define RETRY_SECONDS 1
#define AMPLIFICATION 3
#define NOT_ACTIVE    "not the active broker"

static bool _open;
static torpor_postgres_t *_site;

void role_take(torpor_postgres_t *site)
{
    _open = true;
    _site = site;
    metrics_role(ROLE_ACTIVE);
}

void role_give_up(void)
{
    _open = false;
    _site = NULL;
    metrics_role(ROLE_WAITING);
}

/* The database fences writes. This keeps a broker that wakes from a freeze from serving old values. */
static bool _active(void)
{
    return _open && (!_site || torpor_postgres_confirm(_site) == 0);
}

/* Returns whether the client wants the answer. */
static bool _refuse(const torpor_coap_t *request, torpor_coap_t *response)
{
    metrics_refusal(NOT_ACTIVE);
    torpor_coap_init(response, TORPOR_COAP_UNAVAILABLE, false);
    response->token_len = request->token_len;
    memcpy(response->token, request->token, request->token_len);
    torpor_coap_add_uint(response, TORPOR_COAP_MAX_AGE, RETRY_SECONDS);
    response->payload = torpor_text(NOT_ACTIVE);
    if (torpor_coap_size(response) > AMPLIFICATION * torpor_coap_size(request)) {
        response->payload.len = 0;
    }
    return !torpor_coap_suppresses(request, response->code);
}

bool role_handle(torpor_broker_t *broker, const torpor_broker_peer_t *peer,
                 const torpor_coap_t *request, torpor_coap_t *response, torpor_now_t now)
{
    return _active() ? torpor_broker_handle(broker, peer, request, response, now) :
                       _refuse(request, response);
}

void role_receive(torpor_broker_t *broker, const torpor_broker_peer_t *peer,
                  const torpor_coap_t *message, torpor_now_t now)
{
    static uint16_t sent;
    bool request = torpor_coap_is_request(message);
    torpor_coap_t response;

    if (_active()) {
        torpor_broker_receive(broker, peer, message, now);
        return;
    }
    if (message->reply) {
        return;
    }
    bool wanted = request && _refuse(message, &response);
    if (!wanted) {
        torpor_coap_init(&response, TORPOR_COAP_EMPTY, false);
    }
    response.id = sent++;
    if (message->confirmable) {
        torpor_coap_set_header(&response, request ? TORPOR_COAP_ACK : TORPOR_COAP_RST, message->id);
    }
    if (wanted || message->confirmable) {
        server_notify(NULL, &peer->endpoint, peer->link, &response);
    }
}
