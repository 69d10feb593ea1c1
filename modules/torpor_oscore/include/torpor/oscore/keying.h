/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_oscore
 * @{
 *
 * @file
 * @brief       What a key exchange over CoAP needs of the filter; not for applications
 *
 * OSCORE moves options between two messages, so it works on their encoding. All members are
 * public. One thread at a time may use a filter.
 */

#include "torpor/cbor.h"
#include "torpor/coap.h"
#include "torpor/oscore.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_OSCORE_OPTION         9    /**< the OSCORE option */
#define TORPOR_OSCORE_OPTION_EDHOC   21   /**< marks a combined request (RFC 9668) */
#define TORPOR_OSCORE_PAYLOAD_MARKER 0xff /**< ends the options */

/** Classes of options, as bits */
enum {
    TORPOR_OSCORE_INNER = 1, /**< encrypted */
    TORPOR_OSCORE_OUTER = 2, /**< left for proxies to read */
    TORPOR_OSCORE_BOTH = 4,  /**< Observe */
};

/** A CoAP message in someone else's buffer */
typedef struct {
    uint8_t type;                         /**< CON, NON, ACK or RST */
    uint8_t code;                         /**< method or response code */
    uint16_t id;                          /**< Message ID */
    uint8_t tail[TORPOR_OSCORE_TAG_SIZE]; /**< its last bytes as they came, to know a duplicate */
    torpor_bytes_t token;                 /**< the token */
    torpor_bytes_t options;               /**< encoded, and known to be well-formed */
    torpor_bytes_t payload;               /**< the payload */
} torpor_oscore_message_t;

/** A walk through encoded options. Start with `rest`, and the other members zero. */
typedef struct {
    torpor_bytes_t rest;  /**< what follows the current option */
    torpor_bytes_t value; /**< its value */
    uint32_t number;      /**< its number */
} torpor_oscore_cursor_t;

/** The value of an OSCORE option. A `data` is NULL where the field is absent. */
typedef struct {
    uint8_t has_piv;                     /**< 1 or 0; with piv it orders notifications */
    uint8_t piv[TORPOR_OSCORE_PIV_SIZE]; /**< Partial IV */
    torpor_bytes_t kid;                  /**< the sender's ID */
    torpor_bytes_t kid_context;          /**< the ID Context */
} torpor_oscore_header_t;

/** A key exchange. Each function gets @ref torpor_oscore_t::keying_state first. */
typedef struct torpor_oscore_keying {
    /** Whether a peer with a credential has the address @p server */
    bool (*reaches)(void *state, const torpor_endpoint_t *server);
    /** Send the present step for @p exchange, beginning a handshake unless it is in one */
    int (*send)(void *state, const torpor_oscore_path_t *path, torpor_oscore_exchange_t *exchange,
                uint32_t now);
    /** Take the @p response to a first step; returns 0, or the code with which the request fails */
    uint8_t (*take_response)(void *state, const torpor_oscore_path_t *path,
                             torpor_oscore_exchange_t *exchange, torpor_oscore_message_t *response);
    /** The server has proved that it has the new context of @p exchange */
    void (*confirm)(void *state, torpor_oscore_exchange_t *exchange);
    /** See each @p request first; false if OSCORE is to go on with what is left of it */
    bool (*take_request)(void *state, const torpor_oscore_path_t *path,
                         torpor_oscore_message_t *request, uint32_t now);
} torpor_oscore_keying_t;

/** Read a whole @p datagram; false if it is malformed */
bool torpor_oscore_parse(torpor_oscore_message_t *message, const uint8_t *datagram, size_t len);

/** Move on to the next option; false at the end, or at one that is malformed */
bool torpor_oscore_next(torpor_oscore_cursor_t *cursor);

/** The first option with that @p number; its `data` is NULL if there is none */
torpor_bytes_t torpor_oscore_option(const torpor_oscore_message_t *message, unsigned number);

/** Read the OSCORE option; false if it is absent or malformed */
bool torpor_oscore_header(torpor_oscore_header_t *header, const torpor_oscore_message_t *message);

/** Start a datagram in the filter's work space, with the header and the token of @p head */
void torpor_oscore_begin(torpor_oscore_t *oscore, torpor_cbor_writer_t *writer,
                         const torpor_oscore_message_t *head);

/** The same for a response with @p code to @p request */
void torpor_oscore_begin_reply(torpor_oscore_t *oscore, torpor_cbor_writer_t *writer,
                               const torpor_oscore_message_t *request, uint8_t code);

/** Write those @p options that are of the @p classes, with @p others added or in their place */
void torpor_oscore_merge(torpor_cbor_writer_t *writer, const torpor_bytes_t *options,
                         unsigned classes, const torpor_bytes_t *others);

/** Send what @p writer holds; returns 0, `-ENOBUFS` or the sender's error */
int torpor_oscore_send(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                       const torpor_cbor_writer_t *writer);

/** Remember @p response for a duplicate of @p request, unless all places are in use */
void torpor_oscore_keep(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                        const torpor_oscore_message_t *request,
                        const torpor_cbor_writer_t *response);

/** Give the request of @p exchange a new Message ID and, if it has a context, sequence number */
int torpor_oscore_renew(torpor_oscore_t *oscore, torpor_oscore_exchange_t *exchange);

/** Protect and send the request of @p exchange, behind @p message_3 unless that is NULL */
int torpor_oscore_request(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                          const torpor_oscore_exchange_t *exchange,
                          const torpor_bytes_t *message_3);

/** Derive a context from inputs that are within their limits; `-EINVAL` if the IDs are equal */
int torpor_oscore_derive(torpor_oscore_record_t *record, const torpor_oscore_peer_t *peer,
                         const torpor_oscore_master_t *master);

/** Store @p record beside the older contexts of its peer; `-ENOMEM` if there is no room */
int torpor_oscore_install(torpor_oscore_t *oscore, torpor_oscore_record_t *record,
                          torpor_oscore_context_t **installed);

/** Delete the contexts of the same peer that are older than @p context; returns 0 on success */
int torpor_oscore_retire(torpor_oscore_t *oscore, const torpor_oscore_context_t *context);

/** The newest context for a request with @p header, or NULL */
torpor_oscore_context_t *torpor_oscore_find(torpor_oscore_t *oscore,
                                            const torpor_oscore_header_t *header);

/** Whether two endpoints have the same address and port */
bool torpor_oscore_same_endpoint(const torpor_endpoint_t *a, const torpor_endpoint_t *b);

#ifdef __cplusplus
}
#endif

/** @} */
