/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* What coaps needs: the server's certificate, and the clients' keys and certificates. */

#include "options.h"
#include "torpor/linux/coap.h"

/* Ends the program if a file cannot be used. */
void credentials_load(coap_context_t *context, const options_t *options);

/* Call when a DTLS handshake has ended. */
void credentials_note_client(coap_session_t *session);

/* The name that the session's client has proved, or NULL. Valid until the next call. */
const char *credentials_principal(coap_session_t *session);

void credentials_wipe(void);
