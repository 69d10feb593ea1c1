/*
 * SPDX-License-Identifier: MIT
 */

/* The system's generator. It seeds itself when first read, so an idle boot costs no flash write. */

#include <errno.h>

#include "modules.h"
#include "mutex.h"
#include "periph/hwrng.h"
#include "torpor/base/riot.h"
#include "torpor/crypto/rng.h"

#ifdef CPU_NATIVE
#  include "native_internal.h"
#endif

/* Twice the generator's strength, since few chips promise full entropy in every bit. */
#define HARDWARE_SEED_SIZE 64

static int read_locked(torpor_rng_t *handle, void *out, size_t len);

static mutex_t lock = MUTEX_INIT;
static torpor_rng_t generator;
static const torpor_rng_t system_handle = { .read = read_locked };

static bool hardware_present(void)
{
#ifdef CPU_NATIVE
    /* Started with --seed, native's "hardware" is the host's random() from that seed. */
    if (_native_rng_mode != 0) {
        return false;
    }
#endif
#ifdef CPU_CC2538
    /* RIOT's driver gives the output of a 16-bit shift register, so there would be 65,534 keys. */
    return false;
#else
    return IS_USED(MODULE_PERIPH_HWRNG);
#endif
}

static int seed_from_hardware(void)
{
    if (!hardware_present()) {
        return -ENODEV;
    }
    /* hwrng_read reports no errors. A source that is dead or stuck gives two equal halves. */
    uint8_t seed[HARDWARE_SEED_SIZE] = { 0 };
    hwrng_read(seed, sizeof(seed));
    if (torpor_equal(seed, seed + sizeof(seed) / 2, sizeof(seed) / 2)) {
        return -ENODEV;
    }
    torpor_rng_init(&generator, seed, sizeof(seed));
    torpor_wipe(seed, sizeof(seed));
    return 0;
}

__attribute__((weak)) int torpor_rng_fallback(torpor_rng_t *rng)
{
    (void)rng;
    return -ENODEV;
}

static int read_locked(torpor_rng_t *handle, void *out, size_t len)
{
    (void)handle;
    TORPOR_ASSERT_THREAD();
    mutex_lock(&lock);
    int result = generator.read || seed_from_hardware() == 0 ? 0 : torpor_rng_fallback(&generator);
    if (result == 0) {
        result = torpor_rng_read(&generator, out, len);
    }
    mutex_unlock(&lock);
    return result;
}

torpor_rng_t *torpor_rng_system(void)
{
    /* The handle has no state of its own and is never written, so it can stay in flash. */
    return (torpor_rng_t *)&system_handle;
}
