/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* What the two ways to RIOT's flash share. */

#include "container.h"
#include "modules.h"
#include "torpor/store/riot.h"

#if IS_USED(MODULE_PERIPH_FLASHPAGE)
#  include "periph/flashpage.h"

#  if defined(CPU_COMMON_SAMD21) || defined(CPU_COMMON_SAML21) || defined(CPU_COMMON_SAML1X)
/* A SAM D21 row takes only eight writes between erases; its relatives get the same care. */
#    define INTERNAL_WRITE_SIZE (FLASHPAGE_SIZE / 8)
#  elif defined(CPU_KINETIS)
/* RIOT drops a write unless the aligned run of this length around it is blank. */
#    define INTERNAL_WRITE_SIZE FLASHPAGE_BLOCK_SECTION_ALIGNMENT
#  else
#    define INTERNAL_WRITE_SIZE FLASHPAGE_WRITE_BLOCK_SIZE
#  endif
#endif

static inline torpor_store_mtd_t *region_of(torpor_flash_t *flash)
{
    return container_of(flash, torpor_store_mtd_t, flash);
}

bool torpor_store_region_may_write(torpor_flash_t *flash);
void torpor_store_region_lock(torpor_flash_t *flash, bool take);

extern const torpor_flash_ops_t torpor_store_flashpage_ops;

/* As torpor_store_mtd_open, for `size` bytes at `offset` in the reserved internal flash */
int torpor_store_flashpage_open(torpor_store_mtd_t *region, uint32_t offset, uint32_t size);
