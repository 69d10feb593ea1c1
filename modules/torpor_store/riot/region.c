/*
 * SPDX-License-Identifier: MIT
 */

#include "region.h"

#if IS_USED(MODULE_TORPOR_POWER_SUPPLY)
#  include "torpor/power.h"
#endif

__attribute__((weak)) bool torpor_store_may_write(void)
{
#if IS_USED(MODULE_TORPOR_POWER_SUPPLY)
    return torpor_power_may_write();
#else
    return true;
#endif
}

bool torpor_store_region_may_write(torpor_flash_t *flash)
{
    (void)flash;
    return torpor_store_may_write();
}

void torpor_store_region_lock(torpor_flash_t *flash, bool take)
{
    if (take) {
        mutex_lock(&region_of(flash)->lock);
    }
    else {
        mutex_unlock(&region_of(flash)->lock);
    }
}
