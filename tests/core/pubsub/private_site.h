/* The site of site.h, with a broker that has room for envelopes and a sensor that has an owner. */

#pragma once

#include "core/pubsub/owner.h"
#include "core/pubsub/site.h"

/* A node on a new site. Its topic "temp" is private, and "air" is not. */
node_t *private_node_new(uint64_t seed, bool history, torpor_curve_t curve, uint16_t backlog);
/* Frees its site too. */
void private_node_free(node_t *node);

/* Queues a command with an encrypted argument; returns the CoAP code. */
uint8_t private_order(const node_t *node, uint8_t counter, const char *name, int64_t argument);
/* The last value in what the broker serves on "temp", decrypted with the sensor's present key. */
int64_t private_served(const node_t *node);
