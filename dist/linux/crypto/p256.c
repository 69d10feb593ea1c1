/*
 * SPDX-License-Identifier: MIT
 */

/* P-256 on Mbed TLS, through calls that versions 2.28 and 3.6 share. */

#include <string.h>

#include <mbedtls/ecdh.h>
#include <mbedtls/ecdsa.h>

#include "torpor/crypto/backend.h"

#define SIZE              TORPOR_COORDINATE_SIZE
#define SEC1_UNCOMPRESSED 0x04

typedef struct {
    mbedtls_ecp_group group;
    mbedtls_ecp_point point;
    mbedtls_mpi secret;
    mbedtls_mpi r;
    mbedtls_mpi s;
} work_t;

static int blinding(void *unused, unsigned char *out, size_t len)
{
    (void)unused;
    return torpor_rng_read(torpor_rng_system(), out, len);
}

static bool read_number(mbedtls_mpi *number, const uint8_t *bytes)
{
    return mbedtls_mpi_read_binary(number, bytes, SIZE) == 0;
}

static bool write_number(uint8_t *bytes, const mbedtls_mpi *number)
{
    return mbedtls_mpi_write_binary(number, bytes, SIZE) == 0;
}

static bool read_point(work_t *work, const uint8_t *point)
{
    uint8_t encoded[1 + 2 * SIZE] = { SEC1_UNCOMPRESSED };
    memcpy(encoded + 1, point, sizeof(encoded) - 1);
    return !mbedtls_ecp_point_read_binary(&work->group, &work->point, encoded, sizeof(encoded)) &&
           !mbedtls_ecp_check_pubkey(&work->group, &work->point);
}

static bool write_point(uint8_t *point, const work_t *work)
{
    uint8_t encoded[1 + 2 * SIZE];
    size_t len;
    if (mbedtls_ecp_point_write_binary(&work->group, &work->point, MBEDTLS_ECP_PF_UNCOMPRESSED,
                                       &len, encoded, sizeof(encoded)) != 0) {
        return false;
    }
    memcpy(point, encoded + 1, sizeof(encoded) - 1);
    return true;
}

static bool begin(work_t *work)
{
    mbedtls_ecp_group_init(&work->group);
    mbedtls_ecp_point_init(&work->point);
    mbedtls_mpi_init(&work->secret);
    mbedtls_mpi_init(&work->r);
    mbedtls_mpi_init(&work->s);
    return mbedtls_ecp_group_load(&work->group, MBEDTLS_ECP_DP_SECP256R1) == 0;
}

/* Frees and wipes the work, and passes the result on. */
static bool end(work_t *work, bool result)
{
    mbedtls_ecp_group_free(&work->group);
    mbedtls_ecp_point_free(&work->point);
    mbedtls_mpi_free(&work->secret);
    mbedtls_mpi_free(&work->r);
    mbedtls_mpi_free(&work->s);
    return result;
}

bool torpor_p256_public(uint8_t public_key[64], const uint8_t secret[32])
{
    work_t work;
    return end(&work, begin(&work) && read_number(&work.secret, secret) &&
                          !mbedtls_ecp_mul(&work.group, &work.point, &work.secret, &work.group.G,
                                           blinding, NULL) &&
                          write_point(public_key, &work));
}

bool torpor_p256_on_curve(const uint8_t point[64])
{
    work_t work;
    return end(&work, begin(&work) && read_point(&work, point));
}

/* Version 2.28 reads no compressed points. As p is 3 modulo 4, a root is a power of (p + 1) / 4. */
void torpor_p256_complete(uint8_t point[64])
{
    work_t work;
    mbedtls_mpi *x = &work.secret;
    mbedtls_mpi *square = &work.r;
    mbedtls_mpi *exponent = &work.s;
    const mbedtls_mpi *p = &work.group.P;

    if (!end(&work, begin(&work) && read_number(x, point) && !mbedtls_mpi_mul_mpi(square, x, x) &&
                        !mbedtls_mpi_sub_int(square, square, 3) &&
                        !mbedtls_mpi_mul_mpi(square, square, x) &&
                        !mbedtls_mpi_add_mpi(square, square, &work.group.B) &&
                        !mbedtls_mpi_mod_mpi(square, square, p) &&
                        !mbedtls_mpi_add_int(exponent, p, 1) && !mbedtls_mpi_shift_r(exponent, 2) &&
                        !mbedtls_mpi_exp_mod(x, square, exponent, p, NULL) &&
                        write_number(point + SIZE, x))) {
        memset(point + SIZE, 0, SIZE);
    }
}

bool torpor_p256_shared(uint8_t shared[32], const uint8_t secret[32], const uint8_t point[64])
{
    work_t work;
    return end(&work, begin(&work) && read_number(&work.secret, secret) &&
                          read_point(&work, point) &&
                          !mbedtls_ecdh_compute_shared(&work.group, &work.r, &work.point,
                                                       &work.secret, blinding, NULL) &&
                          write_number(shared, &work.r));
}

bool torpor_p256_sign(uint8_t signature[64], const uint8_t secret[32], const uint8_t digest[32])
{
    work_t work;
    return end(&work, begin(&work) && read_number(&work.secret, secret) &&
                          !mbedtls_ecdsa_sign_det_ext(&work.group, &work.r, &work.s, &work.secret,
                                                      digest, TORPOR_SHA256_SIZE, MBEDTLS_MD_SHA256,
                                                      blinding, NULL) &&
                          write_number(signature, &work.r) &&
                          write_number(signature + SIZE, &work.s));
}

bool torpor_p256_verify(const uint8_t signature[64], const uint8_t public_key[64],
                        const uint8_t digest[32])
{
    work_t work;
    return end(&work, begin(&work) && read_point(&work, public_key) &&
                          read_number(&work.r, signature) &&
                          read_number(&work.s, signature + SIZE) &&
                          !mbedtls_ecdsa_verify(&work.group, digest, TORPOR_SHA256_SIZE,
                                                &work.point, &work.r, &work.s));
}
