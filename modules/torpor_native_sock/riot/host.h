/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The host's sockets. Its headers and RIOT's disagree, so no file may see both. */

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Each returns a descriptor, a length, or a negative errno. An address has 4 or 16 bytes. */
int torpor_host_connect(const uint8_t *address, size_t size, uint16_t port, unsigned zone);
ssize_t torpor_host_send(int descriptor, const void *data, size_t len);
ssize_t torpor_host_receive(int descriptor, void *buf, size_t size);
void torpor_host_close(int descriptor);
