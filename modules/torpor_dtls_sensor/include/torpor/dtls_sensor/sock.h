/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_dtls_sensor
 * @{
 *
 * @file
 * @brief       Delegated DTLS under RIOT's sock_dtls
 *
 * Once the sensor has its key, every DTLS socket takes sessions from the gateway, beside those
 * that it negotiates with a PSK. Applications use sock_dtls, nanocoap or gcoap as before.
 *
 * No interrupt handler may call. Any thread may, unless a function says otherwise.
 */

#include "net/sock/dtls.h"
#include "torpor/dtls_sensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @brief   Who is at the other end of a delegated session
 *
 * Call it from the socket's thread, such as in a CoAP handler.
 *
 * @return  the name in the peer's certificate, valid while the session lasts
 * @retval  NULL    there is no session with @p remote, or it came from a PSK handshake
 */
const char *torpor_dtls_peer_name(sock_dtls_t *sock, const sock_udp_ep_t *remote);

/**
 * @brief   Whether the gateway makes a new connection to @p remote, or tinydtls with a PSK
 *
 * Unless the application defines this function, a socket delegates if it has no PSK credential.
 */
bool torpor_dtls_delegates(sock_dtls_t *sock, const sock_udp_ep_t *remote);

/**
 * @brief   Put a new long-term key into the store, and use it; needs `torpor_dtls_sensor_store`
 *
 * Call it while no delegated session is open. Giving the stored key again changes nothing.
 *
 * @retval  0           done
 * @retval  -ENODEV     there is no store, or no entropy
 * @retval  <0          the store's error
 */
int torpor_dtls_provision(const uint8_t key[TORPOR_DTLS_KEY_SIZE]);

/**
 * @brief   Use a long-term key that the application keeps itself
 *
 * With `torpor_dtls_sensor_store` this happens at boot.
 *
 * @param[in] key           from `torpor dtls key`
 * @param[in] generation    the last that @p remember was given for this key, or 0
 * @param[in] remember      makes a generation survive a reboot; false if it could not
 *
 * @retval  0           done
 * @retval  <0          the generator's error; the sensor takes no sessions
 */
int torpor_dtls_start(const uint8_t key[TORPOR_DTLS_KEY_SIZE], uint32_t generation,
                      bool (*remember)(uint32_t generation));

#ifdef __cplusplus
}
#endif

/** @} */
