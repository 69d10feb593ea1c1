/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* Carries on the observations at --shared-address when that address follows a takeover. */

#include "options.h"
#include "torpor/linux/postgres.h"

/* Call it once the server is open. */
void shared_address_open(const options_t *options);

/* The broker has become active, and has served nobody yet. */
void shared_address_begin(torpor_postgres_t *site);

/* Resumes the observations once the address is here, and from then on saves their changes. */
void shared_address_tend(torpor_postgres_t *site);

/* Leaves those observations to the next broker, and ends all others with 5.03. */
void shared_address_end(torpor_postgres_t *site);
