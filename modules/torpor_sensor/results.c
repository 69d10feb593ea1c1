/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>

#include "internal.h"

const char *torpor_sensor_result_text(int result)
{
    if (WITH_CHANGE && (result == TORPOR_SENSOR_UNCHANGED || result == -ENOMEM)) {
        return result < 0 ? "out of memory; see CONFIG_TORPOR_SENSOR_LEVELS" : "unchanged";
    }
    if (WITH_COMMANDS && result == -EDEADLK) {
        return "a command must not call the sensor";
    }
    if (WITH_PRIVATE && result == -ENXIO) {
        return "the topic is private, and the sensor has no owner";
    }
    if (WITH_PRIVATE && result == -EPROTONOSUPPORT) {
        return "the broker is too old for private, typed or irregular topics: upgrade it, or on a "
               "board add torpor_broker_private";
    }
    if (TORPOR_HAS_TYPES && result == -EPROTONOSUPPORT) {
        return "the broker is too old for booleans, text, bytes or irregular topics: upgrade it";
    }
    switch (result) {
    case TORPOR_SENSOR_SENT:
        return "sent";
    case TORPOR_SENSOR_CONFIRMED:
        return "confirmed";
    case TORPOR_SENSOR_QUEUED:
        return "queued";
    case -ETIMEDOUT:
        return "no answer from the broker";
    case -EACCES:
        return "no authentic answer from the broker";
    case -EPERM:
        return "the broker is not the pinned one";
    case -EAGAIN:
        return "waiting to register again, or for enough power to write flash";
    case -EALREADY:
        return "the broker has seen higher counters: this state is a copy or a backup";
    case -ERANGE:
        return "the broker found the counter too far ahead, or the time wrong";
    case -ENOENT:
        return "the topic was deleted or has expired";
    case -EINVAL:
        return "a topic, name, unit, value or setting is invalid";
    case -ENOBUFS:
        return "the message is too large for the work space";
    case -ENODEV:
        return "the random generator has no seed";
    case -ENOTSUP:
        return "the stored key or a setting needs a module that is not built in";
    case -EOVERFLOW:
        return "the counter or the rotations are used up";
    default:
        return torpor_store_strerror(result);
    }
}
