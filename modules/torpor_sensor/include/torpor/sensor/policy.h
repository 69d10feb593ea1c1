/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_sensor_policy When a topic reports
 * @ingroup     torpor_sensor
 * @brief       Urgent and irregular topics, and reporting on change
 *
 * These are plain data, which the application fills in. A policy of zeros describes a topic that is
 * published at each interval.
 * Any thread may read the members, and none may change them while the sensor is open.
 * @{
 *
 * @file
 */

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Attempts to register during a back-off that urgent readings may make in a row */
#ifndef CONFIG_TORPOR_SENSOR_URGENT_BURST
#  define CONFIG_TORPOR_SENSOR_URGENT_BURST 6
#endif

/** Seconds in which one such attempt is earned back */
#ifndef CONFIG_TORPOR_SENSOR_URGENT_SPACING
#  define CONFIG_TORPOR_SENSOR_URGENT_SPACING 300
#endif

/** Memory for reporting on change, 8 bytes each. A topic takes one, and one for each field. */
#ifndef CONFIG_TORPOR_SENSOR_LEVELS
#  define CONFIG_TORPOR_SENSOR_LEVELS 16
#endif

/** How far a number may move unreported. All is in units of 10^exponent. Zeros report any change. */
typedef struct {
    int8_t exponent; /**< the power of ten of the other members */
    uint32_t width;  /**< a move of this much from the last report is reported */
    int32_t low;     /**< crossing this limit is urgent; the limits count only if low < high */
    int32_t high;    /**< so is crossing this one */
} torpor_band_t;

/** When a topic reports */
typedef struct {
    bool urgent;    /**< all its readings are urgent; needs `torpor_sensor_events` */
    bool irregular; /**< it has no interval, and is never called silent; needs the same */
    bool on_change; /**< samples like the last report are dropped; needs `torpor_sensor_change` */
    uint32_t
        silence; /**< with on_change: report after this many seconds anyway; 0 makes it irregular */
    const torpor_band_t *bands; /**< with on_change, optional: one for each field */
} torpor_policy_t;

#ifdef __cplusplus
}
#endif

/** @} */
