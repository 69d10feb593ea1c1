/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_ike
 * @{
 *
 * @file
 * @brief       The `ike` command, the same in RIOT's shell and on Linux
 *
 * The calling thread must have the initiator to itself.
 */

#include "torpor/ike.h"
#include "torpor/ipsec/command.h"

#ifdef __cplusplus
extern "C" {
#endif

/** As @ref torpor_ipsec_command */
int torpor_ike_command(torpor_ike_t *ike, const torpor_console_t *console, int argc, char **argv);

#ifdef __cplusplus
}
#endif

/** @} */
