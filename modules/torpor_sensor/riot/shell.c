/*
 * SPDX-License-Identifier: MIT
 */

/* The `torpor` shell command. Each call answers with one line, which `torpor provision` reads. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "container.h"
#include "fmt.h"
#include "internal.h"
#include "shell.h"
#include "torpor/crypto/seed.h"
#include "torpor/sign/lineage.h"

typedef struct {
    const char *name;
    int (*change)(torpor_store_t *store, torpor_bytes_t value);
    const char *wanted;
} setting_t;

static int _set_seed(torpor_store_t *store, torpor_bytes_t value)
{
    return value.len == TORPOR_SEED_SIZE ? torpor_seed_provision(store, value.data) : -EINVAL;
}

static int _set_broker(torpor_store_t *store, torpor_bytes_t value)
{
    return value.len == TORPOR_IDENTITY_SIZE ? torpor_provision_broker(store, value.data) : -EINVAL;
}

static const setting_t _settings[] = {
    { "seed", _set_seed, "a seed is 64 random hex digits" },
    { "broker", _set_broker, "a broker's identity is 32 hex digits, not all zero" },
    { "controller", torpor_provision_controller, "a controller is a public COSE_Key in hex" },
    { "kit", torpor_provision_kit, "a kit path is 1 to 8 times 32 hex digits" },
};

static int _fail(const char *cause)
{
    printf("error: %s\n", cause);
    return 1;
}

static int _finish(int result)
{
    if (result == -EILSEQ) {
        return _fail(torpor_store_system() ?
                         "the backlog's flash holds something else; `torpor reset` erases it" :
                         "the content is not a store; `store format --lose-keys` erases it");
    }
    if (result < 0) {
        return _fail(torpor_node_result_text(result));
    }
    puts("ok");
    return 0;
}

static int _apply(const setting_t *setting, char *digits)
{
    uint8_t value[TORPOR_KIT_PATH_MAX];
    size_t len = strlen(digits);
    int result = -EINVAL;

    if (len % 2 == 0 && len / 2 <= sizeof(value) &&
        strspn(digits, "0123456789abcdefABCDEF") == len) {
        torpor_bytes_t bytes = { value, fmt_hex_bytes(value, digits) };
        result = torpor_node_provision(setting->change, bytes);
    }
    torpor_wipe(value, sizeof(value));
    torpor_wipe(digits, len);
    return result == -EINVAL ? _fail(setting->wanted) : _finish(result);
}

static int _show_identity(void)
{
    uint8_t identity[TORPOR_IDENTITY_SIZE];
    char text[TORPOR_IDENTITY_HEX + 1];
    int result = torpor_node_identity(identity);

    if (result < 0) {
        return _finish(result);
    }
    torpor_identity_text(text, identity);
    printf("identity %s\n", text);
    return 0;
}

static int _command(int argc, char **argv)
{
    for (unsigned i = 0; argc == 3 && i < ARRAY_SIZE(_settings); i++) {
        if (strcmp(argv[1], _settings[i].name) == 0) {
            return _apply(&_settings[i], argv[2]);
        }
    }
    const char *word = argc == 2 ? argv[1] : "";
    if (strcmp(word, "id") == 0) {
        return _show_identity();
    }
    if (strcmp(word, "rotate") == 0) {
        return _finish(torpor_node_rotate());
    }
    if (strcmp(word, "reset") == 0) {
        return _finish(torpor_node_reset());
    }
    return _fail("use id, rotate, reset, seed HEX, broker HEX, controller HEX or kit HEX");
}

SHELL_COMMAND(torpor, "Provision the sensor, or show its identity", _command);
