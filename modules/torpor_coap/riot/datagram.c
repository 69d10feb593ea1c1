/*
 * SPDX-License-Identifier: MIT
 */

/* Turns torpor_coap_t into datagrams and back, with nanocoap as the codec. */

#include <errno.h>
#include <string.h>

#include "atomic_utils.h"
#include "macros/utils.h"
#include "net/nanocoap.h"
#include "random.h"
#include "time_units.h"
#include "torpor/coap/udp.h"

/* The socket counts microseconds in 32 bits. */
#define WAIT_MAX_MS (UINT32_C(1800) * MS_PER_SEC)

uint16_t torpor_datagram_id(void)
{
    static uint16_t next;

    if (atomic_load_u16(&next) == 0) {
        atomic_store_u16(&next, (uint16_t)random_uint32());
    }
    return atomic_fetch_add_u16(&next, 1);
}

uint32_t torpor_datagram_patience(void)
{
    uint32_t least = CONFIG_COAP_ACK_TIMEOUT_MS;
    return random_uint32_range(least, least * CONFIG_COAP_RANDOM_FACTOR_1000 / 1000 + 1);
}

int torpor_datagram_head(uint8_t head[TORPOR_COAP_HEAD_MAX], const torpor_datagram_t *datagram,
                         const torpor_coap_t *message)
{
    static const torpor_bytes_t no_token = { (const uint8_t *)"", 0 };
    torpor_bytes_t token =
        message ? (torpor_bytes_t){ message->token, message->token_len } : no_token;
    coap_builder_t builder;

    int len = coap_build_udp_hdr(head, TORPOR_COAP_HEAD_MAX, datagram->type, token.data, token.len,
                                 message ? message->code : COAP_CODE_EMPTY, datagram->id);
    if (!message || len < 0) {
        return len;
    }
    int result = coap_builder_init(&builder, head, TORPOR_COAP_HEAD_MAX, len);
    for (unsigned i = 0; i < message->option_count && result == 0; i++) {
        torpor_bytes_t value = torpor_coap_value(&message->options[i]);
        result = coap_opt_put(&builder, message->options[i].number, value.data, value.len);
    }
    if (result == 0 && message->payload.len > 0) {
        result = coap_builder_add_payload_marker(&builder);
    }
    return result < 0 ? result : coap_builder_msg_size(&builder);
}

int torpor_datagram_send_raw(sock_udp_t *sock, const torpor_datagram_t *datagram,
                             const iolist_t *bytes)
{
    const sock_udp_ep_t *remote = datagram->remote.port ? &datagram->remote : NULL;
    sock_udp_aux_tx_t aux = { 0 };

#ifdef MODULE_SOCK_AUX_LOCAL
    if (datagram->local.port && !ipv6_addr_is_multicast((ipv6_addr_t *)&datagram->local.addr)) {
        aux.flags = SOCK_AUX_SET_LOCAL;
        aux.local = datagram->local;
    }
#endif
    ssize_t sent = sock_udp_sendv_aux(sock, bytes, remote, &aux);
    return sent < 0 ? sent : 0;
}

int torpor_datagram_send(sock_udp_t *sock, const torpor_datagram_t *datagram,
                         const torpor_coap_t *message)
{
    uint8_t head[TORPOR_COAP_HEAD_MAX];
    iolist_t payload;
    iolist_t bytes = { .iol_base = head };

    int len = torpor_datagram_head(head, datagram, message);
    if (len < 0) {
        return len;
    }
    bytes.iol_len = len;
    if (message && message->payload.len > 0) {
        payload = (iolist_t){ NULL, (void *)message->payload.data, message->payload.len };
        bytes.iol_next = &payload;
    }
    return torpor_datagram_send_raw(sock, datagram, &bytes);
}

int torpor_datagram_parse(torpor_datagram_t *datagram, torpor_coap_t *message, uint8_t *data,
                          size_t len)
{
    coap_pkt_t packet = { .buf = data };
    coap_optpos_t option;
    uint8_t *value;

    if (len < sizeof(coap_udp_hdr_t) || coap_get_ver(&packet) != COAP_V1) {
        datagram->type = COAP_TYPE_NON;
        return -EBADMSG;
    }
    datagram->type = coap_get_type(&packet);
    datagram->id = coap_get_id(&packet);
    if (coap_parse_udp(&packet, data, len) < 0 ||
        coap_get_token_len(&packet) > TORPOR_COAP_TOKEN_MAX) {
        return -EBADMSG;
    }
    torpor_coap_init(message, coap_get_code_raw(&packet), false);
    torpor_coap_set_header(message, datagram->type, datagram->id);
    message->token_len = coap_get_token_len(&packet);
    memcpy(message->token, coap_get_token(&packet), message->token_len);
    message->payload = (torpor_bytes_t){ packet.payload, packet.payload_len };

    ssize_t value_len;
    while ((value_len = coap_opt_get_next(&packet, &option, &value, !message->option_count)) >= 0) {
        if (torpor_coap_add(message, option.opt_num, value, value_len) < 0) {
            return -EBADMSG;
        }
    }
    return 0;
}

int torpor_datagram_receive(sock_udp_t *sock, torpor_datagram_t *datagram, torpor_coap_t *message,
                            uint32_t timeout_ms)
{
    sock_udp_aux_rx_t aux = { .flags = IS_USED(MODULE_SOCK_AUX_LOCAL) ? SOCK_AUX_GET_LOCAL : 0 };
    void *data;

    datagram->held = NULL;
    ssize_t len =
        sock_udp_recv_buf_aux(sock, &data, &datagram->held,
                              MIN(timeout_ms, WAIT_MAX_MS) * US_PER_MS, &datagram->remote, &aux);
    if (len < 0) {
        return len;
    }
#ifdef MODULE_SOCK_AUX_LOCAL
    datagram->local = aux.local;
    datagram->local.netif = datagram->remote.netif;
#endif
    int result = torpor_datagram_parse(datagram, message, data, len);
    if (result < 0) {
        torpor_datagram_release(sock, &datagram->held);
        if (datagram->type == COAP_TYPE_CON) {
            datagram->type = COAP_TYPE_RST;
            torpor_datagram_send(sock, datagram, NULL);
        }
    }
    return result;
}

void torpor_datagram_release(sock_udp_t *sock, void **held)
{
    void *data;

    while (*held && sock_udp_recv_buf(sock, &data, held, 0, NULL) > 0) {
    }
    *held = NULL;
}
