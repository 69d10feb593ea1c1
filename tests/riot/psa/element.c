/*
 * SPDX-License-Identifier: MIT
 */

/* A simulated secure element. It makes keys and signs, and has no call that imports or exports. */

#include "modules.h"

#if IS_USED(MODULE_PSA_SECURE_ELEMENT)

#  include <fcntl.h>
#  include <stdio.h>
#  include <string.h>

#  include "auto_init_priorities.h"
#  include "auto_init_utils.h"
#  include "psa_crypto_se_management.h"
#  include "torpor/crypto/backend.h"
#  include "vfs.h"
#  include "vfs_default.h"

#  define POINT_SIZE 65

static bool _access(psa_key_slot_number_t slot, uint8_t secret[TORPOR_SECRET_SIZE], bool write)
{
    char path[32];

    snprintf(path, sizeof(path), VFS_DEFAULT_NVM(0) "/element%u", (unsigned)slot);
    int file = vfs_open(path, write ? O_CREAT | O_WRONLY : O_RDONLY, 0);
    ssize_t len = write ? vfs_write(file, secret, TORPOR_SECRET_SIZE) :
                          vfs_read(file, secret, TORPOR_SECRET_SIZE);
    return vfs_close(file) == 0 && len == TORPOR_SECRET_SIZE;
}

static psa_status_t _allocate(psa_drv_se_context_t *context, void *data,
                              const psa_key_attributes_t *attributes,
                              psa_key_creation_method_t method, psa_key_slot_number_t *slot)
{
    (void)context;
    (void)data;
    *slot = psa_get_key_id(attributes) % 2;
    return method == PSA_KEY_CREATION_GENERATE ? PSA_SUCCESS : PSA_ERROR_NOT_PERMITTED;
}

static psa_status_t _generate(psa_drv_se_context_t *context, psa_key_slot_number_t slot,
                              const psa_key_attributes_t *attributes, uint8_t *point, size_t size,
                              size_t *len)
{
    (void)context;
    (void)attributes;
    (void)size;
    uint8_t secret[TORPOR_SECRET_SIZE];
    bool made = torpor_secret_generate(TORPOR_CURVE_P256, secret, torpor_rng_system()) == 0 &&
                torpor_p256_public(point + 1, secret) && _access(slot, secret, true);

    point[0] = 4;
    *len = POINT_SIZE;
    return made ? PSA_SUCCESS : PSA_ERROR_HARDWARE_FAILURE;
}

static psa_status_t _sign(psa_drv_se_context_t *context, psa_key_slot_number_t slot,
                          psa_algorithm_t algorithm, const uint8_t *hash, size_t hash_len,
                          uint8_t *signature, size_t size, size_t *len)
{
    (void)context;
    (void)algorithm;
    (void)hash_len;
    uint8_t secret[TORPOR_SECRET_SIZE];

    *len = size;
    puts("element: signs");
    return _access(slot, secret, false) && torpor_p256_sign(signature, secret, hash) ?
               PSA_SUCCESS :
               PSA_ERROR_HARDWARE_FAILURE;
}

static void _register(void)
{
    static const psa_drv_se_key_management_t keys = { .p_allocate = _allocate,
                                                      .p_generate = _generate };
    static const psa_drv_se_asymmetric_t signing = { .p_sign = _sign };
    static const psa_drv_se_t driver = { .hal_version = PSA_DRV_SE_HAL_VERSION,
                                         .key_management = &keys,
                                         .asymmetric = &signing };

    psa_register_secure_element(PSA_KEY_LOCATION_PRIMARY_SECURE_ELEMENT, &driver, NULL, NULL);
}

AUTO_INIT(_register, AUTO_INIT_PRIORITY_AFTER(AUTO_INIT_PRIO_MOD_VFS));

#endif
