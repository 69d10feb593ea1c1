/*
 * SPDX-License-Identifier: MIT
 */

/* The veto that an application may replace. It has a file of its own, which stays out of LTO. */

#include "torpor/store/riot.h"

XFA_INIT_CONST(torpor_store_consent_t, torpor_store_consents);

__attribute__((weak)) bool torpor_store_may_write(void)
{
    for (size_t i = 0; i < XFA_LEN(torpor_store_consent_t, torpor_store_consents); i++) {
        if (!torpor_store_consents[i]()) {
            return false;
        }
    }
    return true;
}
