/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* What hook.c and terms.c share. */

#include "torpor/dtls_sensor/sock.h"

/* The lease of a delegated session, or NULL. */
const torpor_dtls_lease_t *torpor_dtls_hook_lease(dtls_context_t *ctx, const session_t *session);

/* Checks every request that this context decrypts from now on. Calls must not overlap. */
void torpor_dtls_terms_enforce(dtls_context_t *ctx);

/* Hours since 1970, or 0 if the time is unknown. */
uint32_t torpor_dtls_terms_hour(void);
