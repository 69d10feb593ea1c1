/*
 * SPDX-License-Identifier: MIT
 */

#include "freezer.h"

#include "board.h"
#include "irq.h"
#include "led.h"
#include "luid.h"
#include "periph/gpio.h"
#include "time_units.h"
#include "torpor/power.h"
#include "torpor/sensor/saul.h"
#include "ztimer.h"

/* The switch closes to ground while the door is open, like the board's button. */
#if !defined(DOOR_PIN) && !defined(CPU_NATIVE)
#  define DOOR_PIN BTN0_PIN
#endif
#ifndef HEATER_ON
#  define HEATER_ON  LED0_ON
#  define HEATER_OFF LED0_OFF
#endif

#define BOUNCE_MS   20
#define WARMEST_CEL (-15)
#define TAG_SIZE    16
#define MILLI       (-3)

static void _report_door(void *unused);
static void _stop_heating(void *unused);

static void (*_settled)(bool open);
static ztimer_t _bounce = { .callback = _report_door };
static ztimer_t _heating = { .callback = _stop_heating };

#ifdef DOOR_PIN
bool freezer_door_is_open(void)
{
    return !gpio_read(DOOR_PIN);
}
#else
static bool _open;

bool freezer_door_is_open(void)
{
    return _open;
}
#endif

static void _report_door(void *unused)
{
    (void)unused;
    _settled(freezer_door_is_open());
}

static void _door_moved(void *unused)
{
    (void)unused;
    ztimer_set(ZTIMER_MSEC, &_bounce, BOUNCE_MS);
}

void freezer_check_door(void)
{
    unsigned state = irq_disable();

    if (!ztimer_is_set(ZTIMER_MSEC, &_bounce)) {
        _report_door(NULL);
    }
    irq_restore(state);
}

void freezer_init(torpor_node_config_t *config, void (*settled)(bool open))
{
    _settled = settled;
#ifdef DOOR_PIN
    (void)config;
    gpio_init_int(DOOR_PIN, GPIO_IN_PU, GPIO_BOTH, _door_moved, NULL);
#else
    freezer_simulate(config, _door_moved, &_open);
#endif
}

static bool _too_warm(const torpor_value_t *temperature)
{
    int64_t measured = temperature->mantissa;
    int64_t limit = WARMEST_CEL;

    for (int exponent = temperature->exponent; exponent != 0; exponent += exponent < 0 ? 1 : -1) {
        *(exponent < 0 ? &limit : &measured) *= 10;
    }
    return measured > limit;
}

torpor_value_t freezer_read(torpor_value_t climate[3])
{
    int millivolts = IS_USED(MODULE_TORPOR_POWER_SUPPLY) ? torpor_power_supply() : -1;

    torpor_saul_read(saul_reg_find_type(SAUL_SENSE_TEMP), &climate[0], 1);
    torpor_saul_read(saul_reg_find_type(SAUL_SENSE_HUM), &climate[1], 1);
    climate[2] = (torpor_value_t){ millivolts, MILLI, millivolts < 0 };
    return climate[0].missing ? climate[0] : torpor_value_of_boolean(_too_warm(&climate[0]));
}

static void _stop_heating(void *unused)
{
    (void)unused;
    HEATER_OFF;
}

unsigned freezer_defrost(unsigned minutes)
{
    static unsigned defrosts;

    HEATER_ON;
    ztimer_set(ZTIMER_MSEC, &_heating, (uint32_t)minutes * SEC_PER_MIN * MS_PER_SEC);
    return ++defrosts;
}

torpor_value_t freezer_tag(void)
{
    static uint8_t tag[TAG_SIZE];

    luid_base(tag, sizeof(tag));
    return torpor_value_of_bytes(tag, sizeof(tag));
}
