/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_oscore_riot OSCORE on RIOT
 * @ingroup     torpor_oscore
 * @brief       The one filter under gcoap and nanocoap_sock, on the system store
 *
 * The module alone protects all that these two send and receive over UDP. With
 * `torpor_oscore_optional`, plain requests are served too, and each resource decides for itself.
 * They cannot observe, unless `torpor_oscore_plain_observers` is used, which under gcoap opens the
 * notifications of every resource to everyone.
 * Any thread may call, but no interrupt.
 * @{
 *
 * @file
 */

#include "net/sock/udp.h"
#include "torpor/oscore.h"

#ifdef __cplusplus
extern "C" {
#else
/* RIOT's header does not compile as C++, so handlers are written in C. */
#  include "net/nanocoap.h"

/**
 * @brief   In a resource's handler, before the response is begun: who is asking
 *
 * @return  the peer's name, which lasts as long as its context; NULL if the request was not protected
 */
const char *torpor_oscore_who(const coap_pkt_t *request, const coap_request_ctx_t *context);
#endif

/** Lock the filter. NULL if the store or its records are unusable; it is locked even then. */
torpor_oscore_t *torpor_oscore_acquire(void);

/** Unlock the filter */
void torpor_oscore_release(void);

/** Turn a socket's endpoint into the core's */
void torpor_oscore_endpoint(torpor_endpoint_t *endpoint, const sock_udp_ep_t *from);

/**
 * @name    For shell commands; these need `shell_cmd_torpor_oscore`
 * @{
 */
/** Read a @p name, and an @p address unless it is NULL or `-`. Gives NULL, or what is wrong. */
const char *torpor_oscore_parse_peer(torpor_oscore_peer_t *peer, const char *name,
                                     const char *address);
/** Turn @p word into its bytes, in place; `-` has none. False if it is not hex. */
bool torpor_oscore_parse_hex(torpor_bytes_t *bytes, char *word);
/** Print a name and an address, without ending the line */
void torpor_oscore_print_peer(const torpor_oscore_peer_t *peer);
/** Print a space and @p len bytes in hex, or `-` for none */
void torpor_oscore_print_hex(const uint8_t *bytes, size_t len);
/** Print `ok` if @p problem is NULL, else `error:` and that; gives the command's status */
int torpor_oscore_print_result(const char *problem);
/** @} */

#ifdef __cplusplus
}
#endif

/** @} */
