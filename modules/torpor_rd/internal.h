/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include <string.h>

#include "torpor/broker/access.h"
#include "torpor/rd.h"

#define TEXT(literal) { (const uint8_t *)(literal), sizeof(literal) - 1 }

#define SENSOR_TYPE "torpor.sensor"
#define URI_SIZE    (TORPOR_RD_BASE_SIZE + TORPOR_RD_REFERENCE_MAX)

/* Why a request is refused; a code of 0 means that it is not. */
typedef struct {
    uint8_t code;
    const char *why;
} refusal_t;

#define ACCEPTED           ((refusal_t){ 0, NULL })
#define REFUSED(code, why) ((refusal_t){ TORPOR_COAP_##code, why })

static inline char lower_case(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

/* What precedes the `=` of a query */
static inline torpor_bytes_t query_name(torpor_bytes_t query)
{
    return torpor_bytes_cut(&query, '=');
}

/* uri.c */

bool torpor_rd_uri_characters(torpor_bytes_t text);
/* Whether `reference` is a full URI or starts with one slash (RFC 9176, appendix C) */
bool torpor_rd_reference_valid(const char *reference);
/* `base` and `reference` must be valid. */
void torpor_rd_resolve(char uri[URI_SIZE], const char *base, const char *reference);

/* reserved.c */

/* Refuses a link, or a registration's parameters, that could be taken for a sensor's. */
refusal_t torpor_rd_check_reserved(const torpor_rd_link_t *link);

/* contest.c */

#define CONTEST_SECONDS 5

enum {
    UNPINGABLE,
    UNCONTESTED,
    PINGED,
    DEFENDED,
    ABANDONED
};

/* Pings the owner of `entry` for a client at another address. Refuses for as long as that takes. */
refusal_t torpor_rd_contest(const torpor_rd_t *rd, torpor_exchange_t *exchange,
                            torpor_rd_registration_t *entry);
/* Takes an ACK or a reset; returns whether it answers such a ping. */
bool torpor_rd_defend(const torpor_rd_t *rd, const torpor_endpoint_t *from, uint16_t id);

/* registration.c */

/* Starts a registration from the request's parameters. There is one draft at a time. */
refusal_t torpor_rd_draft(const torpor_rd_t *rd, const torpor_exchange_t *exchange,
                          torpor_rd_registration_t *draft);
/* Moves the draft's list to another buffer. */
void torpor_rd_move(torpor_rd_registration_t *draft, char *buffer);
refusal_t torpor_rd_add_links(torpor_rd_registration_t *draft, torpor_bytes_t text);
/* Finds the entry that the draft would take. */
refusal_t torpor_rd_place(const torpor_rd_t *rd, const torpor_rd_registration_t *draft,
                          torpor_rd_registration_t **entry);
/* As torpor_rd_place, but first contests a name that another address has. */
refusal_t torpor_rd_claim(const torpor_rd_t *rd, torpor_exchange_t *exchange,
                          const torpor_rd_registration_t *draft);
refusal_t torpor_rd_store(torpor_rd_t *rd, torpor_rd_registration_t *draft, torpor_now_t now);
/* Whether `peer` has proved the name with which the registration was made */
bool torpor_rd_made_by(const torpor_rd_registration_t *entry, const torpor_broker_peer_t *peer);
void torpor_rd_expire(torpor_rd_t *rd, torpor_now_t now);
bool torpor_rd_same_address(const torpor_endpoint_t *one, const torpor_endpoint_t *other);
void torpor_rd_location(char location[sizeof("ffffffff")], uint32_t number);
refusal_t torpor_rd_register(torpor_rd_t *rd, torpor_exchange_t *exchange);
refusal_t torpor_rd_change(torpor_rd_t *rd, torpor_exchange_t *exchange, torpor_bytes_t location);

/* simple.c */

refusal_t torpor_rd_register_simply(torpor_rd_t *rd, torpor_exchange_t *exchange);

/* lookup.c */

refusal_t torpor_rd_look_up(torpor_rd_t *rd, torpor_exchange_t *exchange, bool endpoints);

/* The text holds the draft, then the fetches, then the registrations. */
static inline char *text_buffer(const torpor_rd_t *rd, size_t index)
{
    return rd->config->text + index * rd->config->text_size;
}
