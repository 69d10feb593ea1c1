/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "brokers.h"
#include "torpor/linux/system.h"

/* Each try has time for one retransmission. Together they outlast a takeover, whatever is answered. */
#define TRIES        6
#define TRY_MS       4000
#define PAUSE_MS     1200
#define WAIT_STEP_MS 100

static int _exchange(void *context, bool second, const torpor_coap_t *request,
                     torpor_coap_t *response)
{
    brokers_t *brokers = context;
    torpor_linux_client_t *client = brokers->last = &brokers->clients[second];
    bool only_try = torpor_coap_get(request, TORPOR_COAP_ECHO, 0).data != NULL;

    torpor_linux_client_send(client, request);
    if (!response && client->result == -EINPROGRESS) {
        return 0;
    }
    while (torpor_linux_client_wait(client, response, WAIT_STEP_MS) == -EINPROGRESS) {
        if (!only_try && torpor_linux_now_ms() - client->sent_at >= TRY_MS) {
            client->result = -ETIMEDOUT;
        }
    }
    return client->result;
}

static void _pause(void *context)
{
    (void)context;
    poll(NULL, 0, torpor_linux_stopping() ? 0 : PAUSE_MS);
}

torpor_coap_client_t brokers_open(brokers_t *brokers, const char *uris)
{
    const char *comma = strchr(uris, ',');

    brokers->last = &brokers->clients[0];
    if (!comma) {
        return torpor_linux_client_open(&brokers->clients[0], uris);
    }
    if (strchr(comma + 1, ',')) {
        errx(TORPOR_EXIT_USAGE, "--broker takes at most two URIs: the broker's and its standby's");
    }
    char *first = torpor_linux_format("%.*s", (int)(comma - uris), uris);
    torpor_linux_client_open(&brokers->clients[0], first);
    torpor_linux_client_open(&brokers->clients[1], comma + 1 + strspn(comma + 1, " "));
    free(first);
    brokers->failover = (torpor_failover_t){
        .exchange = _exchange, .pause = _pause, .context = brokers, .tries = TRIES
    };
    return (torpor_coap_client_t){ .exchange = torpor_failover_exchange,
                                   .context = &brokers->failover };
}

void brokers_close(brokers_t *brokers)
{
    torpor_linux_client_close(&brokers->clients[0]);
    if (brokers->failover.exchange) {
        torpor_linux_client_close(&brokers->clients[1]);
    }
}
