/*
 * SPDX-License-Identifier: MIT
 */

/* Arguments and answers of commands, encrypted between the owner and the sensor. */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"
#include "torpor/crypto/aes.h"

#if WITH_PRIVATE && WITH_COMMANDS

#  define TAG_ENCRYPT0  16
#  define BINDING_ITEMS 4
#  define NONCE_SIZE    13
#  define TAG_SIZE      8
#  define PADDING_STEP  32

/* 16([<<{1: 10}>>, {5: and the head of the nonce */
static const uint8_t _object_start[] = { 0xd0, 0x83, 0x43, 0xa1, 0x01, 0x0a, 0xa1, 0x05, 0x4d };
/* ["Encrypt0", <<{1: 10}>>, */
static const uint8_t _structure_start[] = { 0x83, 0x68, 'E', 'n',  'c',  'r',  'y',
                                            'p',  't',  '0', 0x43, 0xa1, 0x01, 0x0a };

/* Starts the associated data in the work space. Its external data comes next. */
static torpor_cbor_writer_t _structure(const torpor_sensor_t *sensor)
{
    torpor_cbor_writer_t aad = torpor_cbor_writer(sensor->config->buf, sensor->config->size);

    torpor_cbor_put_raw(&aad, _structure_start, sizeof(_structure_start));
    return aad;
}

/* Encrypts an answer or decrypts an argument, in place. */
static int _crypt(const torpor_sensor_t *sensor, bool answer, const torpor_cbor_writer_t *aad,
                  const uint8_t *nonce, uint8_t *text, size_t len, uint8_t tag[TAG_SIZE])
{
    const torpor_ccm_t ccm = { nonce, NONCE_SIZE, aad->buf, aad->len, TAG_SIZE };
    torpor_aes_t aes;
    owner_t owner;
    int result = aad->failed ? -ENOBUFS : torpor_owner_load(sensor, &owner);

    if (result >= 0) {
        torpor_aes_init(&aes, answer ? owner.keys.answer : owner.keys.command);
        result = answer ? torpor_ccm_seal(&aes, &ccm, text, text, len, tag) :
                          torpor_ccm_open(&aes, &ccm, text, text, len, tag);
    }
    torpor_wipe(&owner, sizeof(owner));
    torpor_wipe(&aes, sizeof(aes));
    return result;
}

bool torpor_argument_is_encrypted(torpor_bytes_t argument)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(argument.data, argument.len);

    return torpor_cbor_get_head(&reader, TORPOR_CBOR_TAG) == TAG_ENCRYPT0;
}

bool torpor_argument_open(const torpor_sensor_t *sensor, const binding_t *binding,
                          torpor_bytes_t *argument, uint8_t plain[PRIVATE_TEXT_MAX])
{
    const size_t before = sizeof(_object_start) + NONCE_SIZE;

    if (argument->len < before ||
        memcmp(argument->data, _object_start, sizeof(_object_start)) != 0) {
        return false;
    }
    torpor_cbor_reader_t reader =
        torpor_cbor_reader(argument->data + before, argument->len - before);
    torpor_bytes_t ciphertext = torpor_cbor_get_bytes(&reader);
    size_t len = ciphertext.len - TAG_SIZE;
    if (ciphertext.len % PADDING_STEP != TAG_SIZE || len > PRIVATE_TEXT_MAX) {
        return false;
    }
    torpor_cbor_writer_t aad = _structure(sensor);
    size_t start = aad.len;
    torpor_cbor_put_head(&aad, TORPOR_CBOR_ARRAY, BINDING_ITEMS);
    torpor_cbor_put_bytes(&aad, sensor->identity, TORPOR_IDENTITY_SIZE);
    torpor_cbor_put_head(&aad, TORPOR_CBOR_UINT, binding->counter);
    torpor_cbor_put_head(&aad, TORPOR_CBOR_UINT, binding->expiry);
    torpor_cbor_put_text(&aad, binding->name.data, binding->name.len);
    torpor_cbor_wrap(&aad, start);

    uint8_t tag[TAG_SIZE];
    memcpy(plain, ciphertext.data, len);
    memcpy(tag, ciphertext.data + len, sizeof(tag));
    if (_crypt(sensor, false, &aad, argument->data + sizeof(_object_start), plain, len, tag) < 0) {
        return false;
    }
    reader = torpor_cbor_reader(plain, len);
    *argument = torpor_cbor_skip(&reader);
    for (size_t i = 0; i < reader.left; i++) {
        reader.failed |= reader.next[i] != 0;
    }
    return !reader.failed;
}

int torpor_answer_seal(torpor_sensor_t *sensor, const uint8_t hash[TORPOR_COMMAND_HASH_SIZE],
                       uint8_t plain[PRIVATE_TEXT_MAX], size_t len, torpor_cbor_writer_t *writer)
{
    size_t padded = (len + PADDING_STEP - 1) / PADDING_STEP * PADDING_STEP;
    uint8_t nonce[NONCE_SIZE] = { 0 };
    uint8_t tag[TAG_SIZE];
    uint64_t counter = 0;

    int result = torpor_counter_next(&sensor->counter, &counter);
    for (size_t i = 1; i <= sizeof(counter); i++, counter >>= 8) {
        nonce[NONCE_SIZE - i] = (uint8_t)counter;
    }
    torpor_cbor_writer_t aad = _structure(sensor);
    torpor_cbor_put_bytes(&aad, hash, TORPOR_COMMAND_HASH_SIZE);
    memset(plain + len, 0, padded - len);
    result = result < 0 ? result : _crypt(sensor, true, &aad, nonce, plain, padded, tag);
    if (result < 0) {
        return result;
    }
    torpor_cbor_put_raw(writer, _object_start, sizeof(_object_start));
    torpor_cbor_put_raw(writer, nonce, sizeof(nonce));
    torpor_cbor_put_head(writer, TORPOR_CBOR_BYTES, padded + sizeof(tag));
    torpor_cbor_put_raw(writer, plain, padded);
    torpor_cbor_put_raw(writer, tag, sizeof(tag));
    return torpor_cbor_written(writer);
}

#endif
