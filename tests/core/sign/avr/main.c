/*
 * Answers some of sign_driver.c's requests on an ATmega2560, without RIOT. They are linked in as
 * `requests`: a name and five arguments, each after its 16-bit length. An empty name ends them.
 */

#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <stdio.h>
#include <string.h>

#include "torpor/base.h"
#include "torpor/crypto.h"
#include "torpor/crypto/aes.h"

#define FIELDS 6

extern const uint8_t requests[] PROGMEM;

static torpor_bytes_t fields[FIELDS];
static const torpor_bytes_t *const arg = fields + 1;
static uint8_t out[128];

static int put(char character, FILE *stream)
{
    (void)stream;
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = character;
    return 0;
}

static void show(size_t len)
{
    putchar(' ');
    for (size_t i = 0; i < len; i++) {
        putchar("0123456789abcdef"[out[i] >> 4]);
        putchar("0123456789abcdef"[out[i] & 15]);
    }
}

static void answer(int result, size_t len)
{
    printf("=%d", -result);
    show(len);
}

static bool is(const char *name)
{
    return torpor_bytes_equal(fields[0], name, strlen(name));
}

static void serve_hash(void)
{
    if (is("sha256")) {
        torpor_sha256(out, arg[0].data, arg[0].len);
        answer(0, TORPOR_SHA256_SIZE);
    }
    else if (is("hmac_sha256")) {
        torpor_hmac_sha256_t mac;
        torpor_hmac_sha256(out, arg[0].data, arg[0].len, arg[1].data, arg[1].len);
        answer(0, TORPOR_SHA256_SIZE);
        torpor_hmac_sha256_init(&mac, arg[0].data, arg[0].len);
        for (size_t i = 0; i < arg[1].len; i++) {
            torpor_hmac_sha256_update(&mac, arg[1].data + i, 1);
        }
        torpor_hmac_sha256_final(&mac, out);
        show(TORPOR_SHA256_SIZE);
    }
    else if (is("hkdf")) {
        torpor_hkdf_sha256(out, arg[0].data[0], arg[1].data, arg[1].len, arg[2].data, arg[2].len,
                           arg[3].data, arg[3].len);
        answer(0, arg[0].data[0]);
    }
}

static void serve_cipher(void)
{
    torpor_aes_t aes;

    if (is("encrypt") || is("decrypt")) {
        torpor_aes_init(&aes, arg[0].data);
        (is("encrypt") ? torpor_aes_encrypt : torpor_aes_decrypt)(&aes, out, arg[1].data);
        answer(0, TORPOR_AES_BLOCK_SIZE);
    }
    else if (is("seal") || is("open")) {
        torpor_ccm_t ccm = { arg[1].data, arg[1].len, arg[2].data, arg[2].len, arg[4].data[0] };
        const uint8_t *in = arg[3].data;
        size_t len = arg[3].len;
        torpor_aes_init(&aes, arg[0].data);
        if (is("seal")) {
            answer(torpor_ccm_seal(&aes, &ccm, out, in, len, out + len), len + ccm.tag_len);
        }
        else {
            len -= ccm.tag_len;
            answer(torpor_ccm_open(&aes, &ccm, out, in, len, in + len), len);
        }
    }
}

int main(void)
{
    static FILE uart = FDEV_SETUP_STREAM(put, NULL, _FDEV_SETUP_WRITE);
    static uint8_t copy[6500];

    UCSR0B = _BV(TXEN0);
    stdout = &uart;
    for (const uint8_t *next = requests; pgm_read_word(next) > 0; puts(";")) {
        uint8_t *to = copy;
        for (torpor_bytes_t *field = fields; field < fields + FIELDS; field++) {
            field->len = pgm_read_word(next);
            field->data = memcpy_P(to, next + sizeof(uint16_t), field->len);
            next += sizeof(uint16_t) + field->len;
            to += field->len;
        }
        serve_hash();
        serve_cipher();
    }
    /* This ends the simulator. */
    cli();
    sleep_mode();
}
