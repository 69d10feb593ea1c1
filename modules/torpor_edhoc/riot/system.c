/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>

#include "auto_init_priorities.h"
#include "auto_init_utils.h"
#include "torpor/edhoc/riot.h"
#include "ztimer.h"

static torpor_edhoc_t _edhoc;

torpor_edhoc_t *torpor_edhoc_acquire(void)
{
    torpor_oscore_t *filter = torpor_oscore_acquire();

    if (filter && !filter->keying) {
        ztimer_acquire(ZTIMER_MSEC); /* for the rate limit */
        torpor_edhoc_open(&_edhoc, filter, torpor_rng_system());
    }
    return filter ? &_edhoc : NULL;
}

#if IS_USED(MODULE_TORPOR_EDHOC_VOUCHER)
int torpor_edhoc_enrol(const struct torpor_key *signer)
{
    torpor_edhoc_t *edhoc = torpor_edhoc_acquire();
    int result =
        edhoc ? torpor_edhoc_make_key(edhoc, TORPOR_EDHOC_CURVE, (torpor_bytes_t){ 0 }, false) :
                -EIO;

    result = result < 0 ? result : torpor_edhoc_vouch(edhoc, signer);
    torpor_oscore_release();
    return result;
}
#endif

static void auto_init_torpor_edhoc(void)
{
    torpor_edhoc_acquire();
    torpor_oscore_release();
}

/* Before gcoap and nanocoap's server start */
AUTO_INIT(auto_init_torpor_edhoc, AUTO_INIT_PRIORITY_AFTER(AUTO_INIT_PRIO_MOD_MCI));
