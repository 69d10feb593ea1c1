/*
 * SPDX-License-Identifier: MIT
 */

/*
 * nanocoap_sock_request_cb drops notifications, frees the response before it returns, and fixes the
 * number of retransmissions for the whole firmware. So only nanocoap's codec serves here.
 */

#include <errno.h>

#include "time_units.h"
#include "torpor/base/riot.h"
#include "torpor/coap/udp.h"
#include "ztimer.h"

static void _answer(torpor_udp_client_t *client, torpor_datagram_t *datagram, bool wanted)
{
    if (datagram->type == COAP_TYPE_CON || (datagram->type == COAP_TYPE_NON && !wanted)) {
        datagram->type = wanted ? COAP_TYPE_ACK : COAP_TYPE_RST;
        torpor_datagram_send(&client->sock, datagram, NULL);
    }
}

static void _pass_on(torpor_udp_client_t *client, torpor_datagram_t *datagram,
                     const torpor_coap_t *message)
{
    bool wanted = client->notified && message->code >= TORPOR_COAP_CODE(2, 0) && !message->reply &&
                  client->notified(client->context, message);

    torpor_datagram_release(&client->sock, &datagram->held);
    _answer(client, datagram, wanted);
}

static int _receive(torpor_udp_client_t *client, torpor_coap_pending_t *pending,
                    const torpor_coap_t *request, torpor_coap_t *response, uint32_t wait)
{
    torpor_datagram_t datagram;

    if (torpor_datagram_receive(&client->sock, &datagram, response, wait) < 0) {
        return -EINPROGRESS;
    }
    int result = torpor_coap_pending_take(pending, request, response,
                                          ztimer_now(ZTIMER_MSEC) +
                                              CONFIG_COAP_SEPARATE_RESPONSE_TIMEOUT_MS);
    if (result == 0) {
        torpor_datagram_release(&client->sock, &client->held);
        client->held = datagram.held;
        _answer(client, &datagram, true);
    }
    else {
        _pass_on(client, &datagram, response);
    }
    return result;
}

int torpor_udp_exchange(void *context, const torpor_coap_t *request, torpor_coap_t *response)
{
    torpor_udp_client_t *client = context;
    torpor_coap_pending_t pending = { .id = torpor_datagram_id() };
    torpor_datagram_t datagram = { .id = pending.id, .type = torpor_coap_type(request) };
    int result = -EINPROGRESS;

    TORPOR_ASSERT_THREAD();
    ztimer_acquire(ZTIMER_MSEC);
    torpor_coap_pending_start(&pending, request->confirmable ? client->retransmits : 0,
                              torpor_datagram_patience(), ztimer_now(ZTIMER_MSEC));
    for (int32_t wait = 0; result == -EINPROGRESS;
         wait = torpor_coap_pending_poll(&pending, ztimer_now(ZTIMER_MSEC))) {
        if (wait == 0) {
            result = torpor_datagram_send(&client->sock, &datagram, request);
            /* A full packet buffer is like a loss. */
            result = response && (result == 0 || result == -ENOMEM) ? -EINPROGRESS : result;
        }
        else {
            result = wait < 0 ? wait : _receive(client, &pending, request, response, wait);
        }
    }
    ztimer_release(ZTIMER_MSEC);
    return result;
}

void torpor_udp_listen(torpor_udp_client_t *client, uint32_t timeout_ms)
{
    torpor_datagram_t datagram;
    torpor_coap_t message;

    TORPOR_ASSERT_THREAD();
    torpor_datagram_release(&client->sock, &client->held);
    if (torpor_datagram_receive(&client->sock, &datagram, &message, timeout_ms) == 0) {
        _pass_on(client, &datagram, &message);
    }
}
