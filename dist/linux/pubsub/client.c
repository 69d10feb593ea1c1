/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "torpor/linux/coap.h"
#include "torpor/linux/system.h"

/* Three transmissions take up to 21 s. A sensor has better things to do than wait for five. */
#define RETRANSMISSIONS 2
#define DEADLINE_MS     25000
#define WAIT_STEP_MS    500

static coap_response_t _on_response(coap_session_t *session, const coap_pdu_t *sent,
                                    const coap_pdu_t *received, const coap_mid_t id)
{
    torpor_linux_client_t *client = coap_session_get_app_data(session);
    torpor_coap_t message;
    (void)sent;

    if (client && client->result == -EINPROGRESS && torpor_linux_coap_read(&message, received) &&
        torpor_coap_pending_take(&client->pending, &client->request, &message, 0) == 0) {
        client->response = coap_pdu_init(COAP_MESSAGE_ACK, message.code, id, COAP_RXBUFFER_SIZE);
        bool kept = client->response && torpor_linux_coap_write(client->response, &message);
        client->result = kept ? 0 : -ENOMEM;
    }
    return COAP_RESPONSE_OK;
}

static void _on_failure(coap_session_t *session, const coap_pdu_t *sent,
                        const coap_nack_reason_t reason, const coap_mid_t id)
{
    torpor_linux_client_t *client = coap_session_get_app_data(session);
    (void)sent;

    /* "Port unreachable" may be a broker that is restarting, so retransmission goes on. */
    if (client && client->result == -EINPROGRESS && id == client->pending.id &&
        reason != COAP_NACK_ICMP_ISSUE) {
        client->result = -ETIMEDOUT;
    }
}

static void _disconnect(torpor_linux_client_t *client)
{
    if (client->session) {
        coap_session_disconnected(client->session, COAP_NACK_NOT_DELIVERABLE);
        coap_session_release(client->session);
        client->session = NULL;
    }
}

static bool _connect(torpor_linux_client_t *client)
{
    coap_address_t address = client->address;

    if (client->session && coap_session_get_state(client->session) != COAP_SESSION_STATE_NONE) {
        return true;
    }
    _disconnect(client);
    int error = address.size ? 0 : torpor_linux_coap_resolve(&address, client->host, client->port);
    if (error != 0) {
        warnx("cannot find %s: %s", client->host, gai_strerror(error));
        return false;
    }
    client->session = coap_new_client_session(client->context, NULL, &address, client->protocol);
    if (client->session) {
        coap_session_set_app_data(client->session, client);
        coap_session_set_max_retransmit(client->session, RETRANSMISSIONS);
    }
    return client->session != NULL;
}

void torpor_linux_client_send(torpor_linux_client_t *client, const torpor_coap_t *request)
{
    /* Takes in what came while idle: late answers, errors, the end of a connection. */
    client->result = 0;
    coap_io_process(client->context, COAP_IO_NO_WAIT);
    coap_mid_t id =
        _connect(client) ? torpor_linux_coap_send(client->session, request) : COAP_INVALID_MID;

    coap_delete_pdu(client->response);
    client->response = NULL;
    client->request = *request;
    client->pending.id = (uint16_t)id;
    client->sent_at = torpor_linux_now_ms();
    client->result = id == COAP_INVALID_MID ? -ETIMEDOUT : -EINPROGRESS;
}

int torpor_linux_client_wait(torpor_linux_client_t *client, torpor_coap_t *response,
                             uint32_t wait_ms)
{
    if (client->result == -EINPROGRESS) {
        coap_io_process(client->context, wait_ms);
    }
    if (client->result == -EINPROGRESS &&
        (torpor_linux_stopping() || torpor_linux_now_ms() - client->sent_at >= DEADLINE_MS ||
         coap_session_get_state(client->session) == COAP_SESSION_STATE_NONE)) {
        client->result = -ETIMEDOUT;
    }
    if (client->result == 0) {
        torpor_linux_coap_read(response, client->response);
    }
    else if (client->result != -EINPROGRESS) {
        _disconnect(client);
    }
    return client->result;
}

static int _exchange(void *context, const torpor_coap_t *request, torpor_coap_t *response)
{
    torpor_linux_client_t *client = context;

    torpor_linux_client_send(client, request);
    if (!response && client->result == -EINPROGRESS) {
        return 0;
    }
    while (torpor_linux_client_wait(client, response, WAIT_STEP_MS) == -EINPROGRESS) {
    }
    return client->result;
}

torpor_coap_client_t torpor_linux_client_open(torpor_linux_client_t *client, const char *uri)
{
    coap_uri_t parts;

    *client = (torpor_linux_client_t){ .context = torpor_linux_coap_context() };
    if (coap_split_uri((const uint8_t *)uri, strlen(uri), &parts) < 0 || parts.host.length == 0 ||
        (parts.scheme != COAP_URI_SCHEME_COAP && parts.scheme != COAP_URI_SCHEME_COAP_TCP)) {
        errx(TORPOR_EXIT_USAGE, "'%s' is not a URI such as coap://[::1]:5683 or coap+tcp://host",
             uri);
    }
    client->protocol = parts.scheme == COAP_URI_SCHEME_COAP ? COAP_PROTO_UDP : COAP_PROTO_TCP;
    client->host = torpor_linux_format("%.*s", (int)parts.host.length, parts.host.s);
    client->port = parts.port;
    coap_register_response_handler(client->context, _on_response);
    coap_register_nack_handler(client->context, _on_failure);
    return (torpor_coap_client_t){ .exchange = _exchange, .context = client };
}

void torpor_linux_client_close(torpor_linux_client_t *client)
{
    _disconnect(client);
    coap_delete_pdu(client->response);
    coap_free_context(client->context);
    free(client->host);
}
