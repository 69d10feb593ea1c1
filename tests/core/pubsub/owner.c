#include <string.h>

#include "core/pubsub/owner.h"
#include "support/check.h"
#include "torpor/crypto.h"
#include "torpor/crypto/aes.h"
#include "torpor/sensor/provision.h"

#define RECORD_OWNER 0x0407
#define NONCE_SIZE   13
#define TAG_SIZE     8

int owner_provision(torpor_sensor_t *sensor, uint8_t number)
{
    const uint8_t secret[TORPOR_SECRET_SIZE] = { 1, number };
    uint8_t half[100];

    CHECK_EQ(torpor_ecdh_public(TORPOR_CURVE_25519, half, secret), 0);
    CHECK_EQ(torpor_ecdh_public(TORPOR_CURVE_P256, half + 32, secret), 0);
    torpor_fingerprint(half + 96, 4, half, 96);
    return torpor_provision_owner(sensor, (torpor_bytes_t){ half, sizeof(half) });
}

owner_record_t owner_record(const torpor_sensor_t *sensor)
{
    owner_record_t record;

    CHECK(torpor_store_get(sensor->config->store, RECORD_OWNER, &record, sizeof(record)) > 0);
    return record;
}

torpor_topic_key_t owner_topic_key(const torpor_sensor_t *sensor, const char *topic)
{
    owner_record_t record = owner_record(sensor);
    torpor_topic_key_t key;

    torpor_topic_key_derive(&key, record.link, (uint16_t)torpor_be_get(record.epoch, 2),
                            sensor->identity, torpor_text(topic));
    return key;
}

/* Appends the ciphertext of `plain` as a byte string. */
static void put_sealed(torpor_cbor_writer_t *writer, const uint8_t *key, const uint8_t *nonce,
                       torpor_bytes_t aad, torpor_bytes_t plain)
{
    const torpor_ccm_t ccm = { nonce, NONCE_SIZE, aad.data, aad.len, TAG_SIZE };
    uint8_t sealed[TORPOR_GRANT_SIZE_MAX];
    torpor_aes_t aes;

    torpor_aes_init(&aes, key);
    CHECK_EQ(torpor_ccm_seal(&aes, &ccm, sealed, plain.data, plain.len, sealed + plain.len), 0);
    torpor_cbor_put_bytes(writer, sealed, plain.len + TAG_SIZE);
}

torpor_bytes_t owner_seal(const torpor_sensor_t *sensor, uint8_t counter, const char *name,
                          torpor_bytes_t plain, uint8_t buf[OWNER_ARGUMENT_MAX])
{
    static const char structure[] = "\x83\x68"
                                    "Encrypt0\x43\xa1\x01\x0a";
    static const char start[] = "\xd0\x83\x43\xa1\x01\x0a\xa1\x05";
    const uint8_t nonce[NONCE_SIZE] = { counter };
    uint8_t bound[OWNER_ARGUMENT_MAX];
    torpor_cbor_writer_t aad = torpor_cbor_writer(bound, sizeof(bound));
    torpor_cbor_writer_t writer = torpor_cbor_writer(buf, OWNER_ARGUMENT_MAX);
    owner_record_t record = owner_record(sensor);

    torpor_cbor_put_raw(&aad, structure, sizeof(structure) - 1);
    torpor_cbor_put_head(&aad, TORPOR_CBOR_ARRAY, 4);
    torpor_cbor_put_bytes(&aad, sensor->identity, TORPOR_IDENTITY_SIZE);
    torpor_cbor_put_int(&aad, counter);
    torpor_cbor_put_int(&aad, INT64_MAX);
    torpor_cbor_put_text(&aad, name, strlen(name));
    torpor_cbor_wrap(&aad, sizeof(structure) - 1);

    torpor_cbor_put_raw(&writer, start, sizeof(start) - 1);
    torpor_cbor_put_bytes(&writer, nonce, sizeof(nonce));
    put_sealed(&writer, record.command, nonce, (torpor_bytes_t){ bound, aad.len }, plain);
    return (torpor_bytes_t){ buf, writer.len };
}

size_t owner_grant(const torpor_sensor_t *sensor, const torpor_key_t *controller, uint64_t counter,
                   const uint8_t *point, uint8_t part, const uint8_t *keys, size_t count,
                   uint8_t buf[TORPOR_GRANT_SIZE_MAX])
{
    static const uint8_t nonce[NONCE_SIZE];
    const torpor_cose_header_t header = { .type = TORPOR_TYPE_GRANT, .counter = counter };
    const uint8_t ephemeral_secret[TORPOR_SECRET_SIZE] = { 2, (uint8_t)counter };
    torpor_cbor_writer_t writer = torpor_cbor_writer(buf, TORPOR_GRANT_SIZE_MAX);
    uint8_t salt[64];
    uint8_t key[TORPOR_SECRET_SIZE];

    memcpy(salt, sensor->identity, 16);
    torpor_fingerprint(salt + 16, 16, point, 32);
    CHECK_EQ(torpor_ecdh_public(TORPOR_CURVE_25519, salt + 32, ephemeral_secret), 0);
    CHECK_EQ(torpor_ecdh(TORPOR_CURVE_25519, key, ephemeral_secret, point), 0);
    torpor_hkdf_sha256(key, 16, salt, sizeof(salt), key, sizeof(key), "torpor grant 1", 14);

    size_t start = torpor_cose_begin(&writer, controller->public_key.curve, &header);
    torpor_cbor_put_head(&writer, TORPOR_CBOR_ARRAY, 5);
    torpor_cbor_put_bytes(&writer, salt, 16);
    torpor_cbor_put_bytes(&writer, salt + 16, 16);
    torpor_cbor_put_int(&writer, part);
    torpor_cbor_put_bytes(&writer, salt + 32, 32);
    put_sealed(&writer, key, nonce, torpor_text(""),
               (torpor_bytes_t){ keys, count * TORPOR_TOPIC_KEY_SIZE });
    CHECK(torpor_cose_sign(&writer, start, controller) > 0);
    return writer.len;
}
