/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_dtls_gateway Delegated DTLS: the gateway
 * @ingroup     torpor
 * @brief       Does the certificate handshake in a sensor's name, then hands the session over
 *
 * A router shows the gateway each IPv6 packet that crosses between the Internet and the sensors,
 * and forwards it untouched if told to. The gateway makes packets of its own too: to a peer they
 * bear the sensor's address, and to a sensor the peer's.
 *
 * Of a gateway, `ward_count` may be read, and the other members are private. One thread at a time
 * may use it.
 * @{
 *
 * @file
 */

#include "torpor/dtls_gateway/tls.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_DTLS_PACKET_MAX  1280 /**< largest packet that the gateway makes */
#define TORPOR_DTLS_FLIGHT_MAX  96   /**< ChangeCipherSpec and Finished */
#define TORPOR_DTLS_RANDOM_SIZE 32   /**< the random of a ClientHello */

/** The sides of the router */
typedef enum {
    TORPOR_DTLS_OUTSIDE, /**< the Internet */
    TORPOR_DTLS_INSIDE,  /**< the sensors */
} torpor_dtls_side_t;

/** A limit on how often something happens */
typedef struct {
    uint32_t per_minute; /**< in the long run; at least 1 */
    uint32_t burst;      /**< at once; at least 1 */
} torpor_dtls_rate_t;

/** Limits. A peer is a /64. */
typedef struct {
    torpor_dtls_rate_t peer_handshakes;   /**< begun by one peer, once it has returned a cookie */
    torpor_dtls_rate_t sensor_handshakes; /**< handed to one sensor, or asked for by it */
    torpor_dtls_rate_t peer_datagrams;    /**< from one peer to one sensor */
    torpor_dtls_rate_t sensor_datagrams;  /**< from all peers to one sensor */
    uint32_t idle_sec;                    /**< silence after which a session is forgotten */
} torpor_dtls_limits_t;

/** The default limits */
#define TORPOR_DTLS_LIMITS_DEFAULT { { 120, 20 }, { 30, 10 }, { 600, 30 }, { 1800, 60 }, 86400 }

/** A line for the log */
typedef struct {
    const char *what;                 /**< established, refused, closed, dropped or ticket */
    const char *detail;               /**< the cause, or for a new session the peer's name */
    const torpor_dtls_route_t *route; /**< whom it concerns */
} torpor_dtls_event_t;

/** A sensor that the gateway guards; private */
typedef struct {
    torpor_dtls_entry_t entry; /**< from the grant */
    uint64_t handshakes;       /**< rate limit */
    uint64_t datagrams;        /**< rate limit */
    uint64_t push_at;          /**< when to bring it a ticket that it has not confirmed */
    uint32_t confirmed;        /**< the last generation that it confirmed */
    uint8_t pushes;            /**< attempts so far */
    bool listed;               /**< scratch, while a grant is loaded */
} torpor_dtls_ward_t;

/** The state of one peer's rate limit; private */
typedef struct {
    uint8_t prefix[8];  /**< the peer */
    uint8_t sensor[16]; /**< the sensor that it sends to; zero for its handshakes */
    uint64_t bucket;    /**< rate limit */
} torpor_dtls_meter_t;

/** What the gateway keeps of a connection. None of it is secret. Private. */
typedef struct {
    torpor_dtls_route_t route;               /**< its ends */
    uint8_t action;                          /**< the sensor's role */
    uint8_t flight_len;                      /**< bytes in flight */
    uint8_t flight[TORPOR_DTLS_FLIGHT_MAX];  /**< as a server: the last flight, as first sent */
    uint8_t random[TORPOR_DTLS_RANDOM_SIZE]; /**< tells a repeated ClientHello from a new one */
    char name[TORPOR_DTLS_NAME_MAX + 1];     /**< the peer's name that a rule allowed */
    uint8_t rights_len;                      /**< 0 if it may use every resource */
    uint8_t rights[TORPOR_DTLS_RIGHTS_MAX];  /**< otherwise, those that it may */
    torpor_dtls_chain_t *chain;              /**< checked again when the grant changes */
} torpor_dtls_connection_t;

/** A session that was handed over; private */
typedef struct {
    torpor_dtls_connection_t connection; /**< what it is */
    uint8_t state;                       /**< 0 while unused */
    uint32_t generation;                 /**< of the ticket that installed it */
    uint64_t expires;                    /**< unless a record passes */
} torpor_dtls_flow_t;

struct torpor_dtls_gateway;

/** A handshake and the hand-over that follows it; private */
typedef struct {
    uint64_t started;                    /**< when */
    uint64_t retry_at;                   /**< next transmission to the sensor */
    uint64_t next_sequence[2];           /**< first record number not yet used, by epoch */
    torpor_dtls_tls_t *tls;              /**< until the handshake is done */
    struct torpor_dtls_gateway *gateway; /**< its owner */
    torpor_dtls_connection_t connection; /**< what it will be */
    uint8_t stage;                       /**< 0 while unused */
    uint8_t tries;                       /**< transmissions in this stage */
    bool alerted;                        /**< the TLS library sent the peer an alert */
    torpor_dtls_install_t install;       /**< the only copy of the keys, sealed in place */
    torpor_dtls_binding_t binding;       /**< the install's associated data */
} torpor_dtls_job_t;

/** What the caller supplies. The tables start as zeros, and each has at least one place. */
typedef struct {
    torpor_dtls_ward_t *wards;   /**< one for each sensor */
    size_t ward_max;             /**< their number */
    torpor_dtls_job_t *jobs;     /**< one for each handshake under way */
    size_t job_max;              /**< their number */
    torpor_dtls_flow_t *flows;   /**< one for each session */
    size_t flow_max;             /**< their number */
    torpor_dtls_meter_t *meters; /**< two for each peer that is active */
    size_t meter_max;            /**< their number */
    torpor_dtls_limits_t limits; /**< rates */
    torpor_rng_t *rng;           /**< for handshakes and nonces */
    /** Sends an IPv6 packet toward @p side */
    void (*send)(void *context, torpor_dtls_side_t side, const uint8_t *packet, size_t len);
    /** Logs an event */
    void (*log)(void *context, const torpor_dtls_event_t *event);
    void *context; /**< passed to both */
} torpor_dtls_gateway_config_t;

/** A gateway. Fill `config` and zero the rest. */
typedef struct torpor_dtls_gateway {
    torpor_dtls_gateway_config_t config;    /**< the caller's */
    torpor_dtls_policy_t grant;             /**< in use while trust is set */
    torpor_dtls_trust_t *trust;             /**< NULL without a grant */
    size_t ward_count;                      /**< sensors in the last grant */
    uint64_t now;                           /**< milliseconds, as last told */
    uint64_t noise;                         /**< rate limit of log lines that anyone can cause */
    uint8_t packet[TORPOR_DTLS_PACKET_MAX]; /**< the packet being made */
} torpor_dtls_gateway_t;

/**
 * @brief   Start using a grant, whose bytes must last until the next load or suspension
 *
 * Handshakes under way are refused. Sessions that the new grant would not allow are cut off.
 *
 * @return  NULL, or why the grant is unusable; the gateway is then suspended
 */
const char *torpor_dtls_gateway_load(torpor_dtls_gateway_t *gateway, uint64_t now_ms,
                                     const void *grant, size_t len);

/** Which part of the grant in use is unusable, for a log; NULL if none */
const char *torpor_dtls_gateway_caveat(const torpor_dtls_gateway_t *gateway);

/** Cut off every session and refuse all DTLS until the next load. This frees all memory too. */
void torpor_dtls_gateway_suspend(torpor_dtls_gateway_t *gateway, const char *cause);

/** Whether to forward an IPv6 packet that came from @p side */
bool torpor_dtls_gateway_filter(torpor_dtls_gateway_t *gateway, uint64_t now_ms,
                                torpor_dtls_side_t side, const uint8_t *packet, size_t len);

/** Retransmit and expire; returns when to call again, unless a packet or a grant comes first */
uint64_t torpor_dtls_gateway_poll(torpor_dtls_gateway_t *gateway, uint64_t now_ms);

#ifdef __cplusplus
}
#endif

/** @} */
