/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* What the files of the gateway's core share. Each calls only those that are listed before it, and
 * filter.c and gateway.c call them all. */

#include "torpor/dtls_gateway.h"
#include "torpor/dtls_gateway/packet.h"

#define MS_PER_SECOND ((uint64_t)TORPOR_MS_PER_SECOND)

enum {
    JOB_UNUSED,
    JOB_HANDSHAKE, /* with the peer */
    JOB_QUEUED,    /* behind another hand-over to the same sensor */
    JOB_HELLO,     /* waiting for the challenge */
    JOB_INSTALL,   /* waiting for the acknowledgement */
};

enum {
    FLOW_UNUSED,
    FLOW_OPEN,
    FLOW_CLOSING, /* the sensor sent an alert */
    FLOW_CUT,     /* the grant no longer allows it */
    FLOW_OWN,     /* not handed over: the sensor did the handshake, on a port that is not guarded */
};

enum {
    ALERT_NONE = 0,
    ALERT_HANDSHAKE_FAILURE = 40,
    ALERT_ACCESS_DENIED = 49,
    ALERT_INTERNAL_ERROR = 80,
};

/* output.c */
void torpor_dtls_emit(torpor_dtls_gateway_t *gateway, torpor_dtls_side_t side,
                      const torpor_dtls_route_t *route, const void *data, size_t len);
void torpor_dtls_log(torpor_dtls_gateway_t *gateway, const char *what,
                     const torpor_dtls_route_t *route, const char *detail);

/* limits.c */
/* For events that anyone can cause at will: a flood of them is not logged in full. */
void torpor_dtls_log_sparingly(torpor_dtls_gateway_t *gateway, const char *what,
                               const torpor_dtls_route_t *route, const char *detail);
/* Each counts one event, unless that would exceed the limit. */
bool torpor_dtls_admit_peer(torpor_dtls_gateway_t *gateway, const torpor_dtls_route_t *route);
bool torpor_dtls_admit_handover(torpor_dtls_gateway_t *gateway, torpor_dtls_ward_t *ward);
bool torpor_dtls_admit_datagram(torpor_dtls_gateway_t *gateway, torpor_dtls_ward_t *ward,
                                const torpor_dtls_route_t *route);

/* wards.c */
torpor_dtls_ward_t *torpor_dtls_ward_find(torpor_dtls_gateway_t *gateway,
                                          const uint8_t address[16]);
void torpor_dtls_ward_confirm(torpor_dtls_gateway_t *gateway, torpor_dtls_ward_t *ward,
                              const torpor_dtls_route_t *route);
/* False if there is no room for them all */
bool torpor_dtls_wards_adopt(torpor_dtls_gateway_t *gateway, torpor_dtls_list_t sensors);

/* flows.c */
torpor_dtls_flow_t *torpor_dtls_flow_find(torpor_dtls_gateway_t *gateway,
                                          const torpor_dtls_route_t *route);
void torpor_dtls_flow_open(torpor_dtls_job_t *job, uint32_t generation);
void torpor_dtls_flow_open_own(torpor_dtls_gateway_t *gateway, const torpor_dtls_route_t *route);
void torpor_dtls_flow_touch(torpor_dtls_gateway_t *gateway, torpor_dtls_flow_t *flow,
                            uint8_t state);
void torpor_dtls_flow_end(torpor_dtls_gateway_t *gateway, torpor_dtls_flow_t *flow,
                          const char *cause);
/* Cuts off the flows that the grant does not allow; without a grant, all of them for `cause`. */
void torpor_dtls_flows_review(torpor_dtls_gateway_t *gateway, const char *cause);
uint64_t torpor_dtls_flows_poll(torpor_dtls_gateway_t *gateway);

/* jobs.c */
torpor_dtls_job_t *torpor_dtls_job_find(torpor_dtls_gateway_t *gateway,
                                        const torpor_dtls_route_t *route);
torpor_dtls_job_t *torpor_dtls_job_new(torpor_dtls_gateway_t *gateway,
                                       const torpor_dtls_route_t *route, uint8_t action);
void torpor_dtls_job_end(torpor_dtls_job_t *job);
void torpor_dtls_job_refuse(torpor_dtls_job_t *job, uint8_t alert, const char *cause);

/* handover.c */
void torpor_dtls_handover_queue(torpor_dtls_job_t *job);
/* Has a sensor forget its session on `route`; false if the gateway is too busy for that now. */
bool torpor_dtls_handover_close(torpor_dtls_gateway_t *gateway, const torpor_dtls_route_t *route);
void torpor_dtls_handover_receive(torpor_dtls_job_t *job, torpor_bytes_t message);
void torpor_dtls_handover_poll(torpor_dtls_job_t *job);

/* handshake.c */
void torpor_dtls_handshake_accept(torpor_dtls_gateway_t *gateway, torpor_dtls_ward_t *ward,
                                  const torpor_dtls_route_t *route, torpor_bytes_t hello,
                                  const uint8_t *random);
void torpor_dtls_handshake_connect(torpor_dtls_gateway_t *gateway, torpor_dtls_ward_t *ward,
                                   const torpor_dtls_route_t *route);
void torpor_dtls_handshake_step(torpor_dtls_job_t *job, torpor_bytes_t datagram);

static inline uint64_t earlier(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}
