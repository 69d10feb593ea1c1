/*
 * SPDX-License-Identifier: MIT
 */

/*
 * On these STM32, reading a unit whose write or erase was cut raises the NMI. The read still gives
 * the bits as they are, and the store's checks take it from there.
 */

#include <stdbool.h>
#include <string.h>

#include "chip.h"
#include "panic.h"
#include "vectors_cortexm.h"

static volatile bool _reading;

void torpor_store_ecc_read(void *buf, const void *flash, size_t len)
{
    unsigned interrupts = irq_disable();

    _reading = true;
    __DSB();
    memcpy(buf, flash, len);
    /* The flag can trail the data by some cycles, and the NMI follows the flag. */
    __DSB();
    while (FLASH->ECCR & FLASH_ECCR_ECCD) {
    }
    __ISB();
    _reading = false;
    irq_restore(interrupts);
}

void nmi_handler(void)
{
    if (!_reading || !(FLASH->ECCR & FLASH_ECCR_ECCD)) {
        core_panic(PANIC_NMI_HANDLER, "NMI HANDLER");
    }
    FLASH->ECCR |= FLASH_ECCR_ECCD;
    __DSB();
}
