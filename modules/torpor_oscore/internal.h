/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "torpor/oscore/keying.h"

#define HEADER_SIZE 4
#define PIV_SIZE    TORPOR_OSCORE_PIV_SIZE
#define TAG_SIZE    TORPOR_OSCORE_TAG_SIZE

/* The key exchange, which is known to be NULL where none is built in */
#define KEYING(oscore) (TORPOR_HAS(MODULE_TORPOR_EDHOC) ? (oscore)->keying : NULL)

#define IS_OPTIONAL(oscore) (TORPOR_HAS(MODULE_TORPOR_OSCORE_OPTIONAL) && (oscore)->config.optional)

#define END(array) ((array) + TORPOR_COUNT(array))

/* RFC 8613, 7.4 */
#define REPLAY_DETECTED "Replay detected"

/* An exchange's role */
enum {
    UNUSED,
    CLIENT,
    SERVER,
    KEYED /* the key exchange answered it */
};

typedef torpor_oscore_message_t message_t;
typedef torpor_oscore_context_t context_t;
typedef torpor_oscore_exchange_t exchange_t;

/* What goes into the protection of one message */
typedef struct {
    const torpor_oscore_record_t *record;
    const uint8_t *request_piv;
    const uint8_t *piv;              /* the message's own; NULL for a response without one */
    const torpor_bytes_t *message_3; /* of a combined request, else NULL */
    torpor_bytes_t added;            /* encoded inner options */
    bool fetch;                      /* the request has an Observe option */
} protection_t;

static inline bool is_request(uint8_t code)
{
    return code != TORPOR_COAP_EMPTY && code < TORPOR_COAP_CODE(1, 0);
}

/* message.c */
bool torpor_oscore_parse_head(message_t *message, const uint8_t *datagram, size_t len);
bool torpor_oscore_parse_body(message_t *message, const uint8_t *body, size_t len);
bool torpor_oscore_has(const message_t *message, unsigned number);
void torpor_oscore_put_byte(torpor_cbor_writer_t *writer, unsigned byte);
void torpor_oscore_put_option(torpor_cbor_writer_t *writer, unsigned delta, const void *value,
                              size_t len);
/* Makes `datagram` the `message`, with the `outer` options of `classes`. 0 if it does not fit. */
size_t torpor_oscore_rewrite(torpor_oscore_t *oscore, uint8_t *datagram, const message_t *message,
                             const torpor_bytes_t *outer, unsigned classes);

/* protect.c */
/* The tag follows the `len` bytes of text. */
bool torpor_oscore_crypt(const protection_t *protection, bool request, bool sealing, uint8_t *text,
                         size_t len);
void torpor_oscore_seal(torpor_oscore_t *oscore, torpor_cbor_writer_t *writer,
                        const message_t *message, const protection_t *protection);
/* Decrypts in place, and gives `message` its inner code, options and payload. */
bool torpor_oscore_unseal(message_t *message, const protection_t *protection);

/* contexts.c */
int torpor_oscore_next_piv(torpor_oscore_t *oscore, uint8_t piv[PIV_SIZE]);
context_t *torpor_oscore_route(torpor_oscore_t *oscore, const torpor_endpoint_t *server);

/* exchanges.c */
exchange_t *torpor_oscore_lookup(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                                 const message_t *message, unsigned role);
/* Starts an exchange in the place of `exchange`, or if that is NULL of the one least needed. */
exchange_t *torpor_oscore_start(torpor_oscore_t *oscore, exchange_t *exchange,
                                const torpor_oscore_path_t *path, const message_t *request,
                                unsigned role);
void torpor_oscore_send_empty(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                              const message_t *message, unsigned type);

/* client.c and server.c */
int torpor_oscore_client_output(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                                message_t *request, torpor_bytes_t datagram, uint32_t now);
size_t torpor_oscore_client_input(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                                  message_t *response, uint8_t *datagram, size_t len);
int torpor_oscore_server_output(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                                message_t *response, size_t len);
size_t torpor_oscore_server_input(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                                  message_t *request, uint8_t *datagram, size_t len, uint32_t now);
