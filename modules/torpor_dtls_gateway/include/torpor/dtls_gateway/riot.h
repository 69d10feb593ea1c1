/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_dtls_gateway
 * @{
 *
 * @file
 * @brief       The gateway on a RIOT border router
 *
 * It starts by itself, and takes every 6LoWPAN interface for the inside. Its policy comes from a
 * database in the store, or from an access-control server; the last one set survives a reboot.
 *
 * One thread at a time may call, and no interrupt handler.
 */

#include "net/sock/udp.h"
#include "torpor/dtls_access/link.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Sensors in the policy */
#ifndef CONFIG_TORPOR_DTLS_GATEWAY_SENSORS
#  define CONFIG_TORPOR_DTLS_GATEWAY_SENSORS 16
#endif

/** Handshakes under way */
#ifndef CONFIG_TORPOR_DTLS_GATEWAY_HANDSHAKES
#  define CONFIG_TORPOR_DTLS_GATEWAY_HANDSHAKES 3
#endif

/** Sessions */
#ifndef CONFIG_TORPOR_DTLS_GATEWAY_SESSIONS
#  define CONFIG_TORPOR_DTLS_GATEWAY_SESSIONS 16
#endif

/** Bytes of the database or the grant */
#ifndef CONFIG_TORPOR_DTLS_GATEWAY_POLICY_SIZE
#  define CONFIG_TORPOR_DTLS_GATEWAY_POLICY_SIZE 12288
#endif

/**
 * @brief   Store an access-control database, and work from it
 *
 * @retval  0           stored; the log says whether it could be loaded
 * @retval  -EBADMSG    it is not a database; nothing changed
 * @retval  -EFBIG      it is larger than @ref CONFIG_TORPOR_DTLS_GATEWAY_POLICY_SIZE
 * @retval  <0          the store's error; the gateway refuses all DTLS until this succeeds
 */
int torpor_dtls_gateway_use_database(const void *database, size_t len);

/**
 * @brief   Work from the grants of an access-control server; a stored database is erased
 *
 * @retval  0           stored
 * @retval  <0          the store's error
 */
int torpor_dtls_gateway_use_server(const sock_udp_ep_t *server,
                                   const torpor_dtls_credential_t *credential);

#ifdef __cplusplus
}
#endif

/** @} */
