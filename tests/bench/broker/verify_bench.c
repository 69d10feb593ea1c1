/* For each line of input, prints the CPU seconds that libsodium takes to verify one signature over
 * a reading's bytes, as the mean of a short run. */

#include <sodium.h>
#include <stdio.h>
#include <time.h>

#include "support/check.h"

#define KEYS         1000
#define RUN          40
#define SIGNED_BYTES 120

int main(void)
{
    static uint8_t public_keys[KEYS][crypto_sign_PUBLICKEYBYTES];
    static uint8_t signatures[KEYS][crypto_sign_BYTES];
    uint8_t secret[crypto_sign_SECRETKEYBYTES];
    uint8_t message[SIGNED_BYTES] = { 0 };

    CHECK(sodium_init() >= 0);
    for (int i = 0; i < KEYS; i++) {
        crypto_sign_keypair(public_keys[i], secret);
        crypto_sign_detached(signatures[i], NULL, message, sizeof(message), secret);
    }
    for (int key = 0; getchar() == '\n';) {
        clock_t start = clock();
        for (int i = 0; i < RUN; i++, key = (key + 1) % KEYS) {
            CHECK_EQ(crypto_sign_verify_detached(signatures[key], message, sizeof(message),
                                                 public_keys[key]),
                     0);
        }
        printf("%g\n", (double)(clock() - start) / CLOCKS_PER_SEC / RUN);
    }
    return 0;
}
