/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* Kept for code that includes this header by its earlier name. */
#include "torpor/base/riot.h"
