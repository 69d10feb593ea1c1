/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The broker's requests. They call down to its state. */

#include "state.h"

/* A request being answered */
typedef struct {
    torpor_broker_t *broker;
    torpor_exchange_t exchange;
    record_t record;        /* of the slot that it is about */
    torpor_template_t form; /* of the topic that it is about */
    uint8_t place;          /* of that topic */
    bool vouched;     /* it was fresh and signed, so it cannot be replayed for amplification */
    bool repeatable;  /* its resource recognises a retransmission itself */
    bool doubted;     /* a verified address would get a better answer */
    bool fleeting;    /* the body may change before its next block */
    size_t allowance; /* the most bytes that may go to an unverified peer */
} call_t;

static inline torpor_broker_slot_t *slot_of(const call_t *call)
{
    return &call->broker->config->slots[call->record.slot];
}

static inline void add_observe_number(torpor_broker_t *broker, torpor_coap_t *message)
{
    torpor_coap_add_uint(message, TORPOR_COAP_OBSERVE, ++broker->observe_number & 0xffffff);
}

#define AMPLIFICATION 3

/* What the shelves hold */
enum {
    KEPT_ANSWER,
    KEPT_UPLOAD,
    KEPT_PAGE,
    KEPT_REQUEST,
    KEPT_ENVELOPE,
    KEPT_READING
};

#include "hosted.h"

/* answer.c: the ways to end a call */

void torpor_call_start(call_t *call, torpor_broker_t *broker, torpor_coap_t *response,
                       uint32_t block2);
/* Returns false, like the checks that call it. */
bool torpor_call_refuse(call_t *call, uint8_t code, const char *why);
/* Refuses a signed message, and says so in the log. */
bool torpor_call_reject(call_t *call, const uint8_t *identity, uint8_t code, const char *why);
/* Refuses unless `result`, from the storage, is a success. Returns whether it is. */
bool torpor_call_stored(call_t *call, int result);
/* Refuses unless the request has this method, or this content format or none. */
bool torpor_call_method(call_t *call, uint8_t method);
bool torpor_call_format(call_t *call, uint32_t format);
/* Starts a 2.05 answer; false if the request accepts only another format. */
bool torpor_call_content(call_t *call, uint32_t format);
void torpor_call_put_cbor(call_t *call, const torpor_cbor_writer_t *writer);
/* Answers the sensor's message numbered `counter`, with a MAC. */
void torpor_call_reply(call_t *call, uint8_t code, torpor_reply_t *reply, uint64_t counter);
/* The interval of the topic that has this `latest` publication; `idle` is how much of it has passed. */
uint32_t torpor_call_interval(const call_t *call, const torpor_publication_t *latest,
                              int64_t *idle);
/* Refuses a payload that is longer than `limit`. */
bool torpor_call_fits(call_t *call, size_t len, size_t limit);
/* Names what is kept for the call's peer and target. */
torpor_shelf_key_t torpor_call_key(const call_t *call, unsigned kind);
/* Selects the first topic from `index` on that is not deleted. */
bool torpor_call_next_topic(call_t *call, size_t *index);
/* Loads the properties of the call's topic, with their defaults. */
int torpor_properties_load(call_t *call, properties_t *properties);

/* guard.c */

/* Counts a signature check against the rate limits, or refuses the call. */
bool torpor_call_may_verify(call_t *call);
bool torpor_call_echoes(const call_t *call);
void torpor_call_challenge(call_t *call);
void torpor_broker_trust(torpor_broker_t *broker, const torpor_endpoint_t *endpoint);
/* Refuses a call for want of a verified address. */
void torpor_call_doubt(call_t *call);
/* Whether the peer's address is known not to be spoofed. */
bool torpor_call_verified(call_t *call);
/* Searching a large table is work that only a verified peer may ask for; others are challenged. */
bool torpor_call_may_scan(call_t *call);
void torpor_call_limit_answer(call_t *call);

/* proof.c */

/* Holds the request and pings its sender. False if the request must be answered now. */
bool torpor_proof_start(torpor_broker_t *broker, const torpor_broker_peer_t *peer,
                        const torpor_coap_t *request);
/* Takes an ACK or a reset; returns whether that has verified the address. */
bool torpor_proof_take(torpor_broker_t *broker, const torpor_endpoint_t *from, uint16_t id);
/* Takes a held request off the shelf; false if there is none. */
bool torpor_proof_release(torpor_broker_t *broker, const torpor_endpoint_t *from,
                          torpor_coap_t *request);
/* Pings again; returns the milliseconds until it has more to do. */
uint32_t torpor_proof_poll(torpor_broker_t *broker);

/* The resources, each in the file of its name */

void torpor_links_well_known(call_t *call);
void torpor_links_collection(call_t *call);
void torpor_register_handle(call_t *call);
void torpor_update_by_alias(call_t *call);
void torpor_update_on_topic(call_t *call);
uint32_t torpor_alias_parse(torpor_bytes_t alias);
torpor_bytes_t torpor_alias_text(char alias[TORPOR_ALIAS_MAX], uint32_t slot);
void torpor_data_get(call_t *call);
/* Writes the answer to a GET on a topic's data; `format` is that of a plain topic. */
void torpor_data_answer(call_t *call, uint32_t slot, uint8_t place, uint32_t format);
/* Acts on the request's Observe option, if the answer is 2.05. */
void torpor_data_observe(call_t *call, uint32_t slot, const properties_t *properties);
void torpor_data_key(call_t *call, torpor_bytes_t number);
void torpor_pages_latest(call_t *call);
void torpor_pages_log(call_t *call, uint32_t slot);
void torpor_pages_newest(call_t *call);
void torpor_topics_create(call_t *call);
void torpor_topics_handle(call_t *call);
void torpor_topics_change_data(call_t *call);
/* Whether the call's topic has all the properties in the request's payload. */
bool torpor_topics_match(call_t *call);
void torpor_topics_expire(torpor_broker_t *broker);
void torpor_commands_handle(call_t *call, torpor_bytes_t counter);
/* The oldest waiting command of the call's sensor, in the scratch buffer; or empty. */
torpor_bytes_t torpor_commands_waiting(call_t *call);
/* Returns how many wait, or the storage's error. Uses the scratch buffer. */
int torpor_commands_count(call_t *call);
int torpor_commands_take_receipt(call_t *call, const torpor_cose_t *receipt, torpor_bytes_t object);
/* Verifies what the controller signed into the block buffer. Returns its length, or refuses the call. */
int torpor_commands_verify_grant(call_t *call, const torpor_cose_t *grant);
/* Drops the waiting commands. Receipts stay. */
int torpor_commands_clear(call_t *call);

/* envelopes.c */

/* Keeps an envelope in RAM, unchecked, for the registration that follows it. */
void torpor_envelope_hold(call_t *call, const torpor_cose_t *envelope, torpor_bytes_t object);
/* Verifies the one with this counter into the block buffer. Returns its length, or refuses the call. */
int torpor_envelope_check(call_t *call, uint64_t counter);
/* Stores that envelope or, with a `len` of 0, deletes the stored one. */
int torpor_envelope_store(call_t *call, size_t len);
void torpor_envelope_get(call_t *call);

/* grants.c */

void torpor_grants_handle(call_t *call, torpor_bytes_t reader);

/* notify.c */

void torpor_notify_checks(torpor_broker_t *broker);
/* Commits, then notifies. */
void torpor_broker_flush(torpor_broker_t *broker);

/* route.c */

void torpor_route(call_t *call);

/* request.c: checks the request, joins its blocks, routes it and cuts the answer */

void torpor_request_answer(call_t *call, torpor_coap_t *request);
