/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* IKEv2's wire format (RFC 7296, section 3, and RFC 5282). */

#include "torpor/ike.h"

#define IKE_MARKER_SIZE        4 /* the zeros that tell IKE from ESP on port 4500 */
#define IKE_HEADER_SIZE        28
#define IKE_SPIS_SIZE          (2 * (size_t)TORPOR_IKE_SPI_SIZE)
#define IKE_LEAD_SIZE          4 /* the type or group that leads an ID, AUTH, KE or TS payload */
#define IKE_EMPTY_RESPONSE_MAX 84

enum {
    IKE_SA_INIT = 34,
    IKE_AUTH = 35,
    IKE_CREATE_CHILD_SA = 36,
    IKE_INFORMATIONAL = 37,
};

enum {
    PAYLOAD_SA = 33,
    PAYLOAD_KE = 34,
    PAYLOAD_ID_I = 35,
    PAYLOAD_ID_R = 36,
    PAYLOAD_AUTH = 39,
    PAYLOAD_NONCE = 40,
    PAYLOAD_NOTIFY = 41,
    PAYLOAD_DELETE = 42,
    PAYLOAD_TS_I = 44,
    PAYLOAD_TS_R = 45,
    PAYLOAD_ENCRYPTED = 46,
    PAYLOAD_EAP = 48, /* the last that RFC 7296 defines */
};

enum {
    NOTIFY_NO_PROPOSAL_CHOSEN = 14,
    NOTIFY_INVALID_KE_PAYLOAD = 17,
    NOTIFY_AUTHENTICATION_FAILED = 24,
    NOTIFY_NO_ADDITIONAL_SAS = 35,
    NOTIFY_TS_UNACCEPTABLE = 38,
    NOTIFY_INITIAL_CONTACT = 16384, /* errors are below this one */
    NOTIFY_NAT_SOURCE = 16388,
    NOTIFY_NAT_DESTINATION = 16389,
    NOTIFY_COOKIE = 16390,
    NOTIFY_USE_TRANSPORT_MODE = 16391,
};

enum {
    PROTOCOL_IKE = 1,
    PROTOCOL_AH = 2,
    PROTOCOL_ESP = 3
};

/* A chain of payloads. Those of an ike_message_t are known to be well formed. */
typedef struct {
    torpor_bytes_t rest;
    uint8_t type;
} ike_chain_t;

typedef struct {
    uint8_t *data; /* starts with the SPIs */
    size_t len;
    uint8_t exchange;
    bool is_response;
    uint32_t id;
    ike_chain_t payloads;
} ike_message_t;

/* Buffers are sized for the longest message of their kind; writing past one is a bug. */
typedef struct {
    uint8_t *start;
    uint8_t *header;
    uint8_t *at;
    uint8_t *end;
    uint8_t *next_type;
    uint8_t *payload; /* the one being written */
} ike_writer_t;

bool torpor_ike_parse(ike_message_t *message, uint8_t *data, size_t len);

/* Authenticates the message; its payloads become the encrypted ones. */
bool torpor_ike_decrypt(ike_message_t *message, const torpor_ike_session_t *session);

/* The body of the next payload of this type; `data` is NULL if there is none. */
torpor_bytes_t torpor_ike_next(ike_chain_t *chain, uint8_t type);
torpor_bytes_t torpor_ike_find(const ike_message_t *message, uint8_t type);

/* The type and data of the next notification, or 0 if there is none. */
uint16_t torpor_ike_next_notify(ike_chain_t *chain, torpor_bytes_t *data);

/* Starts a message; every exchange but IKE_SA_INIT is encrypted. */
void torpor_ike_begin(ike_writer_t *out, uint8_t *buffer, size_t size,
                      const torpor_ike_session_t *session, uint8_t exchange, bool is_response,
                      uint32_t id);
void torpor_ike_put_payload(ike_writer_t *out, uint8_t type);
void torpor_ike_put_bytes(ike_writer_t *out, const void *data, size_t len);
void torpor_ike_put_number(ike_writer_t *out, size_t width, uint32_t value);
void torpor_ike_put_notify(ike_writer_t *out, uint16_t type, const void *data, size_t len);

/* Returns the datagram's length. */
size_t torpor_ike_end(ike_writer_t *out, const torpor_ike_session_t *session);
