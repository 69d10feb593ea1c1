/*
 * SPDX-License-Identifier: MIT
 */

/* The `torpor` shell command. Each call answers with one line, which `torpor provision` reads. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "internal.h"
#include "settings.h"
#include "shell.h"
#include "torpor/crypto.h"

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

static int _apply(const torpor_setting_t *setting, char *digits)
{
    uint8_t value[TORPOR_SETTING_MAX];
    int result =
        torpor_node_provision(setting->change, torpor_setting_decode(value, torpor_text(digits)));

    torpor_wipe(value, sizeof(value));
    torpor_wipe(digits, strlen(digits));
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
    const torpor_setting_t *setting = argc == 3 ? torpor_setting_find(torpor_text(argv[1])) : NULL;

    if (setting) {
        return _apply(setting, argv[2]);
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
    return _fail("use id, rotate, reset, seed HEX, broker HEX, " TORPOR_IF_FAILOVER("second HEX, ")
                     TORPOR_IF_OWNER("owner HEX, ") "controller HEX or kit HEX");
}

SHELL_COMMAND(torpor, "Provision the sensor, or show its identity", _command);
