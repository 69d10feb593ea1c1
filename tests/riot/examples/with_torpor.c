/* Put into any application that has a shell, this adds a sensor and a signing key in the store. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fmt.h"
#include "shell.h"
#include "torpor/crypto.h"
#include "torpor/sensor/node.h"
#include "torpor/store/keys.h"
#include "torpor/store/riot.h"

/* Call this from main(). */
void open_sensor(void)
{
    static const torpor_field_t field = { "level", "%" };
    static const torpor_topic_t topic = { "tank", &field, 1 };

    torpor_node_open(&(torpor_node_config_t){ .topics = &topic, .topic_count = 1 });
}

static int _publish(int argc, char **argv)
{
    if (argc != 2) {
        puts("use: publish LEVEL");
        return 1;
    }
    int result = torpor_node_publish(0, &(torpor_value_t){ .mantissa = atoi(argv[1]) });
    printf("published: %s\n", torpor_node_result_text(result));
    return result < 0;
}

SHELL_COMMAND(publish, "Sign and send a reading", _publish);

static int _load_or_make(torpor_key_t *key, torpor_store_t *store)
{
    uint8_t saved[TORPOR_KEY_SAVED_SIZE] = { 0 };
    int result = torpor_store_get(store, TORPOR_KEYS_APPLICATION, saved, sizeof(saved));

    if (result == -ENOENT &&
        (result = torpor_key_generate(key, TORPOR_SIGN_CURVE, torpor_rng_system())) == 0) {
        torpor_key_save(key, saved);
        result = torpor_store_put(store, TORPOR_KEYS_APPLICATION, saved, sizeof(saved));
    }
    result = result < 0 ? result : torpor_key_load(key, saved);
    torpor_wipe(saved, sizeof(saved));
    return result;
}

static int _sign(int argc, char **argv)
{
    uint8_t signature[TORPOR_SIGNATURE_SIZE];
    torpor_key_t key;
    bool good = argc == 2 && torpor_store_system() &&
                _load_or_make(&key, torpor_store_system()) == 0 &&
                torpor_sign(&key, signature, argv[1], strlen(argv[1])) == 0;

    if (good) {
        print_str("key ");
        print_bytes_hex(key.public_key.bytes, sizeof(key.public_key.bytes));
        print_str(" signature ");
        print_bytes_hex(signature, sizeof(signature));
    }
    print_str(good ? "\n" : "not signed\n");
    torpor_key_wipe(&key);
    return !good;
}

SHELL_COMMAND(sign, "Sign a word with the application's own key", _sign);
