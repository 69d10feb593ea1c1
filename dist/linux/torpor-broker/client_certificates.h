/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* Clients that prove their name with a certificate from the --client-ca. */

#include <openssl/ssl.h>
#include <stdbool.h>

/* `path` may be NULL. Ends the program if the file cannot be used. */
void client_certificates_open(const char *path);

/* Makes a handshake ask for a certificate. A client without one goes on without a name. */
bool client_certificates_ask(SSL *ssl);

/* The name in the certificate that the client has proved, or NULL. Valid until the next call. */
const char *client_certificates_name(const SSL *ssl);

void client_certificates_close(void);
