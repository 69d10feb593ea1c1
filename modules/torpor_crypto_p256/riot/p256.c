/*
 * SPDX-License-Identifier: MIT
 */

/*
 * P-256 on micro-ecc.
 *
 * Its uECC_sign_deterministic is not RFC 6979: it takes the nonce's bytes in the machine's order
 * and does not reduce the digest. uECC_sign draws its nonce first and its blinding values after,
 * all from one global callback. So the callback is borrowed for each operation, and hands over
 * the right nonce.
 */

#include <assert.h>
#include <string.h>

#include "mutex.h"
#include "thread.h"
#include "torpor/base/riot.h"
#include "torpor/crypto/backend.h"
#include "uECC.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the nonce is handed over as words");
static_assert(!uECC_VLI_NATIVE_LITTLE_ENDIAN, "keys and signatures are big-endian");

/* What one operation draws: perhaps a nonce, then hashes of this whole structure. Blinding values
 * are thus secret and differ with the input, and need no entropy. */
typedef struct {
    uint8_t value[TORPOR_SECRET_SIZE];
    uint8_t draws;
    bool is_nonce;
} supply_t;

static mutex_t lock = MUTEX_INIT;
static struct {
    supply_t *supply;
    uECC_RNG_Function previous;
    kernel_pid_t thread;
} loan;

static int draw(uint8_t *out, unsigned len)
{
    if (thread_getpid() != loan.thread) {
        /* Another user of micro-ecc has preempted us, and must not see the nonce. */
        return loan.previous && loan.previous(out, len);
    }
    supply_t *supply = loan.supply;
    if (len != sizeof(supply->value)) {
        return false;
    }
    if (supply->draws++ == 0 && supply->is_nonce) {
        for (unsigned i = 0; i < len; i++) {
            out[i] = supply->value[len - 1 - i];
        }
    }
    else {
        torpor_sha256(out, supply, sizeof(*supply));
    }
    return true;
}

static void borrow(supply_t *supply)
{
    TORPOR_ASSERT_THREAD();
    mutex_lock(&lock);
    loan.supply = supply;
    loan.previous = uECC_get_rng();
    loan.thread = thread_getpid();
    uECC_set_rng(draw);
}

/* Passes the result on. */
static bool give_back(int result)
{
    uECC_set_rng(loan.previous);
    torpor_wipe(loan.supply, sizeof(*loan.supply));
    mutex_unlock(&lock);
    return result;
}

bool torpor_p256_public(uint8_t public_key[64], const uint8_t secret[32])
{
    supply_t supply = { .is_nonce = false };
    memcpy(supply.value, secret, sizeof(supply.value));
    borrow(&supply);
    return give_back(uECC_compute_public_key(secret, public_key, uECC_secp256r1()));
}

bool torpor_p256_on_curve(const uint8_t point[64])
{
    return uECC_valid_public_key(point, uECC_secp256r1());
}

#if uECC_SUPPORT_COMPRESSED_POINT
void torpor_p256_complete(uint8_t point[64])
{
    uint8_t compressed[1 + TORPOR_COORDINATE_SIZE] = { 0x02 };
    memcpy(compressed + 1, point, TORPOR_COORDINATE_SIZE);
    uECC_decompress(compressed, point, uECC_secp256r1());
}
#endif

bool torpor_p256_shared(uint8_t shared[32], const uint8_t secret[32], const uint8_t point[64])
{
    supply_t supply = { .is_nonce = false };
    torpor_hmac_sha256(supply.value, secret, TORPOR_SECRET_SIZE, point, TORPOR_PUBLIC_SIZE_MAX);
    borrow(&supply);
    return give_back(uECC_shared_secret(point, secret, shared, uECC_secp256r1()));
}

bool torpor_p256_sign(uint8_t signature[64], const uint8_t secret[32], const uint8_t digest[32])
{
    supply_t supply = { .is_nonce = true };
    torpor_p256_nonce(supply.value, secret, digest);
    borrow(&supply);
    return give_back(uECC_sign(secret, digest, TORPOR_SHA256_SIZE, signature, uECC_secp256r1()));
}

bool torpor_p256_verify(const uint8_t signature[64], const uint8_t public_key[64],
                        const uint8_t digest[32])
{
    return uECC_verify(public_key, digest, TORPOR_SHA256_SIZE, signature, uECC_secp256r1());
}
