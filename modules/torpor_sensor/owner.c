/*
 * SPDX-License-Identifier: MIT
 */

/* The sensor's owner, and the chain of keys that only the two of them can work out. */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"
#include "torpor/sensor/provision.h"

#if WITH_PRIVATE

#  define VERSION        1
#  define ENVELOPE_ITEMS 3
#  define ROLL_MAX       1024

/* An owner's public half: the X25519 key, the P-256 key and the check */
#  define P256_AT  TORPOR_COORDINATE_SIZE
#  define CHECK_AT (P256_AT + TORPOR_PUBLIC_SIZE_MAX)

/* The payload's array, identity and fingerprint, before its ephemeral key */
#  define PAYLOAD_START_SIZE (1 + 1 + TORPOR_IDENTITY_SIZE + 1 + TORPOR_FINGERPRINT_SIZE)

int torpor_owner_load(const torpor_sensor_t *sensor, owner_t *owner)
{
    int len = torpor_store_get(sensor->config->store, RECORD_OWNER, owner, sizeof(*owner));

    if (len < 0) {
        return len == -ENOENT ? -ENXIO : len == -ENOBUFS ? -EBADMSG : len;
    }
    len -= (int)offsetof(owner_t, payload);
    return len > PAYLOAD_START_SIZE && owner->version == VERSION ? len : -EBADMSG;
}

/* A store that cannot be read counts as having one, so that commands stay closed. */
bool torpor_sensor_has_owner(const torpor_sensor_t *sensor)
{
    uint8_t unused;

    return torpor_store_get(sensor->config->store, RECORD_OWNER, &unused, 0) != -ENOENT;
}

int torpor_owner_put_payload(const torpor_sensor_t *sensor, torpor_cbor_writer_t *writer)
{
    owner_t owner;
    int len = torpor_owner_load(sensor, &owner);

    torpor_cbor_put_raw(writer, owner.payload, len > 0 ? (size_t)len : 0);
    torpor_wipe(&owner, sizeof(owner));
    return len == -ENXIO ? 0 : len;
}

static uint16_t _epoch(const owner_t *owner)
{
    return (uint16_t)torpor_be_get(owner->epoch, sizeof(owner->epoch));
}

int torpor_owner_topic_key(const torpor_sensor_t *sensor, torpor_bytes_t topic,
                           torpor_topic_key_t *key)
{
    owner_t owner;
    int len = torpor_owner_load(sensor, &owner);

    memset(key, 0, sizeof(*key));
    if (len > 0) {
        torpor_topic_key_derive(key, owner.keys.link, _epoch(&owner), sensor->identity, topic);
    }
    torpor_wipe(&owner, sizeof(owner));
    return len < 0 ? len : 0;
}

/* No reading goes out under the new keys before the broker has their identifiers. */
static int _save(torpor_sensor_t *sensor, const owner_t *owner, size_t payload_len)
{
    int result = torpor_sensor_replace_secret(sensor->config->store, RECORD_OWNER, owner,
                                              offsetof(owner_t, payload) + payload_len);

    /* A write that failed may still have happened. */
    sensor->described = false;
    sensor->backoff = 0;
    if (result == 0) {
        /* The new keys are in use either way, and the next boot tries a failed erasure again. */
        torpor_sensor_finish_erasing(sensor->config);
    }
    return result;
}

/* Completes a record whose payload `writer` holds up to the ephemeral key. */
static int _agree(const torpor_sensor_t *sensor, owner_t *owner, torpor_cbor_writer_t *writer,
                  const uint8_t *point)
{
    static const char info[] = "torpor private 1";
    const torpor_sensor_config_t *config = sensor->config;
    torpor_curve_t curve = sensor->key.public_key.curve;
    uint8_t ephemeral[TORPOR_PUBLIC_SIZE_MAX];
    uint8_t secret[TORPOR_SECRET_SIZE];
    uint8_t shared[TORPOR_SECRET_SIZE];

    int result = torpor_ecdh_generate(curve, secret, ephemeral, config->rng);
    result = result < 0 ? result : torpor_ecdh(curve, shared, secret, point);
    if (result == 0) {
        torpor_cbor_put_bytes(writer, ephemeral, torpor_curve_public_size(curve));
        torpor_hkdf_sha256(&owner->keys, sizeof(owner->keys), writer->buf, writer->len, shared,
                           sizeof(shared), info, sizeof(info) - 1);
    }
    torpor_wipe(secret, sizeof(secret));
    torpor_wipe(shared, sizeof(shared));
    /* Before the keys are stored, so that no power cut leaves a seed that gives them again. */
    return result == 0 && config->ratchet ? config->ratchet(config->context) : result;
}

int torpor_provision_owner(torpor_sensor_t *sensor, torpor_bytes_t public_half)
{
    uint8_t hash[TORPOR_FINGERPRINT_SIZE];

    if (!sensor->config || public_half.len != CHECK_AT + TORPOR_READER_CHECK_SIZE) {
        return -EINVAL;
    }
    torpor_fingerprint(hash, TORPOR_READER_CHECK_SIZE, public_half.data, CHECK_AT);
    if (memcmp(hash, public_half.data + CHECK_AT, TORPOR_READER_CHECK_SIZE) != 0) {
        return -EINVAL;
    }
    torpor_curve_t curve = sensor->key.public_key.curve;
    const uint8_t *point = public_half.data + (curve == TORPOR_CURVE_P256 ? P256_AT : 0);
    owner_t owner;
    int result = 0;

    torpor_fingerprint(hash, sizeof(hash), point, torpor_curve_public_size(curve));
    if (torpor_owner_load(sensor, &owner) < 0 ||
        memcmp(owner.payload + PAYLOAD_START_SIZE - sizeof(hash), hash, sizeof(hash)) != 0) {
        torpor_cbor_writer_t writer = torpor_cbor_writer(owner.payload, sizeof(owner.payload));
        owner = (owner_t){ .version = VERSION };
        torpor_cbor_put_head(&writer, TORPOR_CBOR_ARRAY, ENVELOPE_ITEMS);
        torpor_cbor_put_bytes(&writer, sensor->identity, TORPOR_IDENTITY_SIZE);
        torpor_cbor_put_bytes(&writer, hash, sizeof(hash));
        result = _agree(sensor, &owner, &writer, point);
        result = result < 0 ? result : _save(sensor, &owner, writer.len);
    }
    torpor_wipe(&owner, sizeof(owner));
    return result;
}

static torpor_command_result_t _roll(torpor_sensor_t *sensor, owner_t *owner, size_t payload_len,
                                     uint16_t target)
{
    static const char info[] = "torpor roll";
    uint16_t epoch = _epoch(owner);

    if (target == epoch) {
        return TORPOR_COMMAND_DONE;
    }
    if (target < epoch || target - epoch > ROLL_MAX) {
        return TORPOR_COMMAND_BAD_ARGUMENT;
    }
    for (; epoch < target; epoch++) {
        torpor_hkdf_sha256(owner->keys.link, sizeof(owner->keys.link), "", 0, owner->keys.link,
                           sizeof(owner->keys.link), info, sizeof(info) - 1);
    }
    torpor_be_put(owner->epoch, sizeof(owner->epoch), target);
    return _save(sensor, owner, payload_len) == 0 ? TORPOR_COMMAND_DONE : TORPOR_COMMAND_FAILED;
}

torpor_command_result_t torpor_owner_roll(torpor_sensor_t *sensor, torpor_cbor_reader_t *argument)
{
    uint16_t target = (uint16_t)torpor_cbor_get_uint(argument, UINT16_MAX);
    owner_t owner;
    int len = torpor_owner_load(sensor, &owner);
    torpor_command_result_t result = len < 0          ? TORPOR_COMMAND_FAILED :
                                     argument->failed ? TORPOR_COMMAND_BAD_ARGUMENT :
                                                        _roll(sensor, &owner, (size_t)len, target);

    torpor_wipe(&owner, sizeof(owner));
    return result;
}

#endif
