/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The layout that policy.c reads and grant.c writes. */

#include "torpor/dtls_access.h"

#define DATABASE_LABEL   "torpor-dtls-access"
#define GRANT_LABEL      "torpor-dtls-grant"
#define DOCUMENT_VERSION 1
#define DOCUMENT_FIELDS  7
#define SENSOR_FIELDS    8
#define GATEWAY_FIELDS   4

/* A pattern is a name, `*`, or `*.` and a suffix. The case of ASCII letters does not count. */
bool torpor_dtls_name_matches(torpor_bytes_t pattern, torpor_bytes_t name);

/* The hours that a sensor's tickets last, or 0 for ever. */
uint32_t torpor_dtls_ticket_lifetime(const torpor_dtls_policy_t *policy,
                                     const torpor_dtls_entry_t *sensor);
