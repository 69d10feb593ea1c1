/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/*
 * All of RIOT's calls to send, and to receive without a copy, end in these two. The preprocessor
 * diverts them, so link-time optimisation cannot undo it.
 */
#define sock_udp_sendv_aux    torpor_oscore_sock_sendv
#define sock_udp_recv_buf_aux torpor_oscore_sock_recv_buf

/* The linker asks for this. */
__attribute__((used)) const char TORPOR_DIVERTED = 1;
