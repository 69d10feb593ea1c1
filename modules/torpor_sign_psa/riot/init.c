/*
 * SPDX-License-Identifier: MIT
 */

/* Makes RIOT's PSA Crypto safe for the sensor, before any file system is mounted. */

#include "auto_init_priorities.h"
#include "auto_init_utils.h"
#include "fs/littlefs2_fs.h"
#include "torpor/crypto/rng.h"
#include "torpor/store/riot.h"
#include "vfs.h"

#if IS_USED(MODULE_PSA_UECC_P256)
#  include "uECC.h"
#endif

#if !IS_USED(MODULE_AUTO_INIT)
#  error "torpor_sign_psa needs auto_init"
#endif

XFA_USE(vfs_mount_t, vfs_mountpoints_xfa);

#if IS_USED(MODULE_PSA_UECC_P256)
static int _draw(uint8_t *out, unsigned len)
{
    return torpor_rng_read(torpor_rng_system(), out, len) == 0;
}
#endif

/* A file system that is given no bounds would format the whole device, and the store with it. */
static void _make_room_for_store(void)
{
#if CONFIG_TORPOR_STORE_MTD >= 0 || defined(CPU_NATIVE)
    mtd_dev_t *device = mtd_dev_get(CONFIG_TORPOR_STORE_MTD < 0 ? 0 : CONFIG_TORPOR_STORE_MTD);

    for (size_t i = 0; i < XFA_LEN(vfs_mount_t, vfs_mountpoints_xfa); i++) {
        littlefs2_desc_t *files = vfs_mountpoints_xfa[i].private_data;
        if (vfs_mountpoints_xfa[i].fs == &littlefs2_file_system && files->dev == device &&
            !files->base_addr && !files->config.block_count && mtd_init(device) == 0) {
            files->base_addr = device->sector_count / 2;
        }
    }
#endif
}

static void auto_init_torpor_sign_psa(void)
{
#if IS_USED(MODULE_PSA_UECC_P256)
    /* ECDSA's nonces would come from RIOT's `random`, and a guessed nonce gives the key away. */
    uECC_set_rng(_draw);
#endif
    _make_room_for_store();
}

AUTO_INIT(auto_init_torpor_sign_psa, AUTO_INIT_PRIORITY_AFTER(AUTO_INIT_PRIO_MOD_RANDOM));
