/*
 * SPDX-License-Identifier: MIT
 */

/* The sensor's key provider. The store holds only a key's identifier and its public half. */

#include <errno.h>
#include <string.h>

#include "log.h"
#include "psa/crypto.h"
#include "psa_crypto_persistent_storage.h"
#include "torpor/crypto/backend.h"
#include "torpor/sensor/node.h"
#include "torpor/sign/psa.h"

#define SAVED_VERSION 0x50
#define ID_SIZE       4
#define ED25519_BITS  255
#define P256_BITS     256
#define ES256         PSA_ALG_ECDSA(PSA_ALG_SHA_256)

/* Where the fields of a saved key start */
enum {
    AT_VERSION,
    AT_CURVE,
    AT_ID,
    AT_PUBLIC = AT_ID + ID_SIZE,
};

static int _errno(psa_status_t status)
{
    if (status == PSA_SUCCESS) {
        return 0;
    }
    LOG_ERROR("PSA Crypto: %s\n", psa_status_to_humanly_readable(status));
    return status == PSA_ERROR_NOT_SUPPORTED ? -ENOTSUP : -EIO;
}

static psa_key_id_t _id(unsigned slot)
{
    return CONFIG_TORPOR_SIGN_PSA_KEY_ID + slot;
}

/* RIOT's other calls use a stray pointer if the key is missing, so this one comes first. */
static psa_status_t _find(psa_key_id_t id)
{
    psa_key_attributes_t attributes = psa_key_attributes_init();
    return psa_get_key_attributes(id, &attributes);
}

static int _sign(const torpor_key_t *key, uint8_t *signature, const void *message, size_t len)
{
    psa_key_id_t id = key->held.id;
    psa_status_t status = _find(id);
    size_t written = 0;

    if (status == PSA_SUCCESS && key->public_key.curve == TORPOR_CURVE_P256) {
        /* RIOT passes only psa_sign_hash on to a secure element. */
        uint8_t digest[TORPOR_SHA256_SIZE];
        torpor_sha256(digest, message, len);
        status = psa_sign_hash(id, ES256, digest, sizeof(digest), signature, TORPOR_SIGNATURE_SIZE,
                               &written);
    }
    else if (status == PSA_SUCCESS) {
        status = psa_sign_message(id, PSA_ALG_PURE_EDDSA, message, len, signature,
                                  TORPOR_SIGNATURE_SIZE, &written);
    }
    return status == PSA_SUCCESS && written != TORPOR_SIGNATURE_SIZE ? -EIO : _errno(status);
}

static psa_status_t _public_key(psa_key_id_t id, torpor_curve_t curve, torpor_public_key_t *key)
{
    /* A point of P-256 comes after the byte that says "uncompressed". */
    size_t prefix = curve == TORPOR_CURVE_P256;
    size_t wanted = prefix ? TORPOR_PUBLIC_SIZE_MAX : TORPOR_PUBLIC_SIZE_MAX / 2;
    uint8_t point[1 + TORPOR_PUBLIC_SIZE_MAX];
    size_t len = 0;
    psa_status_t status = _find(id);

    if (status == PSA_SUCCESS) {
        status = psa_export_public_key(id, point, sizeof(point), &len);
    }
    if (status != PSA_SUCCESS || len != prefix + wanted) {
        return status != PSA_SUCCESS ? status : PSA_ERROR_DATA_INVALID;
    }
    *key = (torpor_public_key_t){ .curve = curve };
    memcpy(key->bytes, point + prefix, wanted);
    return PSA_SUCCESS;
}

static int _destroy(const torpor_sensor_config_t *config, unsigned slot)
{
    (void)config;
    if (psa_destroy_key(_id(slot)) != PSA_SUCCESS) {
        /* A power cut can leave an empty file, which PSA will neither destroy nor replace. */
        psa_destroy_persistent_key(_id(slot));
    }
    psa_status_t status = _find(_id(slot));
    if (status == PSA_ERROR_DOES_NOT_EXIST) {
        return 0;
    }
    return _errno(status == PSA_SUCCESS ? PSA_ERROR_STORAGE_FAILURE : status);
}

static psa_key_attributes_t _attributes(psa_key_id_t id, torpor_curve_t curve)
{
    psa_key_attributes_t attributes = psa_key_attributes_init();
    bool p256 = curve == TORPOR_CURVE_P256;
    psa_ecc_family_t family = p256 ? PSA_ECC_FAMILY_SECP_R1 : PSA_ECC_FAMILY_TWISTED_EDWARDS;

    psa_set_key_id(&attributes, id);
    psa_set_key_lifetime(&attributes,
                         PSA_KEY_LIFETIME_FROM_PERSISTENCE_AND_LOCATION(
                             PSA_KEY_PERSISTENCE_DEFAULT, CONFIG_TORPOR_SIGN_PSA_LOCATION));
    psa_set_key_type(&attributes, PSA_KEY_TYPE_ECC_KEY_PAIR(family));
    psa_set_key_bits(&attributes, p256 ? P256_BITS : ED25519_BITS);
    psa_set_key_algorithm(&attributes, p256 ? ES256 : PSA_ALG_PURE_EDDSA);
    psa_set_key_usage_flags(&attributes,
                            p256 ? PSA_KEY_USAGE_SIGN_HASH : PSA_KEY_USAGE_SIGN_MESSAGE);
    return attributes;
}

static int _make(psa_key_id_t id, torpor_curve_t curve, torpor_rng_t *rng)
{
    psa_key_attributes_t attributes = _attributes(id, curve);
    bool accelerated = curve == TORPOR_CURVE_P256 ?
                           IS_USED(MODULE_PSA_ASYMMETRIC_ECC_P256R1_BACKEND_PERIPH) :
                           IS_USED(MODULE_PSA_ASYMMETRIC_ECC_ED25519_BACKEND_PERIPH);

    if (accelerated || CONFIG_TORPOR_SIGN_PSA_LOCATION != PSA_KEY_LOCATION_LOCAL_STORAGE) {
        return _errno(psa_generate_key(&attributes, &id));
    }
    /* The software back ends would draw the key from RIOT's `random`, which has a 32-bit seed. */
    uint8_t secret[TORPOR_SECRET_SIZE];
    int result = torpor_secret_generate(curve, secret, rng);
    if (result == 0) {
        result = _errno(psa_import_key(&attributes, secret, sizeof(secret), &id));
    }
    torpor_wipe(secret, sizeof(secret));
    return result;
}

static int _create(const torpor_sensor_config_t *config, unsigned slot, torpor_curve_t curve,
                   uint8_t saved[TORPOR_KEY_SAVED_SIZE])
{
    torpor_public_key_t public_key;

    /* This driver forgets at each boot which slots are taken, and would overwrite the key in use. */
    if (IS_USED(MODULE_PSA_SECURE_ELEMENT_ATECCX08A) && _find(_id(!slot)) == PSA_SUCCESS) {
        return -ENOTSUP;
    }
    int result = _destroy(config, slot);
    result = result < 0 ? result : _make(_id(slot), curve, config->rng);
    result = result < 0 ? result : _errno(_public_key(_id(slot), curve, &public_key));
    if (result == 0) {
        memset(saved, 0, TORPOR_KEY_SAVED_SIZE);
        saved[AT_VERSION] = SAVED_VERSION;
        saved[AT_CURVE] = curve;
        torpor_be_put(saved + AT_ID, ID_SIZE, _id(slot));
        memcpy(saved + AT_PUBLIC, public_key.bytes, sizeof(public_key.bytes));
    }
    return result;
}

static int _load(torpor_key_t *key, const uint8_t saved[TORPOR_KEY_SAVED_SIZE])
{
    psa_key_id_t id = torpor_be_get(saved + AT_ID, ID_SIZE);
    torpor_public_key_t public_key;

    /* Firmware without this module has put the key in the store. A rotation moves on from it. */
    if (saved[AT_VERSION] != SAVED_VERSION) {
        return torpor_key_load(key, saved);
    }
    psa_status_t status = _public_key(id, saved[AT_CURVE], &public_key);
    if (status != PSA_SUCCESS) {
        int result = _errno(status);
        return status == PSA_ERROR_DOES_NOT_EXIST ? -EINVAL : result;
    }
    if (memcmp(public_key.bytes, saved + AT_PUBLIC, sizeof(public_key.bytes)) != 0) {
        return -EINVAL;
    }
    torpor_key_attach(key, &public_key, _sign, id);
    return 0;
}

const torpor_key_provider_t torpor_node_keys = { _create, _load, _destroy };
