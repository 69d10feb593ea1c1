/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>

#include "cpu.h"
#include "irq.h"
#include "modules.h"
#include "periph_cpu.h"
#include "torpor/power.h"

#define STEPS 4096

#if defined(CONFIG_TORPOR_POWER_SUPPLY_LINE)
#  include "periph/adc.h"

__attribute__((weak)) int torpor_power_supply(void)
{
    adc_t line = ADC_LINE(CONFIG_TORPOR_POWER_SUPPLY_LINE);
    int32_t sample = adc_init(line) < 0 ? -1 : adc_sample(line, ADC_RES_12BIT);

    if (sample <= 0) {
        return -EIO;
    }
#  ifdef CONFIG_TORPOR_POWER_SUPPLY_REFERENCE
    /* The line carries a known voltage, and the supply is full scale. */
    return (int32_t)CONFIG_TORPOR_POWER_SUPPLY_REFERENCE * STEPS / sample;
#  else
    return sample * CONFIG_TORPOR_POWER_SUPPLY_FULL_SCALE / STEPS;
#  endif
}

#elif defined(CPU_COMMON_SAMD21)

/* A quarter of the supply against 1 V. No board's ADC lines include this input. */
#  define FULL_SCALE_MV 4000
#  define SAMPLE_CLOCKS 15

static void _settle(void)
{
    while (ADC->STATUS.reg & ADC_STATUS_SYNCBUSY) {
    }
}

static unsigned _convert(void)
{
    _settle();
    ADC->SWTRIG.reg = ADC_SWTRIG_START;
    while (!(ADC->INTFLAG.reg & ADC_INTFLAG_RESRDY)) {
    }
    return ADC->RESULT.reg;
}

__attribute__((weak)) int torpor_power_supply(void)
{
    static int millivolts = -EBUSY;
    unsigned state = irq_disable();

    PM->APBCMASK.reg |= PM_APBCMASK_ADC;
    /* While periph_adc is at work in another thread, the last value has to do. */
    if (!(ADC->CTRLA.reg & ADC_CTRLA_ENABLE)) {
        GCLK->CLKCTRL.reg =
            GCLK_CLKCTRL_CLKEN | GCLK_CLKCTRL_GEN(SAM0_GCLK_MAIN) | GCLK_CLKCTRL_ID(ADC_GCLK_ID);
        uint16_t control = ADC->CTRLB.reg;
        uint8_t reference = ADC->REFCTRL.reg;

        ADC->REFCTRL.reg = ADC_REFCTRL_REFSEL_INT1V;
        ADC->AVGCTRL.reg = 0;
        ADC->SAMPCTRL.reg = SAMPLE_CLOCKS;
        ADC->CTRLB.reg = ADC_CTRLB_PRESCALER_DIV64 | ADC_CTRLB_RESSEL_12BIT;
        _settle();
        ADC->INPUTCTRL.reg = ADC_INPUTCTRL_MUXPOS_SCALEDIOVCC | ADC_INPUTCTRL_MUXNEG_GND;
        _settle();
        ADC->CTRLA.reg = ADC_CTRLA_ENABLE;
        /* The first result after a change of reference is not valid. */
        _convert();
        millivolts = _convert() * FULL_SCALE_MV / STEPS;
        ADC->CTRLA.reg = 0;
        _settle();
        ADC->SAMPCTRL.reg = 0;
        ADC->REFCTRL.reg = reference;
        ADC->CTRLB.reg = control;
    }
    irq_restore(state);
    return millivolts;
}

#endif

bool torpor_power_may_write(void)
{
    return torpor_power_supply() >= CONFIG_TORPOR_POWER_WRITE_MIN;
}

#if IS_USED(MODULE_TORPOR_STORE)
#  include "torpor/store/riot.h"

TORPOR_STORE_CONSENT(torpor_power_may_write);
#endif
