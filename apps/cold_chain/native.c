/*
 * SPDX-License-Identifier: MIT
 */

/* A native node has no freezer, so it gets a simulated one. An open door warms it. */

#include "freezer.h"

#ifdef CPU_NATIVE

#  include <signal.h>
#  include <stdio.h>
#  include <stdlib.h>

#  include "native_internal.h"
#  include "saul_reg.h"

#  define CLOSED_DECIDEGREES (-195)
#  define OPEN_DECIDEGREES   (-120)
#  define HUMIDITY_PERCENT   62

static void (*_moved)(void *unused);
static bool *_open;

static int _read_thermometer(const void *device, phydat_t *data)
{
    (void)device;
    *data = (phydat_t){ { *_open ? OPEN_DECIDEGREES : CLOSED_DECIDEGREES }, UNIT_TEMP_C, -1 };
    return 1;
}

static int _read_hygrometer(const void *device, phydat_t *data)
{
    (void)device;
    *data = (phydat_t){ { HUMIDITY_PERCENT }, UNIT_PERCENT, 0 };
    return 1;
}

static void _move_door(void)
{
    *_open = !*_open;
    _moved(NULL);
}

static void _print_result(void *context, unsigned topic, int result)
{
    (void)context;
    (void)topic;
    printf("door: %s\n", torpor_node_result_text(result));
}

void freezer_simulate(torpor_node_config_t *config, void (*moved)(void *unused), bool *open)
{
    static const saul_driver_t drivers[] = {
        { .read = _read_thermometer, .write = saul_write_notsup, .type = SAUL_SENSE_TEMP },
        { .read = _read_hygrometer, .write = saul_write_notsup, .type = SAUL_SENSE_HUM },
    };
    static saul_reg_t thermometer = { .name = "thermometer", .driver = &drivers[0] };
    static saul_reg_t hygrometer = { .name = "hygrometer", .driver = &drivers[1] };
    const char *interval = getenv("TORPOR_INTERVAL");

    saul_reg_add(&thermometer);
    saul_reg_add(&hygrometer);
    _moved = moved;
    _open = open;
    native_register_interrupt(SIGUSR2, _move_door);
    config->broker = getenv("TORPOR_BROKER");
    config->interval = interval ? strtoul(interval, NULL, 10) : config->interval;
    config->posted = _print_result;
}

#endif
