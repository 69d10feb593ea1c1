/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_sensor_node
 * @{
 *
 * @file
 * @brief       Values from SAUL (module `torpor_sensor_saul`)
 *
 * Any thread may call, but no interrupt, since drivers may block.
 */

#include "saul_reg.h"
#include "torpor/sensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Read the first @p count dimensions of @p device, exactly; those it does not give are missing */
void torpor_saul_read(saul_reg_t *device, torpor_value_t *values, size_t count);

/** The command `saul`, which `torpor_sensor_commands` offers by itself */
torpor_command_result_t torpor_saul_command(void *context, torpor_cbor_reader_t *argument);

#ifdef __cplusplus
}
#endif

/** @} */
