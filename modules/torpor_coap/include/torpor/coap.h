/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_coap CoAP messages as plain data
 * @ingroup     torpor
 * @brief       What the cores exchange with nanocoap or libcoap
 *
 * This is no codec: an adapter turns a @ref torpor_coap_t into its library's message and back.
 * All members are public. Nothing here keeps state of its own, so any thread may call.
 * @{
 *
 * @file
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "torpor/cbor.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_COAP_OPTIONS_MAX     16         /**< options in one message */
#define TORPOR_COAP_TOKEN_MAX       8          /**< bytes in a token */
#define TORPOR_COAP_ABSENT          UINT32_MAX /**< the value of a missing integer option */
#define TORPOR_COAP_NO_RESPONSE_ALL 26         /**< No-Response value that suppresses every class */

/** The code written `class.detail` */
#define TORPOR_COAP_CODE(class, detail) ((class) << 5 | (detail))

/** Message types */
enum {
    TORPOR_COAP_CON,
    TORPOR_COAP_NON,
    TORPOR_COAP_ACK,
    TORPOR_COAP_RST
};

/** Request and response codes */
enum {
    TORPOR_COAP_EMPTY = 0,
    TORPOR_COAP_GET = 1,
    TORPOR_COAP_POST = 2,
    TORPOR_COAP_PUT = 3,
    TORPOR_COAP_DELETE = 4,
    TORPOR_COAP_FETCH = 5,
    TORPOR_COAP_IPATCH = 7,
    TORPOR_COAP_CREATED = TORPOR_COAP_CODE(2, 1),
    TORPOR_COAP_DELETED = TORPOR_COAP_CODE(2, 2),
    TORPOR_COAP_CHANGED = TORPOR_COAP_CODE(2, 4),
    TORPOR_COAP_CONTENT = TORPOR_COAP_CODE(2, 5),
    TORPOR_COAP_CONTINUE = TORPOR_COAP_CODE(2, 31),
    TORPOR_COAP_BAD_REQUEST = TORPOR_COAP_CODE(4, 0),
    TORPOR_COAP_UNAUTHORIZED = TORPOR_COAP_CODE(4, 1),
    TORPOR_COAP_BAD_OPTION = TORPOR_COAP_CODE(4, 2),
    TORPOR_COAP_FORBIDDEN = TORPOR_COAP_CODE(4, 3),
    TORPOR_COAP_NOT_FOUND = TORPOR_COAP_CODE(4, 4),
    TORPOR_COAP_BAD_METHOD = TORPOR_COAP_CODE(4, 5),
    TORPOR_COAP_NOT_ACCEPTABLE = TORPOR_COAP_CODE(4, 6),
    TORPOR_COAP_INCOMPLETE = TORPOR_COAP_CODE(4, 8),
    TORPOR_COAP_CONFLICT = TORPOR_COAP_CODE(4, 9),
    TORPOR_COAP_PRECONDITION_FAILED = TORPOR_COAP_CODE(4, 12),
    TORPOR_COAP_TOO_LARGE = TORPOR_COAP_CODE(4, 13),
    TORPOR_COAP_BAD_FORMAT = TORPOR_COAP_CODE(4, 15),
    TORPOR_COAP_TOO_MANY_REQUESTS = TORPOR_COAP_CODE(4, 29),
    TORPOR_COAP_SERVER_ERROR = TORPOR_COAP_CODE(5, 0),
    TORPOR_COAP_UNAVAILABLE = TORPOR_COAP_CODE(5, 3),
};

/** Option numbers */
enum {
    TORPOR_COAP_URI_HOST = 3,
    TORPOR_COAP_ETAG = 4,
    TORPOR_COAP_OBSERVE = 6,
    TORPOR_COAP_URI_PORT = 7,
    TORPOR_COAP_LOCATION_PATH = 8,
    TORPOR_COAP_URI_PATH = 11,
    TORPOR_COAP_FORMAT = 12,
    TORPOR_COAP_MAX_AGE = 14,
    TORPOR_COAP_URI_QUERY = 15,
    TORPOR_COAP_ACCEPT = 17,
    TORPOR_COAP_BLOCK2 = 23,
    TORPOR_COAP_BLOCK1 = 27,
    TORPOR_COAP_SIZE1 = 60,
    TORPOR_COAP_ECHO = 252,
    TORPOR_COAP_NO_RESPONSE = 258,
    TORPOR_COAP_REQUEST_TAG = 292,
};

/** Content formats */
enum {
    TORPOR_FORMAT_TEXT = 0,
    TORPOR_FORMAT_COSE_SIGN1 = 18,
    TORPOR_FORMAT_LINKS = 40,
    TORPOR_FORMAT_JSON = 50,
    TORPOR_FORMAT_CBOR = 60,
    TORPOR_FORMAT_COSE_KEY = 101,
    TORPOR_FORMAT_SENML_CBOR = 112,
    TORPOR_FORMAT_PUBSUB = 606,
};

/** One option; read it with @ref torpor_coap_value */
typedef struct {
    uint16_t number; /**< option number */
    uint16_t len;    /**< length of the value */
    union {
        uint8_t held[4];     /**< a value of up to four bytes */
        const uint8_t *data; /**< a longer one */
    } value;                 /**< the value */
} torpor_coap_option_t;

/** A request or a response. It points into buffers that its maker keeps. */
typedef struct {
    uint8_t code;                         /**< method or response code */
    bool confirmable;                     /**< CON rather than NON */
    uint8_t token_len;                    /**< bytes in token */
    uint8_t option_count;                 /**< entries in options */
    uint8_t token[TORPOR_COAP_TOKEN_MAX]; /**< the token */
    uint16_t id;                          /**< the Message ID */
    bool numbered;                        /**< `id` is set, as in what came in a datagram */
    uint8_t reply;                        /**< the type of an ACK or a reset, else 0 */
    torpor_bytes_t payload;               /**< the payload */
    torpor_coap_option_t options[TORPOR_COAP_OPTIONS_MAX]; /**< in rising order of number */
} torpor_coap_t;

/** A client's way to its server */
typedef struct {
    /**
     * @brief   Send @p request and, unless @p response is NULL, wait for the response
     *
     * The request's token is sent as it is. The response stays valid until the next call.
     *
     * @retval  0           sent, and answered if an answer was wanted
     * @retval  -ETIMEDOUT  no response; any other negative errno counts the same
     */
    int (*exchange)(void *context, const torpor_coap_t *request, torpor_coap_t *response);
    void *context; /**< passed to exchange */
} torpor_coap_client_t;

/** Empty @p message and give it a code */
void torpor_coap_init(torpor_coap_t *message, uint8_t code, bool confirmable);

/**
 * @brief   Add an option, in any order. A value longer than four bytes is not copied.
 *
 * @retval  0           added
 * @retval  -ENOBUFS    the message has too many options
 */
int torpor_coap_add(torpor_coap_t *message, uint16_t number, const void *value, size_t len);

/** Add an integer option; returns as @ref torpor_coap_add */
int torpor_coap_add_uint(torpor_coap_t *message, uint16_t number, uint32_t value);

/** Add an option for each part of a @p path such as `ps/reg`; returns as @ref torpor_coap_add */
int torpor_coap_add_path(torpor_coap_t *message, uint16_t number, const char *path);

/** The value of @p option */
torpor_bytes_t torpor_coap_value(const torpor_coap_option_t *option);

/** The value of the @p index th option with that number; its `data` is NULL if there is none */
torpor_bytes_t torpor_coap_get(const torpor_coap_t *message, uint16_t number, unsigned index);

/** The value of an integer option, or @ref TORPOR_COAP_ABSENT */
uint32_t torpor_coap_get_uint(const torpor_coap_t *message, uint16_t number);

/** What follows `name=` in the Uri-Query options; its `data` is NULL if there is none */
torpor_bytes_t torpor_coap_query(const torpor_coap_t *message, const char *name);

/** Read a whole number in a path or a query; false if @p text is none, or too large */
bool torpor_coap_decimal(uint64_t *value, torpor_bytes_t text);

/** Go on with a @p hash that tells contents apart, but not against an attacker (FNV-1a; stored) */
uint32_t torpor_coap_hash(uint32_t hash, const void *data, size_t len);

/** The same over the method, the path, the query and the Request-Tag of @p request */
uint32_t torpor_coap_hash_target(uint32_t hash, const torpor_coap_t *request);

/** The bytes that @p message takes in a UDP datagram */
size_t torpor_coap_size(const torpor_coap_t *message);

/** Whether the No-Response option of @p request asks not to be sent @p code */
bool torpor_coap_suppresses(const torpor_coap_t *request, uint8_t code);

#ifdef __cplusplus
}
#endif

/** @} */
