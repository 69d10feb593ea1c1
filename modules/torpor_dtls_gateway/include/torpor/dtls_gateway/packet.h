/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_dtls_gateway
 * @{
 *
 * @file
 * @brief       The headers that the gateway reads: IPv6, UDP and DTLS records
 *
 * All members are public. Any thread may call.
 */

#include "torpor/cbor.h"
#include "torpor/dtls_handover.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_DTLS_UDP_OVERHEAD       48 /**< the IPv6 and UDP headers */
#define TORPOR_DTLS_RECORD_HEADER_SIZE 13 /**< RFC 6347, 4.1 */

/** Content types of records */
enum {
    TORPOR_DTLS_CHANGE_CIPHER_SPEC = 20, /**< switches to epoch 1 */
    TORPOR_DTLS_ALERT,                   /**< an error, or closure */
    TORPOR_DTLS_HANDSHAKE,               /**< handshake messages */
    TORPOR_DTLS_APPLICATION_DATA,        /**< what the session is for */
};

/** What a packet turned out to be */
typedef enum {
    TORPOR_DTLS_PACKET_UDP,     /**< a whole datagram; all fields are set */
    TORPOR_DTLS_PACKET_OPAQUE,  /**< may hide one: any other header, or wrong lengths */
    TORPOR_DTLS_PACKET_OTHER,   /**< TCP or ICMPv6 */
    TORPOR_DTLS_PACKET_INVALID, /**< not IPv6; not even the addresses are set */
} torpor_dtls_packet_kind_t;

/** A UDP datagram */
typedef struct {
    torpor_dtls_endpoint_t source;      /**< from */
    torpor_dtls_endpoint_t destination; /**< to */
    torpor_bytes_t payload;             /**< what it carries */
} torpor_dtls_datagram_t;

/** A DTLS record */
typedef struct {
    uint8_t type;        /**< content type */
    uint16_t epoch;      /**< 0 while unprotected */
    uint64_t sequence;   /**< within the epoch */
    torpor_bytes_t body; /**< what follows the header */
} torpor_dtls_record_t;

/** Read an IPv6 packet */
torpor_dtls_packet_kind_t torpor_dtls_packet_parse(torpor_dtls_datagram_t *datagram,
                                                   const uint8_t *packet, size_t len);

/** Whether the checksum of a packet of kind TORPOR_DTLS_PACKET_UDP is right */
bool torpor_dtls_packet_intact(const uint8_t *packet, size_t len);

/** Write an IPv6 packet, of TORPOR_DTLS_UDP_OVERHEAD bytes more than its payload; returns its size */
size_t torpor_dtls_packet_build(uint8_t *packet, const torpor_dtls_datagram_t *datagram);

/** Take the next record off a payload; false if what is left is not one */
bool torpor_dtls_next_record(torpor_bytes_t *payload, torpor_dtls_record_t *record);

/** Write the header of a DTLS 1.2 record */
void torpor_dtls_record_header(uint8_t header[TORPOR_DTLS_RECORD_HEADER_SIZE],
                               const torpor_dtls_record_t *record);

#ifdef __cplusplus
}
#endif

/** @} */
