/*
 * SPDX-License-Identifier: MIT
 */

/* GET with block-wise transfer (RFC 7959), Echo (RFC 9175) and Observe (RFC 7641). */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/coap/body.h"

#define TOKEN_SIZE         (TORPOR_SUBSCRIBER_NONCE_SIZE + 2)
#define TOKEN_NOT_OBSERVED 0x8000
#define ECHO_MAX           40

/* Three fragments on 802.15.4, and most readings still come whole. */
#define BLOCK_PREFERRED 256

torpor_subscription_t *torpor_subscriber_observed(torpor_subscriber_t *subscriber,
                                                  const torpor_coap_t *message)
{
    const torpor_subscriber_config_t *config = subscriber->config;

    if (message->token_len != TOKEN_SIZE ||
        memcmp(message->token, config->nonce, sizeof(config->nonce)) != 0) {
        return NULL;
    }
    uint32_t index = torpor_be_get(message->token + sizeof(config->nonce), 2);
    return index < config->subscription_count && config->subscriptions[index].has_key ?
               &config->subscriptions[index] :
               NULL;
}

bool torpor_subscriber_is_whole(const torpor_coap_t *message)
{
    torpor_block_t block = torpor_block_read(torpor_coap_get_uint(message, TORPOR_COAP_BLOCK2));
    return block.offset == 0 && !block.more;
}

static void _make_request(torpor_subscriber_t *subscriber, torpor_coap_t *request,
                          const torpor_fetch_t *fetch, const torpor_transfer_t *transfer)
{
    const torpor_subscriber_config_t *config = subscriber->config;
    unsigned number = TOKEN_NOT_OBSERVED | subscriber->serial++;

    torpor_coap_init(request, TORPOR_COAP_GET, true);
    if (fetch->observed && transfer->offset == 0) {
        number = (unsigned)(fetch->observed - config->subscriptions);
        torpor_coap_add_uint(request, TORPOR_COAP_OBSERVE, 0);
    }
    request->token_len = TOKEN_SIZE;
    memcpy(request->token, config->nonce, sizeof(config->nonce));
    torpor_be_put(request->token + sizeof(config->nonce), 2, number);

    torpor_coap_add_path(request, TORPOR_COAP_URI_PATH, fetch->path);
    for (unsigned i = 0; i < 2 && fetch->queries[i]; i++) {
        torpor_coap_add(request, TORPOR_COAP_URI_QUERY, fetch->queries[i],
                        strlen(fetch->queries[i]));
    }
    torpor_coap_add_uint(request, TORPOR_COAP_BLOCK2,
                         torpor_block_option(transfer->offset, transfer->size, false));
}

static int _exchange(const torpor_coap_client_t *client, torpor_coap_t *request,
                     torpor_coap_t *response)
{
    uint8_t copy[ECHO_MAX];
    int result = client->exchange(client->context, request, response);

    if (result == 0 && response->code == TORPOR_COAP_UNAUTHORIZED) {
        torpor_bytes_t echo = torpor_coap_get(response, TORPOR_COAP_ECHO, 0);
        if (echo.len == 0 || echo.len > sizeof(copy)) {
            return -EPROTO;
        }
        memcpy(copy, echo.data, echo.len);
        torpor_coap_add(request, TORPOR_COAP_ECHO, copy, echo.len);
        result = client->exchange(client->context, request, response);
    }
    if (result < 0 || response->code == TORPOR_COAP_CONTENT) {
        return result;
    }
    return response->code == TORPOR_COAP_NOT_FOUND ? -ENOENT : -EPROTO;
}

int32_t torpor_subscriber_fetch(torpor_subscriber_t *subscriber, const torpor_fetch_t *fetch)
{
    torpor_transfer_t transfer = { .size = BLOCK_PREFERRED };
    torpor_coap_t request;
    torpor_coap_t response;
    int more;

    do {
        uint32_t offset = transfer.offset;

        _make_request(subscriber, &request, fetch, &transfer);
        more = _exchange(&subscriber->config->client, &request, &response);
        more = more < 0 ? more : torpor_transfer_take(&transfer, &response, TORPOR_COAP_BLOCK2);
        if (more < 0) {
            return more == -EILSEQ ? -EPROTO : more;
        }
        if (transfer.offset > fetch->size) {
            return -EMSGSIZE;
        }
        if (fetch->take) {
            fetch->take(fetch->context, response.payload);
        }
        else if (response.payload.len > 0) {
            memcpy(fetch->buf + offset, response.payload.data, response.payload.len);
        }
    } while (more);
    return (int32_t)transfer.offset;
}
