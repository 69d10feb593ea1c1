/*
 * SPDX-License-Identifier: MIT
 */

/*
 * The boot configuration, which RIOT leaves out of every image for riotboot. Without it a new chip
 * stays in its ROM. flashing.mk makes a file of this; it is no part of the firmware.
 */

#include <stdint.h>

#include "board.h"
#include "cpu.h"

#define WORDS    (FLASHPAGE_SIZE / sizeof(uint32_t))
#define BACKDOOR (WORDS - 11)
#define VALID    (WORDS - 10)
#define ENTRY    (WORDS - 9)

__extension__ const uint32_t last_page[WORDS] __attribute__((section(".page"))) = {
    [0 ... BACKDOOR - 1] = UINT32_MAX,
    [BACKDOOR] = 0xe0ffffff | CCA_BACKDOOR_ENABLE << 28 | CCA_BACKDOOR_ACTIVE_LEVEL << 27 |
                 CCA_BACKDOOR_PORT_A_PIN << 24,
    [VALID] = 0,
    [ENTRY] = CPU_FLASH_BASE,
    /* No page is locked. */
    [ENTRY + 1 ... WORDS - 1] = UINT32_MAX,
};
