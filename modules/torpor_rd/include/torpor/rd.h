/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_rd Resource directory
 * @ingroup     torpor
 * @brief       A resource directory (RFC 9176) beside the broker
 *
 * This is the portable core; doc/spec/directory.md has its routes. The broker's sensors appear in
 * it without taking room. Put @ref torpor_rd_open's result in the broker's configuration, pass
 * responses that reach the broker's socket to @ref torpor_rd_response, and call
 * @ref torpor_rd_poll about once a second, all from the thread that has the broker.
 * @{
 *
 * @file
 */

#include "torpor/broker.h"
#include "torpor/rd/links.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_RD_BASE_SIZE  96 /**< room for a base URI and its NUL */
#define TORPOR_RD_NAME_MAX   63 /**< bytes in an endpoint's or a sector's name */
#define TORPOR_RD_OWNER_SIZE 16 /**< bytes that stand for a principal */

/** The size of @ref torpor_rd_config_t::text */
#define TORPOR_RD_TEXT_BYTES(registrations, fetches, text_size)                                    \
    (((size_t)(registrations) + (fetches) + 1) * (text_size))

/** Who made a registration */
typedef struct {
    torpor_endpoint_t endpoint;              /**< from where */
    uint8_t principal[TORPOR_RD_OWNER_SIZE]; /**< a hash of its name, if authenticated */
    bool authenticated;                      /**< it has a name */
    bool proven;                             /**< its address was not spoofed */
    bool is_operator;                        /**< it may change any registration */
} torpor_rd_owner_t;

/** Pings to the owner of a registration that another address has claimed */
typedef struct {
    void *link;     /**< by which the owner came */
    uint32_t since; /**< the second of the first ping */
    uint16_t id;    /**< of the pings */
    uint8_t state;  /**< private; 0 if the owner cannot be pinged */
} torpor_rd_contest_t;

/** A registration. The adapter supplies a zeroed table, and reads nothing in it. */
typedef struct {
    torpor_rd_list_t list;   /**< its parameters as a first link, then its links; empty if free */
    uint64_t expires;        /**< in ms */
    uint32_t lifetime;       /**< in seconds */
    uint32_t number;         /**< names its resource */
    torpor_rd_owner_t owner; /**< who may change it */
    bool explicit_base;      /**< its base is not its source address */
    torpor_rd_contest_t contest; /**< whether it may go to another address */
} torpor_rd_registration_t;

/** A simple registration whose links are being fetched. The adapter supplies a zeroed table. */
typedef struct {
    torpor_rd_registration_t draft;       /**< its parameters; the text received follows them */
    void *link;                           /**< as in @ref torpor_broker_peer_t */
    torpor_coap_pending_t pending;        /**< the last request */
    torpor_transfer_t transfer;           /**< the text so far */
    uint16_t credit;                      /**< bytes that may still be sent to the registrant */
    uint8_t token[TORPOR_COAP_TOKEN_MAX]; /**< random, so that the answer proves the address */
} torpor_rd_fetch_t;

/** How a directory is set up. It must outlive the directory. */
typedef struct {
    torpor_broker_t *broker;                 /**< its sensors, generator and way to send */
    torpor_rd_registration_t *registrations; /**< one for each registration */
    uint32_t registration_count;             /**< entries in registrations */
    uint32_t per_address;                    /**< most registrations from one address */
    torpor_rd_fetch_t *fetches;              /**< one for each simple registration in progress */
    uint32_t fetch_count;                    /**< entries in fetches */
    char *text;                              /**< @ref TORPOR_RD_TEXT_BYTES bytes */
    uint16_t text_size;                      /**< bytes for one registration */
    uint32_t read_rate; /**< optional: sensors' records read a second for unproven addresses */
    const char *base;   /**< optional: the broker's URI, if not the one that a client reached */
    /** Give the address at which @p peer reached the broker, and return the URI scheme it used */
    const char *(*reached)(const torpor_broker_peer_t *peer, torpor_endpoint_t *local);
} torpor_rd_config_t;

typedef torpor_bookmark_t torpor_rd_bookmark_t; /**< @deprecated its earlier name */

/** A directory; its members are its own. */
typedef struct {
    const torpor_rd_config_t *config; /**< its set-up */
    uint64_t next_expiry;             /**< nothing expires earlier, in ms */
    uint64_t busy_until;              /**< rate of reading, in µs */
    uint32_t version;                 /**< changes whenever a registration does */
    uint32_t end;                     /**< no registration from here on was ever used */
    torpor_bookmark_t bookmarks[TORPOR_BOOKMARKS]; /**< most recent first */
    char location[8 + 1];                          /**< of the response, in hex */
} torpor_rd_t;

/** Start an empty directory, and return it as the broker's service. The broker may open later. */
torpor_broker_service_t torpor_rd_open(torpor_rd_t *rd, const torpor_rd_config_t *config);

/** Take a response or a reset that came to the broker's socket; returns whether the directory awaited it */
bool torpor_rd_response(torpor_rd_t *rd, const torpor_endpoint_t *from,
                        const torpor_coap_t *response, torpor_now_t now);

/** Send what simple registrations need; call it after each request too */
void torpor_rd_poll(torpor_rd_t *rd, torpor_now_t now);

/** Give up the fetches in progress; call it before the broker closes */
void torpor_rd_close(torpor_rd_t *rd);

/** Write the URI of @p endpoint, such as `coap://[2001:db8::1]:61616` */
void torpor_rd_base_of(char base[TORPOR_RD_BASE_SIZE], const char *scheme,
                       const torpor_endpoint_t *endpoint);

/** Whether @p base is a URI with a scheme and a host, no query or fragment, and short enough */
bool torpor_rd_base_valid(const char *base);

#ifdef __cplusplus
}
#endif

/** @} */
