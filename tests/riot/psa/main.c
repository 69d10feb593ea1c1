/*
 * SPDX-License-Identifier: MIT
 */

/* A sensor with its keys in PSA Crypto, and shell commands that look at them from outside. */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "psa/crypto.h"
#include "random.h"
#include "shell.h"
#include "torpor/sensor/node.h"
#include "torpor/sign/psa.h"
#include "vfs.h"
#include "vfs_default.h"

static int _publish(int argc, char **argv)
{
    (void)argc;
    torpor_value_t value = { .mantissa = atoi(argv[1]) };

    printf("published: %s\n", torpor_node_result_text(torpor_node_publish(0, &value)));
    return 0;
}

static int _keys(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    printf("keys:");
    for (unsigned slot = 0; slot < 2; slot++) {
        psa_key_attributes_t attributes;
        uint8_t secret[PSA_EXPORT_KEY_PAIR_MAX_SIZE];
        size_t len;
        psa_key_id_t id = CONFIG_TORPOR_SIGN_PSA_KEY_ID + slot;

        if (psa_get_key_attributes(id, &attributes) != PSA_SUCCESS) {
            printf(" none");
            continue;
        }
        bool guarded = psa_export_key(id, secret, sizeof(secret), &len) == PSA_ERROR_NOT_PERMITTED;
        printf(guarded ? " guarded" : " exportable");
    }
    puts("");
    return 0;
}

/* Signs with RIOT's `random` in a known state, and shows the half that depends on the nonce alone. */
static int _nonce(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    uint8_t signature[TORPOR_SIGNATURE_SIZE];
    char text[TORPOR_SIGNATURE_SIZE + 1] = "";

    random_init(1);
    if (torpor_sign(&torpor_node_sensor()->key, signature, "x", 1) == 0) {
        torpor_hex_encode(text, signature, TORPOR_SIGNATURE_SIZE / 2);
    }
    printf("nonce: %s\n", text);
    return 0;
}

/* Leaves what a power cut leaves between creating a key's file and closing it. */
static int _tear(int argc, char **argv)
{
    (void)argc;
    char path[32];

    snprintf(path, sizeof(path), VFS_DEFAULT_NVM(0) "/%d",
             CONFIG_TORPOR_SIGN_PSA_KEY_ID + atoi(argv[1]));
    printf("torn: %d\n", vfs_close(vfs_open(path, O_CREAT | O_TRUNC | O_WRONLY, 0)));
    return 0;
}

SHELL_COMMAND(publish, "Publish a number", _publish);
SHELL_COMMAND(keys, "Try to export both keys", _keys);
SHELL_COMMAND(nonce, "Show a signature's first half", _nonce);
SHELL_COMMAND(tear, "Empty a key's file", _tear);

int main(void)
{
    static const torpor_field_t field = { "level", NULL };
    static const torpor_topic_t topic = { "level", &field, 1 };
    char line[256];
    torpor_node_config_t config = { .topics = &topic, .topic_count = 1, .confirm_every = 1 };

    config.broker = getenv("TORPOR_BROKER");
    config.private_topics = getenv("TORPOR_PRIVATE") ? TORPOR_ALL_TOPICS : 0;
    random_init(1);
    int result = torpor_node_open(&config);
    printf("opened: %s\n", torpor_node_result_text(result));
    shell_run(NULL, line, sizeof(line));
    return 0;
}
