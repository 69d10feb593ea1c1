/*
 * The fast signer as a Linux program for qemu-arm, which runs it many times faster than Unicorn.
 * A request is a seed, a length of one byte and a message; the answer is a key and a signature.
 */

#include "torpor/sign/ed25519_fast.h"

enum {
    LINUX_EXIT = 1,
    LINUX_READ = 3,
    LINUX_WRITE = 4
};

__attribute__((naked)) static int linux_call(int file, void *bytes, size_t len, int number)
{
    __asm__("push {r7, lr}; mov r7, r3; svc 0; pop {r7, pc}");
}

void serve(void)
{
    uint8_t request[32 + 1], message[UINT8_MAX], answer[32 + 64];
    torpor_ed25519_expanded_t key;
    while (linux_call(0, request, sizeof(request), LINUX_READ) > 0) {
        size_t len = linux_call(0, message, request[32], LINUX_READ);
        torpor_ed25519_fast_expand(&key, request);
        torpor_ed25519_fast_public(answer, &key);
        torpor_ed25519_fast_sign(answer + 32, &key, answer, message, len);
        linux_call(1, answer, sizeof(answer), LINUX_WRITE);
    }
    linux_call(0, NULL, 0, LINUX_EXIT);
}
