/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* What a chip needs around the calls of RIOT's flash driver. `chip_end` takes `chip_begin`'s result. */

#include "cpu.h"
#include "irq.h"

#if defined(CPU_COMMON_SAML21)
#  define CHIP_NEEDS_CARE 1

/*
 * RIOT switches the brown-out detector off, because it has caused resets in sleep. It is on while
 * flash changes, with the level from the fuses, so that too low a supply resets the chip instead.
 */
static inline unsigned chip_begin(void)
{
    uint32_t before = SUPC->BOD33.reg;

    if (!(before & SUPC_BOD33_ENABLE)) {
        SUPC->BOD33.reg = (before & SUPC_BOD33_LEVEL_Msk) | SUPC_BOD33_ACTION_RESET;
        SUPC->BOD33.reg |= SUPC_BOD33_ENABLE;
        while (!(SUPC->STATUS.reg & SUPC_STATUS_BOD33RDY)) {
        }
    }
    return before & SUPC_BOD33_ENABLE;
}

static inline void chip_end(unsigned was_on)
{
    if (!was_on) {
        SUPC->BOD33.reg &= ~SUPC_BOD33_ENABLE;
        while (!(SUPC->STATUS.reg & SUPC_STATUS_B33SRDY)) {
        }
    }
}

#elif defined(CPU_KINETIS)
#  define CHIP_NEEDS_CARE 1

/* A handler could not be fetched from a block that is being changed. */
static inline unsigned chip_begin(void)
{
    return irq_disable();
}

static inline void chip_end(unsigned interrupts)
{
#  ifdef MCM_PLACR_CFCC_MASK
    /* The flash controller's cache would still give the old content. */
    MCM->PLACR |= MCM_PLACR_CFCC_MASK;
#  endif
    irq_restore(interrupts);
}

#else
#  if defined(CPU_STM32) && defined(FLASH_SR_PGSERR)
#    define CHIP_NEEDS_CARE 1
#    define STICKY_ERRORS   1
#  endif

static inline unsigned chip_begin(void)
{
#  ifdef STICKY_ERRORS
    /* One refused write would block all later ones, and RIOT never clears these flags. */
    FLASH->SR = FLASH->SR;
#  endif
    return 0;
}

static inline void chip_end(unsigned unused)
{
    (void)unused;
}

#endif

/* ecc.c: as memcpy, for flash in which a torn write raises a fault */
void torpor_store_ecc_read(void *buf, const void *flash, size_t len);
