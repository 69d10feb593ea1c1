/*
 * SPDX-License-Identifier: MIT
 */

#include "region.h"
#include "torpor/base/riot.h"

bool torpor_store_region_may_write(torpor_flash_t *flash)
{
    (void)flash;
    return torpor_store_may_write();
}

void torpor_store_region_lock(torpor_flash_t *flash, bool take)
{
    TORPOR_ASSERT_THREAD();
    if (take) {
        mutex_lock(&region_of(flash)->lock);
    }
    else {
        mutex_unlock(&region_of(flash)->lock);
    }
}
