/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "shell.h"
#include "torpor/crypto.h"
#include "torpor/dtls_sensor/sock.h"
#include "torpor/store.h"

static int _dtls_key(int argc, char **argv)
{
    uint8_t key[TORPOR_DTLS_KEY_SIZE];

    if (argc != 2 || torpor_hex_decode(key, sizeof(key), torpor_text(argv[1])) != sizeof(key)) {
        torpor_wipe(key, sizeof(key));
        puts("usage: dtls_key <the 32 hexadecimal digits from `torpor dtls key`>");
        return 1;
    }
    torpor_wipe(argv[1], strlen(argv[1]));

    int result = torpor_dtls_provision(key);
    torpor_wipe(key, sizeof(key));
    if (result != 0) {
        printf("dtls_key: %s\n",
               result == -ENODEV ? "no store, or no entropy" : torpor_store_strerror(result));
        return 1;
    }
    puts("dtls_key: stored");
    return 0;
}

SHELL_COMMAND(dtls_key, "Store the long-term key for delegated DTLS", _dtls_key);
