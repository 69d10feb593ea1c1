/* The fast signer with its portable kernel. A line is a function's name and its inputs in hex. */

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../../modules/torpor_sign_ed25519_fast/internal.h"
#include "support/check.h"

#define MOST_INPUTS 4

/* Each input has a heap block of its own, so that ASan sees any access beyond it. */
typedef struct {
    void *bytes;
    size_t len;
} input_t;

static input_t parse(const char *hex)
{
    input_t input = { .len = strlen(hex) / 2 };
    input.bytes = malloc(input.len ? input.len : 1);
    CHECK_EQ(sodium_hex2bin(input.bytes, input.len, hex, 2 * input.len, NULL, NULL, NULL), 0);
    return input;
}

#define CALL(function, size, ...)                                                                  \
    if (strcmp(name, #function) == 0) {                                                            \
        function(out, __VA_ARGS__);                                                                \
        return size;                                                                               \
    }

/* Returns the size of the output. */
static size_t call(const char *name, void *out, const input_t *in)
{
    void *a = in[0].bytes, *b = in[1].bytes, *c = in[2].bytes;
    CALL(torpor_fast_add, 32, a, b)
    CALL(torpor_fast_subtract, 32, a, b)
    CALL(torpor_fast_product, 64, a, b)
    CALL(torpor_fast_fold, 32, a)
    CALL(torpor_fast_select, 32, a, *(uint8_t *)b)
    CALL(torpor_fast_invert, 32, a)
    CALL(torpor_fast_scalar_reduce, 32, a)
    CALL(torpor_fast_scalar_multiply_add, 32, a, b, c)
    CALL(torpor_fast_base_multiple, 32, a)
    CALL(torpor_ed25519_fast_expand, 64, a)
    CALL(torpor_ed25519_fast_public, 32, a)
    CALL(torpor_ed25519_fast_sign, 64, a, b, c, in[2].len)
    CHECK_EQ(strcmp(name, "torpor_fast_canonical"), 0);
    memcpy(out, a, sizeof(number_t));
    torpor_fast_canonical(out);
    return sizeof(number_t);
}

int main(void)
{
    char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, stdin) > 0) {
        input_t in[MOST_INPUTS];
        wide_t out;
        char hex[2 * sizeof(out) + 1];
        char *rest = line;
        const char *name = strsep(&rest, " \n");
        for (unsigned i = 0; i < MOST_INPUTS; i++) {
            in[i] = parse(rest ? strsep(&rest, " \n") : "");
        }
        size_t len = call(name, &out, in);
        puts(sodium_bin2hex(hex, sizeof(hex), (const uint8_t *)&out, len));
        for (unsigned i = 0; i < MOST_INPUTS; i++) {
            free(in[i].bytes);
        }
    }
    free(line);
    return 0;
}
