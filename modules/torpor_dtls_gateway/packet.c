/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "torpor/dtls_gateway/packet.h"
#include "torpor/ip.h"

#define IP_VERSION 6
#define HOP_LIMIT  65 /* one hop on, it is the 64 that 6LoWPAN compresses away */
#define DTLS_MAJOR 0xfe
#define DTLS_MINOR 0xfd

typedef struct {
    uint8_t type;
    uint8_t version[2];
    uint8_t epoch[2];
    uint8_t sequence[6];
    uint8_t len[2];
} record_header_t;

/* Only what is known to end the chain of headers is harmless. GNRC skips AH, ESP and Mobility
 * headers unchecked, and other stacks know other extensions and tunnels. */
static bool _may_hide_udp(uint8_t protocol)
{
    return protocol != TORPOR_PROTO_TCP && protocol != TORPOR_PROTO_ICMPV6;
}

torpor_dtls_packet_kind_t torpor_dtls_packet_parse(torpor_dtls_datagram_t *datagram,
                                                   const uint8_t *packet, size_t len)
{
    if (len < TORPOR_IP_SIZE || packet[0] >> 4 != IP_VERSION) {
        return TORPOR_DTLS_PACKET_INVALID;
    }
    memset(datagram, 0, sizeof(*datagram));
    memcpy(datagram->source.address, packet + TORPOR_IP_SOURCE, TORPOR_ADDRESS_SIZE);
    memcpy(datagram->destination.address, packet + TORPOR_IP_DESTINATION, TORPOR_ADDRESS_SIZE);
    if (packet[TORPOR_IP_NEXT] != TORPOR_PROTO_UDP) {
        return _may_hide_udp(packet[TORPOR_IP_NEXT]) ? TORPOR_DTLS_PACKET_OPAQUE :
                                                       TORPOR_DTLS_PACKET_OTHER;
    }

    const uint8_t *udp = packet + TORPOR_IP_SIZE;
    /* Bytes may follow the packet: GNRC leaves some after it has expanded a UDP header. */
    size_t udp_len = torpor_be_get(packet + TORPOR_IP_LENGTH, 2);
    if (udp_len < TORPOR_UDP_SIZE || udp_len > len - TORPOR_IP_SIZE ||
        torpor_be_get(udp + TORPOR_UDP_LENGTH, 2) != udp_len) {
        return TORPOR_DTLS_PACKET_OPAQUE;
    }
    memcpy(datagram->source.port, udp, 2);
    memcpy(datagram->destination.port, udp + TORPOR_UDP_DESTINATION, 2);
    datagram->payload = (torpor_bytes_t){ udp + TORPOR_UDP_SIZE, udp_len - TORPOR_UDP_SIZE };
    return TORPOR_DTLS_PACKET_UDP;
}

bool torpor_dtls_packet_intact(const uint8_t *packet, size_t len)
{
    size_t udp_len = torpor_be_get(packet + TORPOR_IP_LENGTH, 2);

    return TORPOR_IP_SIZE + udp_len <= len &&
           torpor_udp_is_right(packet, packet + TORPOR_IP_SIZE, udp_len);
}

size_t torpor_dtls_packet_build(uint8_t *packet, const torpor_dtls_datagram_t *datagram)
{
    uint8_t *udp = packet + TORPOR_IP_SIZE;
    size_t udp_len = TORPOR_UDP_SIZE + datagram->payload.len;

    torpor_ip_header(packet, datagram->source.address, datagram->destination.address,
                     TORPOR_PROTO_UDP, udp_len);
    packet[TORPOR_IP_HOPS] = HOP_LIMIT;
    memcpy(udp, datagram->source.port, 2);
    memcpy(udp + TORPOR_UDP_DESTINATION, datagram->destination.port, 2);
    memcpy(udp + TORPOR_UDP_SIZE, datagram->payload.data, datagram->payload.len);
    torpor_udp_finish(packet, udp, udp_len);
    return TORPOR_IP_SIZE + udp_len;
}

bool torpor_dtls_next_record(torpor_bytes_t *payload, torpor_dtls_record_t *record)
{
    if (payload->len < sizeof(record_header_t)) {
        return false;
    }
    const record_header_t *header = (const record_header_t *)payload->data;
    size_t len = torpor_be_get(header->len, 2);
    if (header->type < TORPOR_DTLS_CHANGE_CIPHER_SPEC ||
        header->type > TORPOR_DTLS_APPLICATION_DATA || header->version[0] != DTLS_MAJOR ||
        len > payload->len - sizeof(*header)) {
        return false;
    }
    record->type = header->type;
    record->epoch = torpor_be_get(header->epoch, 2);
    record->sequence =
        (uint64_t)torpor_be_get(header->sequence, 2) << 32 | torpor_be_get(header->sequence + 2, 4);
    record->body = (torpor_bytes_t){ (const uint8_t *)(header + 1), len };
    payload->data += sizeof(*header) + len;
    payload->len -= sizeof(*header) + len;
    return true;
}

void torpor_dtls_record_header(uint8_t header[TORPOR_DTLS_RECORD_HEADER_SIZE],
                               const torpor_dtls_record_t *record)
{
    record_header_t *out = (record_header_t *)header;

    out->type = record->type;
    out->version[0] = DTLS_MAJOR;
    out->version[1] = DTLS_MINOR;
    torpor_be_put(out->epoch, 2, record->epoch);
    torpor_be_put(out->sequence, 2, (uint32_t)(record->sequence >> 32));
    torpor_be_put(out->sequence + 2, 4, (uint32_t)record->sequence);
    torpor_be_put(out->len, 2, (uint32_t)record->body.len);
}
