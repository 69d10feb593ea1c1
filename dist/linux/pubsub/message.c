/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "torpor/linux/coap.h"

coap_context_t *torpor_linux_coap_context(void)
{
    coap_startup();
    /* Level 0 has another name in each release. Above it, any peer could fill the log. */
    coap_set_log_level(0);
    coap_dtls_set_log_level(0);

    coap_context_t *context = coap_new_context(NULL);
    if (!context) {
        errx(EXIT_FAILURE, "cannot start libcoap");
    }
    return context;
}

bool torpor_linux_coap_read(torpor_coap_t *message, const coap_pdu_t *pdu)
{
    coap_bin_const_t token = coap_pdu_get_token(pdu);
    coap_opt_iterator_t options;
    bool fits = token.length <= TORPOR_COAP_TOKEN_MAX;

    torpor_coap_init(message, (uint8_t)coap_pdu_get_code(pdu), false);
    torpor_coap_set_header(message, (uint8_t)coap_pdu_get_type(pdu),
                           (uint16_t)coap_pdu_get_mid(pdu));
    if (fits && token.length > 0) {
        message->token_len = (uint8_t)token.length;
        memcpy(message->token, token.s, token.length);
    }
    coap_get_data(pdu, &message->payload.len, &message->payload.data);
    if (coap_option_iterator_init(pdu, &options, COAP_OPT_ALL)) {
        for (coap_opt_t *option; fits && (option = coap_option_next(&options));) {
            fits = torpor_coap_add(message, options.number, coap_opt_value(option),
                                   coap_opt_length(option)) == 0;
        }
    }
    return fits;
}

int torpor_linux_coap_parse(torpor_coap_t *message, coap_pdu_t *pdu, torpor_bytes_t datagram)
{
    const uint8_t *header = datagram.data;

    /* libcoap says nothing of a message that it refuses, so its header is read here (RFC 7252, 3). */
    if (datagram.len < 4 || header[0] >> 6 != 1) {
        return -EBADMSG;
    }
    bool parsed = (header[0] & 0xf) <= TORPOR_COAP_TOKEN_MAX &&
                  coap_pdu_parse(COAP_PROTO_UDP, datagram.data, datagram.len, pdu);
    if (parsed && torpor_linux_coap_read(message, pdu)) {
        return 0;
    }
    if (parsed && torpor_coap_is_request(message)) {
        message->code = TORPOR_COAP_BAD_OPTION;
        message->option_count = 0;
        message->payload.len = 0;
    }
    else {
        torpor_coap_init(message, TORPOR_COAP_EMPTY, false);
    }
    torpor_coap_set_header(message, message->code ? TORPOR_COAP_ACK : TORPOR_COAP_RST,
                           (uint16_t)torpor_be_get(header + 2, 2));
    return (header[0] >> 4 & 3) == TORPOR_COAP_CON ? -EPROTO : -EBADMSG;
}

torpor_endpoint_t torpor_linux_coap_endpoint(const coap_address_t *address)
{
    torpor_endpoint_t endpoint = { .port = coap_address_get_port(address) };

    if (address->addr.sa.sa_family == AF_INET6) {
        memcpy(endpoint.address, &address->addr.sin6.sin6_addr, sizeof(endpoint.address));
        endpoint.zone = (uint16_t)address->addr.sin6.sin6_scope_id;
    }
    else {
        endpoint.address[10] = endpoint.address[11] = 0xff;
        memcpy(endpoint.address + 12, &address->addr.sin.sin_addr, sizeof(struct in_addr));
    }
    return endpoint;
}

bool torpor_linux_coap_write(coap_pdu_t *pdu, const torpor_coap_t *message)
{
    coap_pdu_set_code(pdu, message->code);
    for (unsigned i = 0; i < message->option_count; i++) {
        torpor_bytes_t value = torpor_coap_value(&message->options[i]);
        if (!coap_add_option(pdu, message->options[i].number, value.len, value.data)) {
            return false;
        }
    }
    return coap_add_data(pdu, message->payload.len, message->payload.data);
}

coap_mid_t torpor_linux_coap_send(coap_session_t *session, const torpor_coap_t *message)
{
    coap_pdu_t *pdu =
        coap_pdu_init(message->confirmable ? COAP_MESSAGE_CON : COAP_MESSAGE_NON, message->code,
                      coap_new_message_id(session), coap_session_max_pdu_size(session));

    if (!pdu || !coap_add_token(pdu, message->token_len, message->token) ||
        !torpor_linux_coap_write(pdu, message)) {
        coap_delete_pdu(pdu);
        return COAP_INVALID_MID;
    }
    return coap_send(session, pdu);
}

int torpor_linux_coap_resolve(coap_address_t *address, const char *host, uint16_t port)
{
    struct addrinfo hints = { .ai_socktype = SOCK_DGRAM };
    struct addrinfo *found;
    int error = getaddrinfo(host, NULL, &hints, &found);

    if (error == 0) {
        coap_address_init(address);
        address->size = found->ai_addrlen;
        memcpy(&address->addr, found->ai_addr, found->ai_addrlen);
        coap_address_set_port(address, port);
        freeaddrinfo(found);
    }
    return error;
}
