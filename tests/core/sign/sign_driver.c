/*
 * Serves the crypto and signing API to the Python tests, on Linux and as a RIOT application.
 * A request is a name and arguments in hex, each after one space. The answer is "=", the call's
 * result and its outputs in hex.
 */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "torpor/crypto/aes.h"
#include "torpor/crypto/backend.h"
#include "torpor/sign/jwk.h"
#include "torpor/sign/jws.h"

#define ARGUMENTS_MAX 8
#define DATA_MAX      (1 << 17)

static torpor_bytes_t arg[ARGUMENTS_MAX];
static uint8_t out[DATA_MAX];

static uint64_t number(unsigned index)
{
    uint64_t value = 0;
    for (size_t i = 0; i < arg[index].len; i++) {
        value = value << 8 | arg[index].data[i];
    }
    return value;
}

static void show(const void *data, size_t len)
{
    printf(" ");
    for (size_t i = 0; i < len; i++) {
        printf("%02x", ((const uint8_t *)data)[i]);
    }
}

static void show_number(uint64_t value)
{
    printf(" %016llx", (unsigned long long)value);
}

static void answer(int result, size_t len)
{
    printf("=%d", result);
    show(out, len);
}

static void answer_written(int result)
{
    answer(result < 0 ? result : 0, result < 0 ? 0 : result);
}

/* Keys travel as the first two arguments: the curve, and the secret or the point. */
static torpor_key_t private_key(void)
{
    torpor_key_t key;
    torpor_key_import(&key, number(0), arg[1].data);
    return key;
}

static torpor_public_key_t public_key(void)
{
    torpor_public_key_t key = { .curve = number(0) };
    memcpy(key.bytes, arg[1].data, arg[1].len);
    return key;
}

static void do_sha256(void)
{
    torpor_sha256(out, arg[0].data, arg[0].len);
    answer(0, TORPOR_SHA256_SIZE);
}

static void do_sha1(void)
{
    torpor_sha1(out, arg[0].data, arg[0].len);
    answer(0, TORPOR_SHA1_SIZE);
}

/* Each MAC twice: at once, and in two pieces with the context copied between them. */
static void do_hmac_sha256(void)
{
    torpor_bytes_t key = arg[0];
    torpor_bytes_t data = arg[1];
    size_t cut = data.len / 3;
    torpor_hmac_sha256_t sha256[2];

    torpor_hmac_sha256(out, key.data, key.len, data.data, data.len);
    answer(0, TORPOR_SHA256_SIZE);
    torpor_hmac_sha256_init(&sha256[0], key.data, key.len);
    torpor_hmac_sha256_update(&sha256[0], data.data, cut);
    sha256[1] = sha256[0];
    torpor_wipe(&sha256[0], sizeof(sha256[0]));
    torpor_hmac_sha256_update(&sha256[1], data.data + cut, data.len - cut);
    torpor_hmac_sha256_final(&sha256[1], out);
    show(out, TORPOR_SHA256_SIZE);
}

static void do_hmac_sha1(void)
{
    torpor_bytes_t key = arg[0];
    torpor_bytes_t data = arg[1];
    size_t cut = data.len / 3;
    torpor_hmac_sha1_t sha1[2];

    torpor_hmac_sha1(out, key.data, key.len, data.data, data.len);
    answer(0, TORPOR_SHA1_SIZE);
    torpor_hmac_sha1_init(&sha1[0], key.data, key.len);
    torpor_hmac_sha1_update(&sha1[0], data.data, cut);
    sha1[1] = sha1[0];
    torpor_wipe(&sha1[0], sizeof(sha1[0]));
    torpor_hmac_sha1_update(&sha1[1], data.data + cut, data.len - cut);
    torpor_hmac_sha1_final(&sha1[1], out);
    show(out, TORPOR_SHA1_SIZE);
}

static void do_hkdf(void)
{
    torpor_hkdf_sha256(out, number(0), arg[1].data, arg[1].len, arg[2].data, arg[2].len,
                       arg[3].data, arg[3].len);
    answer(0, number(0));
}

/* Encrypts into another buffer and decrypts in place. */
static void do_encrypt(void)
{
    torpor_aes_t aes;
    torpor_aes_init(&aes, arg[0].data);
    torpor_aes_encrypt(&aes, out, arg[1].data);
    answer(0, TORPOR_AES_BLOCK_SIZE);
}

static void do_decrypt(void)
{
    torpor_aes_t aes;
    torpor_aes_init(&aes, arg[0].data);
    memcpy(out, arg[1].data, TORPOR_AES_BLOCK_SIZE);
    torpor_aes_decrypt(&aes, out, out);
    answer(0, TORPOR_AES_BLOCK_SIZE);
}

/* Seals into another buffer and opens in place. */
static void do_seal(void)
{
    torpor_aes_t aes;
    torpor_ccm_t ccm = { arg[1].data, arg[1].len, arg[2].data, arg[2].len, number(4) };
    size_t len = arg[3].len;
    torpor_aes_init(&aes, arg[0].data);
    answer(torpor_ccm_seal(&aes, &ccm, out, arg[3].data, len, out + len), len + ccm.tag_len);
}

static void do_open(void)
{
    torpor_aes_t aes;
    torpor_ccm_t ccm = { arg[1].data, arg[1].len, arg[2].data, arg[2].len, number(4) };
    size_t len = arg[3].len - ccm.tag_len;
    torpor_aes_init(&aes, arg[0].data);
    memcpy(out, arg[3].data, arg[3].len);
    answer(torpor_ccm_open(&aes, &ccm, out, out, len, out + len), len);
}

static void do_drbg(void)
{
    torpor_rng_t rng;
    torpor_rng_init(&rng, arg[0].data, arg[0].len);
    torpor_rng_read(&rng, out, number(1));
    answer(torpor_rng_read(&rng, out + number(1), number(2)), number(1) + number(2));
}

static void do_ecdh_generate(void)
{
    answer(torpor_ecdh_generate(number(0), out, out + TORPOR_SECRET_SIZE, torpor_rng_system()),
           TORPOR_SECRET_SIZE);
    show(out + TORPOR_SECRET_SIZE, torpor_curve_public_size(number(0)));
}

static void do_ecdh(void)
{
    memset(out, 1, TORPOR_SECRET_SIZE);
    answer(torpor_ecdh(number(0), out, arg[1].data, arg[2].data), TORPOR_SECRET_SIZE);
}

static void do_generate(void)
{
    torpor_key_t key;
    int result = torpor_key_generate(&key, number(0), torpor_rng_system());
    answer(result, torpor_key_export(&key, out) < 0 ? 0 : TORPOR_SECRET_SIZE);
    show(key.public_key.bytes, torpor_curve_public_size(number(0)));
}

static void do_import(void)
{
    torpor_key_t key;
    printf("=%d", torpor_key_import(&key, number(0), arg[1].data));
    show(key.public_key.bytes, torpor_curve_public_size(number(0)));
}

/* The signature overwrites the message. */
static void do_sign(void)
{
    torpor_key_t key = private_key();
    memcpy(out, arg[2].data, arg[2].len);
    answer(torpor_sign(&key, out, out, arg[2].len), TORPOR_SIGNATURE_SIZE);
}

static void do_sign_digest(void)
{
    answer(torpor_p256_sign(out, arg[0].data, arg[1].data) ? 0 : -EIO, TORPOR_SIGNATURE_SIZE);
}

static void do_verify(void)
{
    torpor_public_key_t key = public_key();
    answer(torpor_verify(&key, arg[3].data, arg[2].data, arg[2].len), 0);
}

/* Reads a COSE_Key, and gives it again, its identity and its JWK. */
static void do_cose_key(void)
{
    torpor_public_key_t key;
    torpor_cbor_reader_t reader = torpor_cbor_reader(arg[0].data, arg[0].len);
    torpor_cbor_writer_t writer = torpor_cbor_writer(out, TORPOR_COSE_KEY_MAX);
    int result = torpor_public_key_get(&reader, &key);
    torpor_public_key_put(&writer, &key);
    answer(result, writer.len);
    torpor_identity(out, &key);
    show(out, TORPOR_IDENTITY_SIZE);
    int len = torpor_jwk_write((char *)out, TORPOR_JWK_SIZE, &key);
    show(out, len < 0 ? 0 : len);
}

static torpor_cose_header_t header(void)
{
    return (torpor_cose_header_t){
        .type = number(3), .counter = number(4), .time = number(5), .topic = arg[6]
    };
}

static void show_object(int result, const torpor_cose_header_t *members, torpor_bytes_t payload)
{
    printf("=%d", result < 0 ? result : 0);
    if (result >= 0) {
        show(payload.data, payload.len);
        show_number(members->type);
        show_number(members->counter);
        show_number(members->time);
        show(members->topic.data, members->topic.len);
    }
}

static void do_cose_sign(void)
{
    torpor_key_t key = private_key();
    torpor_cose_header_t members = header();
    torpor_cbor_writer_t writer = torpor_cbor_writer(out, sizeof(out));
    size_t payload = torpor_cose_begin(&writer, key.public_key.curve, &members);
    torpor_cbor_put_raw(&writer, arg[2].data, arg[2].len);
    answer_written(torpor_cose_sign(&writer, payload, &key));
}

static void do_cose_verify(void)
{
    torpor_public_key_t key = public_key();
    torpor_cose_t cose = { 0 };
    int result = torpor_cose_parse(&cose, arg[2]);
    if (result == 0) {
        result = torpor_cose_verify(&cose, &key, out, arg[2].len + 1);
    }
    show_object(result, &cose.header, cose.payload);
}

static void do_jws_sign(void)
{
    torpor_key_t key = private_key();
    torpor_cose_header_t members = header();
    torpor_cbor_writer_t writer = torpor_cbor_writer(out, sizeof(out));
    size_t payload = torpor_jws_begin(&writer, key.public_key.curve, &members);
    torpor_cbor_put_raw(&writer, arg[2].data, arg[2].len);
    answer_written(torpor_jws_sign(&writer, payload, &key));
}

static void do_jws_verify(void)
{
    torpor_public_key_t key = public_key();
    torpor_jws_t jws;
    int result = torpor_jws_parse(&jws, arg[2], out, arg[2].len * 3 / 4);
    if (result == 0) {
        result = torpor_jws_verify(&jws, &key);
    }
    show_object(result, &jws.header, jws.payload);
}

#define COMMAND(name) { #name, do_##name }

static const struct {
    const char *name;
    void (*run)(void);
} commands[] = {
    COMMAND(sha256),        COMMAND(sha1),       COMMAND(hmac_sha256), COMMAND(hmac_sha1),
    COMMAND(hkdf),          COMMAND(encrypt),    COMMAND(decrypt),     COMMAND(seal),
    COMMAND(open),          COMMAND(drbg),       COMMAND(ecdh),        COMMAND(generate),
    COMMAND(ecdh_generate), COMMAND(import),     COMMAND(sign),        COMMAND(sign_digest),
    COMMAND(verify),        COMMAND(cose_key),   COMMAND(cose_sign),   COMMAND(cose_verify),
    COMMAND(jws_sign),      COMMAND(jws_verify),
};

/* Decodes the arguments in place. */
static void read_arguments(char *text)
{
    for (unsigned i = 0; i < ARGUMENTS_MAX && *text == ' '; i++) {
        uint8_t *bytes = (uint8_t *)++text;
        size_t len = 0;
        for (; *text > ' '; text += 2) {
            const char pair[] = { text[0], text[1], '\0' };
            bytes[len++] = strtoul(pair, NULL, 16);
        }
        arg[i] = (torpor_bytes_t){ bytes, len };
    }
}

int main(void)
{
    static char line[2 * DATA_MAX];
    while (fgets(line, sizeof(line), stdin)) {
        size_t name_len = strcspn(line, " \n");
        read_arguments(line + name_len);
        line[name_len] = '\0';
        for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++) {
            if (strcmp(line, commands[i].name) == 0) {
                commands[i].run();
            }
        }
        printf("\n");
        fflush(stdout);
    }
    return 0;
}
