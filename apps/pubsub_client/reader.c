/*
 * SPDX-License-Identifier: MIT
 */

/* The key with which the client reads private topics, and the shell command that shows it. */

#include "reader.h"

#ifdef MODULE_TORPOR_SUBSCRIBER_PRIVATE

#  include <errno.h>
#  include <stdio.h>
#  include <string.h>

#  include "shell.h"
#  include "torpor/crypto.h"
#  include "torpor/crypto/seed.h"
#  include "torpor/store/riot.h"

const torpor_reader_t *reader_key(void)
{
    static torpor_reader_t reader;
    static bool opened;
    torpor_store_t *store = torpor_store_system();
    int result = torpor_store_system_error();

    if (store && !opened) {
        result = torpor_reader_open(&reader, store, torpor_rng_system());
        opened = result == 0;
    }
    if (result < 0) {
        printf("error: no reader's key: %s\n",
               store && result == -ENODEV ? "give the generator a seed with `reader seed HEX`" :
                                            torpor_store_strerror(result));
    }
    return opened ? &reader : NULL;
}

static int _seed(char *digits)
{
    uint8_t seed[TORPOR_SEED_SIZE];
    int result = torpor_store_system_error();

    if (result == 0) {
        result = torpor_hex_decode(seed, sizeof(seed), torpor_text(digits)) == sizeof(seed) ?
                     torpor_seed_provision(torpor_store_system(), seed) :
                     -EINVAL;
    }
    torpor_wipe(seed, sizeof(seed));
    torpor_wipe(digits, strlen(digits));
    return result;
}

static int _command(int argc, char **argv)
{
    bool seeding = argc == 3 && strcmp(argv[1], "seed") == 0;
    int result = seeding ? _seed(argv[2]) : argc == 1 ? 0 : -EINVAL;
    char text[TORPOR_READER_TEXT_SIZE];

    if (result < 0) {
        printf("error: %s\n", result == -EINVAL ? "use reader [seed <64 random hex digits>]" :
                                                  torpor_store_strerror(result));
        return 1;
    }
    const torpor_reader_t *reader = reader_key();
    if (reader) {
        torpor_reader_text(text, reader);
        printf("reader %s\n", text);
    }
    return !reader;
}

SHELL_COMMAND(reader, "Print the key that private topics are shared with", _command);

#endif
