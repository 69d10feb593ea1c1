/*
 * SPDX-License-Identifier: MIT
 */

/* nanocoap knows only UDP's header, so messages pass through it with that one in place of TCP's. */

#include "stream.h"

#include <errno.h>
#include <string.h>

#include "net/nanocoap.h"
#include "time_units.h"
#include "torpor/coap/udp.h"
#include "torpor/sensor/tcp.h"
#include "ztimer.h"

#define UDP_HEADER_SIZE sizeof(coap_udp_hdr_t)

uint32_t torpor_stream_patience(const torpor_stream_t *stream)
{
    int32_t left = (int32_t)(stream->deadline - ztimer_now(ZTIMER_MSEC));
    return left > 0 ? (uint32_t)left * US_PER_MS : 1;
}

int torpor_stream_encode(uint8_t *out, size_t size, const torpor_coap_t *message)
{
    static const torpor_datagram_t any;
    uint8_t head[TORPOR_COAP_HEAD_MAX];
    int head_len = torpor_datagram_head(head, &any, message);

    if (head_len < 0) {
        return head_len;
    }
    size_t kept = head_len - UDP_HEADER_SIZE;
    if (TORPOR_FRAME_HEADER_MAX + kept + message->payload.len > size) {
        return -EOVERFLOW;
    }
    torpor_frame_header_t header = { message->code, message->token_len,
                                     kept - message->token_len + message->payload.len };
    size_t len = torpor_frame_put(out, &header);
    memcpy(out + len, head + UDP_HEADER_SIZE, kept);
    if (message->payload.len > 0) {
        memcpy(out + len + kept, message->payload.data, message->payload.len);
    }
    return len + kept + message->payload.len;
}

static int read_exactly(torpor_stream_t *stream, uint8_t *out, size_t len, bool wait)
{
    while (len > 0) {
        ssize_t got =
            sock_tcp_read(&stream->sock, out, len, wait ? torpor_stream_patience(stream) : 0);
        if (got <= 0) {
            return got < 0 ? got : -ECONNRESET;
        }
        out += got;
        len -= got;
    }
    return 0;
}

/* `bytes` has room for a UDP header, then the token and the rest. */
static int parse(torpor_coap_t *message, const torpor_frame_header_t *header, uint8_t *bytes)
{
    torpor_datagram_t unused;

    memcpy(message->token, bytes + UDP_HEADER_SIZE, header->token_len);
    ssize_t len = coap_build_udp_hdr(bytes, UDP_HEADER_SIZE + header->token_len, COAP_TYPE_NON,
                                     message->token, header->token_len, header->code, 0);
    return len < 0 ? -EBADMSG : torpor_datagram_parse(&unused, message, bytes, len + header->len);
}

int torpor_stream_receive(torpor_stream_t *stream, torpor_coap_t *message, bool wait)
{
    static uint8_t bytes[UDP_HEADER_SIZE + CONFIG_TORPOR_SENSOR_TCP_MESSAGE_MAX];
    torpor_frame_header_t header;

    int result = read_exactly(stream, bytes, 1, wait);
    if (result == 0) {
        result = read_exactly(stream, bytes + 1, torpor_frame_header_size(bytes[0]) - 1, true);
    }
    if (result == 0) {
        result = torpor_frame_get(&header, bytes, CONFIG_TORPOR_SENSOR_TCP_MESSAGE_MAX);
    }
    if (result == 0) {
        result = read_exactly(stream, bytes + UDP_HEADER_SIZE, header.token_len + header.len, true);
    }
    return result < 0 ? result : parse(message, &header, bytes);
}
