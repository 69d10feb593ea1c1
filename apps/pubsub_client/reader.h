/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "torpor/subscriber/reader.h"

/* The device's key, which is made at first use; or NULL, after printing why. */
const torpor_reader_t *reader_key(void);
