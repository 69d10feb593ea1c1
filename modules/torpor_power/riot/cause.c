/*
 * SPDX-License-Identifier: MIT
 */

/* RIOT has no common call for the cause of a reset. Flags that would pile up are cleared here. */

#include "cpu.h"
#include "internal.h"
#include "modules.h"
#include "periph_cpu.h"

#if defined(CPU_COMMON_SAMD21) || defined(CPU_COMMON_SAML21)
#  ifdef CPU_COMMON_SAMD21
#    define FLAGS      PM->RCAUSE.reg
#    define FLAG(name) PM_RCAUSE_##name
#    define BROWN_OUT  (PM_RCAUSE_BOD12 | PM_RCAUSE_BOD33)
#  else
#    define FLAGS      RSTC->RCAUSE.reg
#    define FLAG(name) RSTC_RCAUSE_##name
#    define BROWN_OUT  (RSTC_RCAUSE_BOD12 | RSTC_RCAUSE_BOD33)
#  endif

static torpor_reset_cause_t _read(void)
{
    uint8_t flags = FLAGS;

    return flags & FLAG(POR)      ? TORPOR_RESET_POWER_ON :
           flags & BROWN_OUT      ? TORPOR_RESET_BROWN_OUT :
           flags & FLAG(WDT)      ? TORPOR_RESET_WATCHDOG :
           flags & FLAG(SYST)     ? TORPOR_RESET_SOFTWARE :
           flags & FLAG(EXT)      ? TORPOR_RESET_PIN :
           cpu_woke_from_backup() ? TORPOR_RESET_WAKE_UP :
                                    TORPOR_RESET_UNKNOWN;
}

#elif defined(CPU_NRF52)

static torpor_reset_cause_t _read(void)
{
    uint32_t flags = NRF_POWER->RESETREAS;

    NRF_POWER->RESETREAS = flags;
    return flags == 0                           ? TORPOR_RESET_POWER_ON :
           flags & POWER_RESETREAS_DOG_Msk      ? TORPOR_RESET_WATCHDOG :
           flags & POWER_RESETREAS_SREQ_Msk     ? TORPOR_RESET_SOFTWARE :
           flags & POWER_RESETREAS_RESETPIN_Msk ? TORPOR_RESET_PIN :
                                                  TORPOR_RESET_UNKNOWN;
}

#elif defined(CPU_FAM_STM32F1)

/* Every reset drives the pin too, so that flag comes last. */
static torpor_reset_cause_t _read(void)
{
    uint32_t flags = RCC->CSR;

    periph_clk_en(APB1, RCC_APB1ENR_PWREN);
    bool woke = PWR->CSR & PWR_CSR_SBF;
    PWR->CR |= PWR_CR_CSBF;
    RCC->CSR |= RCC_CSR_RMVF;
    return flags & RCC_CSR_PORRSTF  ? TORPOR_RESET_POWER_ON :
           flags & RCC_CSR_IWDGRSTF ? TORPOR_RESET_WATCHDOG :
           flags & RCC_CSR_SFTRSTF  ? TORPOR_RESET_SOFTWARE :
           woke                     ? TORPOR_RESET_WAKE_UP :
           flags & RCC_CSR_PINRSTF  ? TORPOR_RESET_PIN :
                                      TORPOR_RESET_UNKNOWN;
}

#elif defined(CPU_GD32V)

/* RIOT's pm_reboot uses the watchdog here, so the two cannot be told apart. */
static torpor_reset_cause_t _read(void)
{
    uint32_t flags = RCU->RSTSCK;

    periph_clk_en(APB1, RCU_APB1EN_PMUEN_Msk);
    bool woke = PMU->CS & PMU_CS_STBF_Msk;
    PMU->CTL |= PMU_CTL_STBRST_Msk;
    RCU->RSTSCK |= RCU_RSTSCK_RSTFC_Msk;
    return flags & RCU_RSTSCK_PORRSTF_Msk   ? TORPOR_RESET_POWER_ON :
           flags & RCU_RSTSCK_FWDGTRSTF_Msk ? TORPOR_RESET_WATCHDOG :
           woke                             ? TORPOR_RESET_WAKE_UP :
           flags & RCU_RSTSCK_EPRSTF_Msk    ? TORPOR_RESET_PIN :
                                              TORPOR_RESET_UNKNOWN;
}

#elif defined(CPU_CC2538)

static torpor_reset_cause_t _read(void)
{
    /* The last value also stands for the loss of the clock. */
    static const uint8_t causes[] = { TORPOR_RESET_POWER_ON, TORPOR_RESET_PIN,
                                      TORPOR_RESET_WATCHDOG, TORPOR_RESET_SOFTWARE };

    return causes[SYS_CTRL->cc2538_sys_ctrl_clk_sta.CLOCK_STAbits.RST];
}

#elif defined(MODULE_ATMEGA_COMMON)

/* RIOT's start-up code keeps these. Its pm_reboot uses the watchdog, and leaves a mark. */
extern uint8_t mcusr_mirror;
extern uint8_t soft_rst;
#  define REBOOT_MARK 0xaa

static torpor_reset_cause_t _read(void)
{
    torpor_reset_cause_t bite =
        soft_rst == REBOOT_MARK ? TORPOR_RESET_SOFTWARE : TORPOR_RESET_WATCHDOG;

    return mcusr_mirror & _BV(PORF)  ? TORPOR_RESET_POWER_ON :
           mcusr_mirror & _BV(BORF)  ? TORPOR_RESET_BROWN_OUT :
           mcusr_mirror & _BV(WDRF)  ? bite :
           mcusr_mirror & _BV(EXTRF) ? TORPOR_RESET_PIN :
                                       TORPOR_RESET_UNKNOWN;
}

#else

static torpor_reset_cause_t _read(void)
{
#  if defined(CPU_NATIVE) && IS_USED(MODULE_TORPOR_POWER_OFF)
    return torpor_power_native_woke() ? TORPOR_RESET_WAKE_UP : TORPOR_RESET_UNKNOWN;
#  else
    return TORPOR_RESET_UNKNOWN;
#  endif
}

#endif

torpor_reset_cause_t torpor_power_reset_cause(void)
{
    static torpor_reset_cause_t cause;

    if (cause == TORPOR_RESET_UNKNOWN) {
        cause = _read();
    }
    return cause;
}
