/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/*
 * Diverts three calls that RIOT's sock_dtls makes into tinydtls. The preprocessor does it, so
 * link-time optimisation cannot undo it, and the hooks run in whatever thread uses the socket.
 */

#pragma GCC system_header
#include_next "sock_dtls_types.h"

/* A gcoap that keeps no place free would give up on a full table before it reached the hooks. */
#if defined(CONFIG_GCOAP_DTLS_MINIMUM_AVAILABLE_SESSIONS) && !defined(CONFIG_DSM_PEER_MAX)
#  if CONFIG_GCOAP_DTLS_MINIMUM_AVAILABLE_SESSIONS == 0
#    define CONFIG_DSM_PEER_MAX (DTLS_PEER_MAX + 1)
#  endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

int torpor_dtls_hook_handle_message(dtls_context_t *ctx, session_t *session, uint8 *msg, int len);
int torpor_dtls_hook_connect(dtls_context_t *ctx, const session_t *session);
dtls_peer_t *torpor_dtls_hook_get_peer(dtls_context_t *ctx, const session_t *session);

#define dtls_handle_message(...) torpor_dtls_hook_handle_message(__VA_ARGS__)
#define dtls_connect(...)        torpor_dtls_hook_connect(__VA_ARGS__)
#define dtls_get_peer(...)       torpor_dtls_hook_get_peer(__VA_ARGS__)

/* Should sock_dtls ever be compiled without this header, the firmware fails to link. */
#define sock_dtls_create torpor_dtls_hooked_sock_dtls_create
int sock_dtls_create(struct sock_dtls *sock, sock_udp_t *udp_sock, credman_tag_t tag,
                     unsigned version, unsigned role);

#ifdef __cplusplus
}
#endif
