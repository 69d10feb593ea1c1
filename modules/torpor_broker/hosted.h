/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* What only a broker on a host does. On a board each call vanishes. internal.h includes this. */

#include "torpor/broker/access.h"

#if TORPOR_BROKER_HOSTED

/* access.c */

/* Refuses a client that may see nothing, unless it asks for what a device needs. */
bool torpor_access_admit(call_t *call);
/* `slot`, or NO_SLOT if the client may not know of it. Anyone may bring a signed reading. */
uint32_t torpor_access_filter(call_t *call, uint32_t slot);
/* Keeps the refusal of such a reading from telling that the sensor exists. */
void torpor_access_mask(call_t *call);
/* As the storage's `history`, but only the rows that the client may see. */
int torpor_access_history(call_t *call, const torpor_publication_t *after,
                          torpor_history_visit_t visit, void *context);
void torpor_access_note_client(const call_t *call, torpor_broker_observer_t *observer);

/* snapshot.c */

/* The object to answer with: for a later block, the one that the first block came from. */
torpor_bytes_t torpor_snapshot_take(call_t *call, const torpor_publication_t *latest);
/* A notification in blocks starts a new transfer. */
void torpor_snapshot_drop(torpor_broker_t *broker, const torpor_broker_observer_t *observer,
                          const torpor_coap_t *notification);

#else
#  define torpor_access_admit(call)        true
#  define torpor_access_filter(call, slot) (slot)
#  define torpor_access_mask(call)         (void)0
#  define torpor_access_history(call, ...)                                                         \
      (call)->broker->config->storage.history((call)->broker->config->storage.context, __VA_ARGS__)
#  define torpor_access_note_client(call, observer)            (void)0
#  define torpor_snapshot_take(call, latest)                   (latest)->object
#  define torpor_snapshot_drop(broker, observer, notification) (void)0
#endif
