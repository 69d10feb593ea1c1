/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_update Firmware update
 * @ingroup     torpor
 * @brief       The command `update`, which gives a manifest's URL to RIOT's SUIT
 *
 * Both calls register with @ref torpor_sensor_node, so an application only lists the module. One
 * thread at a time may make them. The download happens inside the command, which lets the receipt tell the outcome.
 * @{
 *
 * @file
 */

#include "torpor/sensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Seconds after which an unfinished update is ended by a restart, to spare the battery */
#ifndef CONFIG_TORPOR_UPDATE_SECONDS_MAX
#  define CONFIG_TORPOR_UPDATE_SECONDS_MAX 1800
#endif

/** Starts that a new firmware gets to reach its broker, before the old firmware returns */
#ifndef CONFIG_TORPOR_UPDATE_TRIAL_STARTS
#  define CONFIG_TORPOR_UPDATE_TRIAL_STARTS 4
#endif

/** Seconds after which a new firmware that has not reached its broker is restarted */
#ifndef CONFIG_TORPOR_UPDATE_TRIAL_SECONDS
#  define CONFIG_TORPOR_UPDATE_TRIAL_SECONDS 900
#endif

/** Bytes in the largest manifest, as for RIOT's own worker */
#ifndef CONFIG_TORPOR_UPDATE_MANIFEST_MAX
#  define CONFIG_TORPOR_UPDATE_MANIFEST_MAX 640
#endif

/** Why nothing was installed; a receipt carries these beside @ref torpor_command_result_t */
enum {
    TORPOR_UPDATE_NO_MANIFEST = 16, /**< the manifest could not be downloaded */
    TORPOR_UPDATE_UNTRUSTED,        /**< no key in the firmware has signed it */
    TORPOR_UPDATE_NOT_NEWER,        /**< its sequence number is not above the installed one */
    TORPOR_UPDATE_OTHER_DEVICE,     /**< it is for another vendor, class or slot */
    TORPOR_UPDATE_NO_IMAGE,         /**< the image could not be downloaded and written whole */
    TORPOR_UPDATE_WRONG_IMAGE,      /**< the image is not the one that the manifest describes */
    TORPOR_UPDATE_BUSY,             /**< another update is running or awaits the restart */
};

/**
 * @brief   Download, check and install; a @ref torpor_command_t::run whose argument is the URL
 *
 * It blocks for the whole download, and feeds the watchdog meanwhile.
 *
 * @retval  TORPOR_COMMAND_DONE         the next start runs the new image
 * @retval  TORPOR_COMMAND_BAD_ARGUMENT no `coap://` URL, or one of more than 127 bytes
 * @retval  TORPOR_COMMAND_FAILED       SUIT cannot follow the manifest, or its storage failed
 * @return  otherwise a `TORPOR_UPDATE_` value
 */
torpor_command_result_t torpor_update_command(void *context, torpor_cbor_reader_t *argument);

/** Restart if an image has been installed. Call it once the receipt has had its chance to go out. */
void torpor_update_restart_if_installed(void);

#ifdef __cplusplus
}
#endif

/** @} */
