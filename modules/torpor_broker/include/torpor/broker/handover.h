/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_broker
 * @{
 *
 * @file
 * @brief       What becomes of observers when one broker takes the place of another
 *
 * Those that came over plain UDP to an address which moves between the brokers can be carried on.
 * A `link` stands for that address. doc/spec/state.md has the saved form. A broker on a board has
 * none of this code. Call from the thread that has the broker.
 */

#include "torpor/broker.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Most bytes that one saved observation takes; what comes before them all takes fewer */
#define TORPOR_BROKER_OBSERVATION_MAX 64

/** Write the observations at @p link, as many as fit. The result changes rarely unless they do. */
void torpor_broker_save_observers(const torpor_broker_t *broker, const void *link,
                                  torpor_cbor_writer_t *writer);

/** Before serving anyone: count Observe values on from those of the broker that wrote @p saved */
void torpor_broker_continue_observe(torpor_broker_t *broker, torpor_bytes_t saved);

/** Take up the @p saved observations that the read rules allow; each gets the current state */
void torpor_broker_resume_observers(torpor_broker_t *broker, void *link, torpor_bytes_t saved);

/** Commit, notify, and end all observations. Those that cannot be carried on at @p link get 5.03. */
void torpor_broker_dismiss(torpor_broker_t *broker, const void *link);

#ifdef __cplusplus
}
#endif

/** @} */
