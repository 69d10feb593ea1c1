/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "internal.h"
#include "shell.h"
#include "time_units.h"
#include "torpor/store/riot.h"

#define SEEDED IS_USED(MODULE_TORPOR_CRYPTO_SEED)
#if SEEDED
#  include "torpor/crypto/seed.h"
#endif

static void _print(const char *label, const uint8_t *identity)
{
    char text[TORPOR_IDENTITY_HEX + 1];

    torpor_identity_text(text, identity);
    printf("%s %s\n", label, text);
}

static int _show(torpor_broker_t *broker)
{
    torpor_list_entry_t entry;
    int32_t key = 0;
    uint64_t now = torpor_broker_now().ms;

    _print("identity", torpor_broker_identity(broker));
    if (broker->window.closes > now) {
        printf("open for %" PRIu32 " s, %" PRIu32 " of %" PRIu32 " admitted\n",
               (uint32_t)((broker->window.closes - now) / MS_PER_SEC), broker->window.used,
               broker->window.quota);
    }
    while ((key = torpor_list_next(key, &entry)) >= 0) {
        _print(entry.listing == TORPOR_REVOKED ? "revoked" : "allowed", entry.identity);
    }
    for (uint32_t i = 0; i < broker->config->slot_count; i++) {
        const torpor_broker_slot_t *slot = &broker->config->slots[i];
        if (slot->used) {
            _print(slot->damaged ? "damaged" : slot->hidden ? "hidden" : "sensor", slot->identity);
        }
    }
    return key == -ENOENT ? 0 : key;
}

static int _locked(int (*action)(torpor_broker_t *broker))
{
    torpor_broker_t *broker;
    int result = torpor_broker_acquire(&broker);

    if (result == 0) {
        result = action(broker);
        torpor_broker_release();
    }
    return result;
}

static int _list(const char *text, torpor_listing_t listing)
{
    uint8_t identity[TORPOR_IDENTITY_SIZE];
    torpor_broker_t *broker;
    int result = torpor_identity_parse(identity, torpor_text(text)) ?
                     torpor_broker_list(identity, listing) :
                     -EINVAL;

    if (result == 0 && listing == TORPOR_UNLISTED &&
        (result = torpor_broker_acquire(&broker)) == 0) {
        result = torpor_broker_remove(broker, identity);
        torpor_broker_release();
    }
    return result == -ENOENT ? 0 : result;
}

static int _open(const char *seconds_text, const char *quota_text)
{
    uint64_t seconds;
    uint64_t quota;
    bool valid = torpor_coap_decimal(&seconds, torpor_text(seconds_text)) &&
                 torpor_coap_decimal(&quota, torpor_text(quota_text)) &&
                 (seconds | quota) <= UINT32_MAX;

    return valid ? torpor_broker_open_window(seconds, quota) : -EINVAL;
}

#if SEEDED
static int _seed(char *text)
{
    uint8_t secret[TORPOR_SEED_SIZE];
    bool valid = torpor_hex_decode(secret, sizeof(secret), torpor_text(text)) == sizeof(secret);
    int result = valid ? torpor_store_system_error() : -EINVAL;

    result = result < 0 ? result : torpor_seed_provision(torpor_store_system(), secret);
    torpor_wipe(secret, sizeof(secret));
    torpor_wipe(text, strlen(text));
    return result;
}
#else
#  define _seed(text) (-EINVAL)
#endif

static int _run(int argc, char **argv)
{
#define IS(name, arguments) (argc == 2 + (arguments) && strcmp(argv[1], name) == 0)
    return IS("status", 0) ? _locked(_show) :
           IS("rotate", 0) ? _locked(torpor_broker_rotate_key) :
           IS("retire", 0) ? _locked(torpor_broker_retire_keys) :
           IS("allow", 1)  ? _list(argv[2], TORPOR_LISTED) :
           IS("revoke", 1) ? _list(argv[2], TORPOR_REVOKED) :
           IS("remove", 1) ? _list(argv[2], TORPOR_UNLISTED) :
           IS("open", 2)   ? _open(argv[2], argv[3]) :
           IS("close", 0)  ? torpor_broker_open_window(0, 0) :
           IS("seed", 1)   ? _seed(argv[2]) :
                             -EINVAL;
}

static int _command(int argc, char **argv)
{
    int result = _run(argc, argv);

    if (result == -EINVAL) {
        printf("error: use broker allow|revoke|remove <identity: 32 hex digits>, "
               "open <seconds> <quota>, close, status, rotate, retire%s\n",
               SEEDED ? ", seed <64 random hex digits>" : "");
    }
    else if (result < 0) {
        printf("error: %s\n", result == -ENODEV    ? "the random generator has no seed" :
                              result == -EOVERFLOW ? "too many key sets: use broker retire" :
                                                     torpor_store_strerror(result));
    }
    else {
        puts("ok");
    }
    return result < 0;
}

SHELL_COMMAND(broker, "Admit sensors to the broker, or show its state", _command);
