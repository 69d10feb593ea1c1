/*
 * SPDX-License-Identifier: MIT
 */

#include "torpor/sensor/saul.h"
#include "torpor/base/riot.h"
#include "torpor/sensor/node.h"

#define ITEMS_BEFORE_VALUES 2

void torpor_saul_read(saul_reg_t *device, torpor_value_t *values, size_t count)
{
    TORPOR_ASSERT_THREAD();
    phydat_t data;
    int dimensions = saul_reg_read(device, &data);

    for (int i = 0; i < (int)count; i++) {
        values[i] = (torpor_value_t){ .missing = true };
        if (i < dimensions) {
            values[i] = (torpor_value_t){ .mantissa = data.val[i], .exponent = data.scale };
        }
    }
}

static int64_t _get_within(torpor_cbor_reader_t *reader, int64_t least, int64_t most)
{
    int64_t value = torpor_cbor_get_int(reader);

    reader->failed |= value < least || value > most;
    return value;
}

static saul_reg_t *_find(torpor_bytes_t name)
{
    saul_reg_t *device = saul_reg;

    while (device && !torpor_bytes_are(name, device->name)) {
        device = device->next;
    }
    return device;
}

torpor_command_result_t torpor_saul_command(void *context, torpor_cbor_reader_t *argument)
{
    (void)context;
    size_t count = torpor_cbor_get_head(argument, TORPOR_CBOR_ARRAY) - ITEMS_BEFORE_VALUES;
    saul_reg_t *device = _find(torpor_cbor_get_text(argument));
    phydat_t data = { .scale = _get_within(argument, INT8_MIN, INT8_MAX) };

    if (count < 1 || count > PHYDAT_DIM) {
        return TORPOR_COMMAND_BAD_ARGUMENT;
    }
    for (size_t i = 0; i < count; i++) {
        data.val[i] = _get_within(argument, PHYDAT_MIN, PHYDAT_MAX);
    }
    if (!device || argument->failed) {
        return TORPOR_COMMAND_BAD_ARGUMENT;
    }
    return saul_reg_write(device, &data) > 0 ? TORPOR_COMMAND_DONE : TORPOR_COMMAND_FAILED;
}

#ifdef MODULE_TORPOR_SENSOR_COMMANDS
TORPOR_NODE_COMMAND("saul", torpor_saul_command);
#endif
