/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>

#include "container.h"
#include "internal.h"
#include "modules.h"
#include "settings.h"
#include "torpor/crypto/seed.h"

#if IS_USED(MODULE_TORPOR_SENSOR_FAILOVER)
#  include "torpor/sensor/failover.h"
#endif

static int _set_seed(torpor_store_t *store, torpor_bytes_t value)
{
    return value.len == TORPOR_SEED_SIZE ? torpor_seed_provision(store, value.data) : -EINVAL;
}

static int _set_broker(torpor_store_t *store, torpor_bytes_t value)
{
    return value.len == TORPOR_IDENTITY_SIZE ? torpor_provision_broker(store, value.data) : -EINVAL;
}

/* Checking a controller's key takes 3 KiB, which only a firmware with commands has anyway. */
#define TAKES_CONTROLLER                                                                           \
    (IS_USED(MODULE_TORPOR_SENSOR_COMMANDS) || IS_USED(MODULE_SHELL_CMD_TORPOR_SENSOR))

#if !TAKES_CONTROLLER && !IS_USED(MODULE_TORPOR_SENSOR_PRIVATE)
static int _refuse(torpor_store_t *store, torpor_bytes_t value)
{
    (void)store;
    (void)value;
    return -EINVAL;
}
#endif

static const torpor_setting_t _settings[] = {
    { "seed", _set_seed, "a seed is 64 random hex digits" },
    { "broker", _set_broker, "a broker's identity is 32 hex digits, not all zero" },
#if TAKES_CONTROLLER
    { "controller", torpor_provision_controller, "a controller is a public COSE_Key in hex" },
#elif IS_USED(MODULE_TORPOR_SENSOR_PRIVATE)
    { "controller", torpor_provision_controller_unchecked,
      "a controller is what `torpor controller` prints" },
#else
    { "controller", _refuse, "this firmware lacks torpor_sensor_commands" },
#endif
#if IS_USED(MODULE_TORPOR_SENSOR_FAILOVER)
    { "second", torpor_provision_second_broker, "this firmware's link cannot use that address" },
#endif
    { "kit", torpor_provision_kit, "a kit path is 1 to 8 times 32 hex digits" },
#if IS_USED(MODULE_TORPOR_SENSOR_PRIVATE)
    { "owner", torpor_node_set_owner,
      "an owner is the 200 hex digits that `torpor reader` prints" },
#endif
};

const torpor_setting_t *torpor_setting_find(torpor_bytes_t name)
{
    for (unsigned i = 0; i < ARRAY_SIZE(_settings); i++) {
        if (torpor_bytes_are(name, _settings[i].name)) {
            return &_settings[i];
        }
    }
    return NULL;
}

torpor_bytes_t torpor_setting_decode(uint8_t value[TORPOR_SETTING_MAX], torpor_bytes_t digits)
{
    int len = torpor_hex_decode(value, TORPOR_SETTING_MAX, digits);

    return (torpor_bytes_t){ value, len < 0 ? 0 : len };
}
