/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_sensor_tcp Sensor: CoAP over TCP
 * @ingroup     torpor_sensor
 * @brief       Publishes over TCP (RFC 8323), for networks that block UDP
 *
 * Selecting the module is all that an application does. The functions here frame the messages,
 * which nanocoap cannot. They keep no state, so any thread may call; all members are public.
 * @{
 *
 * @file
 */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** How long one attempt at an exchange may take, connecting included */
#ifndef CONFIG_TORPOR_SENSOR_TCP_TIMEOUT_MS
#  define CONFIG_TORPOR_SENSOR_TCP_TIMEOUT_MS 20000
#endif

/** Bytes in the largest message that the sensor takes, which it tells the broker */
#ifndef CONFIG_TORPOR_SENSOR_TCP_MESSAGE_MAX
#  define CONFIG_TORPOR_SENSOR_TCP_MESSAGE_MAX 512
#endif

/** Most bytes before a message's token */
#define TORPOR_FRAME_HEADER_MAX 6

/** What comes before the token */
typedef struct {
    uint8_t code;      /**< the message's code */
    uint8_t token_len; /**< bytes in its token */
    uint16_t len;      /**< bytes of options and payload after the token */
} torpor_frame_header_t;

/** Write a header; returns its length */
size_t torpor_frame_put(uint8_t out[TORPOR_FRAME_HEADER_MAX], const torpor_frame_header_t *header);

/** The length of the header that starts with the byte @p first */
size_t torpor_frame_header_size(uint8_t first);

/**
 * @brief   Read a header, all of which must be in @p bytes
 *
 * @retval  0           done
 * @retval  -EBADMSG    the token is longer than 8 bytes
 * @retval  -EMSGSIZE   the whole message is longer than @p message_max
 */
int torpor_frame_get(torpor_frame_header_t *header, const uint8_t *bytes, uint16_t message_max);

#ifdef __cplusplus
}
#endif

/** @} */
